// Links a plugin as link.cjs does a script, but only from the plugin's own folders.
"use strict";

/**
 * Gives the program, and its bundle unless the host has that already.
 * @param {{ file: string, source?: string, roots: string[], snapshot?: Bundle }} request
 * @param {Platform} platform
 * @param {Bridge} bridge
 * @param {Map<string, Unit>} units
 * @returns {Promise<[Program, Bundle | undefined]>}
 */
module.exports = async ({ file, source = "", roots, snapshot }, platform, bridge, units) => {
  /** @type {Bundle | undefined} */
  let main;

  /** @type {Bridge["call"]} */
  async function compile(method, /** @type {any} */ what) {
    if (snapshot && !what.specifier) return snapshot;
    const request = { ...what, roots };
    const bundle = platform.compile ? platform.compile(request) : await bridge.call(method, request);
    if (!what.specifier) main = bundle;
    return bundle;
  }

  const { loader } = platform;
  /** @type {Platform["loader"]} Leaves the runtime's own loader only the modules that are built in. */
  const confined = loader && {
    importFile: loader.importFile,
    requireFrom: (dir) => (specifier) => {
      if (/^bun(:|$)/.test(specifier) || require("node:module").isBuiltin(specifier)) return loader.requireFrom(dir)(specifier);
      throw new Error(`cannot require "${specifier}": in a plugin require needs a literal name; use await import()`);
    },
  };
  const program = await require("./link.cjs")(
    { source, file, context: null },
    { ...platform, compile: undefined, loader: confined },
    { ...bridge, call: compile },
    units,
  );
  return [program, main];
};
