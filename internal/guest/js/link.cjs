// Has a script compiled, and runs the bundle with what it needs to import.
"use strict";

/** @param {Failure} failure */
const compileError = (failure) => new (require("./failure.cjs").CompileError)(failure);

/**
 * @param {RunRequest} run
 * @param {Platform} platform
 * @param {Bridge} bridge
 * @param {Map<string, Unit>} units
 * @returns {Promise<Program>}
 */
module.exports = (run, platform, bridge, units) => {
  const { source, file, dir, atHome, modules, globalModules, packages, codeMode, compiled } = run;
  const { loader, terms } = platform;
  const home = atHome ? dir : undefined;
  const cwd = platform.cwd();
  const script = file.startsWith("/") ? file : `${cwd}/${file}`;
  /** @type {Map<string, Promise<Program>>} */
  const imported = new Map();
  /** @type {Map<string, () => unknown>} */
  const preloaded = new Map();
  let bundles = 0;
  const bundleName = () => `hutch:bundle-${bundles++}`;

  /** @param {string} why */
  function missing(why) {
    return compileError({ kind: "import", name: "Error", message: why });
  }

  /**
   * A require() that the compiler couldn't follow, or left to the runtime.
   * @param {string} specifier
   */
  function nativeRequire(specifier) {
    if (codeMode) throw missing(`cannot require "${specifier}" in code mode; use the tools`);
    if (!loader) throw missing(`cannot require "${specifier}": the embedded runtime needs a literal name; ${terms?.useNode}`);
    const beside = !packages || specifier.startsWith(".");
    return loader.requireFrom(beside ? script.slice(0, script.lastIndexOf("/")) : packages)(specifier);
  }

  /**
   * Imports a package now, but keeps a failure until the script asks for it.
   * @param {string} path
   */
  async function preload(path) {
    try {
      const exports = await loader?.importFile(path);
      preloaded.set(path, () => exports);
    } catch (error) {
      preloaded.set(path, () => {
        throw error;
      });
    }
  }

  /**
   * Has a script or an import compiled, and parsed by the engine.
   * @param {object} what
   * @param {string} name
   * @param {(unit: Required<Unit>) => Function} evaluate
   */
  async function build(what, name, evaluate = ({ code }) => platform.evaluate(code, name)) {
    const request = { ...what, modules, packages, home, terms, native: Boolean(loader), codeMode: Boolean(codeMode) };
    /** @type {Bundle} */
    const bundle = platform.compile ? platform.compile(request) : await bridge.call("compile", request);
    if (bundle.problem) throw compileError(bundle.problem);

    // A module is strict. A bare body, like any function's, has to ask.
    const prefix = `(async function (__hutch, require) {${bundle.isBody ? "" : '"use strict";'}${bundle.prelude ?? ""}`;
    const unit = { code: `${prefix}${bundle.code}\n})`, shift: prefix.length, bundle };
    units.set(name, unit);
    try {
      return { start: evaluate(unit), preloads: bundle.preload };
    } catch (error) {
      // The engine checks a few things that the compiler doesn't, such as regular expressions.
      const { message, stack } = /** @type {Error} */ (error);
      throw Object.assign(compileError({ kind: "syntax", name: "SyntaxError", message }), { stack });
    }
  }

  /** Builds the script, unless the host has that done. */
  async function buildScript() {
    const name = bundleName();
    const what = { source, file, dir: cwd, globalModules, track: compiled?.fresh, check: compiled?.check };
    if (!compiled?.keep && !compiled?.size) return build(what, name);
    const { take, keep } = require("./compiled.cjs");
    const taken = take(run);
    if (!taken) return build(what, name, (unit) => keep(run, unit, name));
    units.set(name, taken.unit);
    return { start: taken.start };
  }

  /**
   * @param {{ start: Function, preloads?: string[] }} built
   * @returns {Promise<Program>}
   */
  async function link({ start, preloads = [] }) {
    for (const path of preloads) await preload(path);

    /** @type {Linkage} */
    const linkage = {
      require: nativeRequire,
      nodeModule: (name) => platform.nodeModule?.(name),
      keepMatches: () => platform.keepMatches?.(),
      lacking: (why) => require("./node/lacking.cjs")(why),
      preloaded: (path) => preloaded.get(path)?.(),
      missing(why) {
        throw missing(why);
      },
      async import(name, dir) {
        const specifier = `${name}`;
        if (specifier === "") throw missing("cannot import an empty name");
        const key = `${dir}\0${specifier}`;
        const program = imported.get(key) ?? build({ specifier, dir }, bundleName()).then(link);
        imported.set(key, program);
        try {
          return (await program).exports;
        } catch (error) {
          imported.delete(key); // the file may yet appear
          throw error;
        }
      },
    };
    await start(linkage, nativeRequire);
    return linkage;
  }

  return buildScript().then((built) => (compiled?.check ? { body: async () => null } : link(built)));
};
