// The entry point on QuickJS: its module system and its event loop.
"use strict";

/** @type {Record<string, any>} */
const modules = { __proto__: null };

/**
 * Gives the require of a module. It takes paths that start with ./ or ../.
 * @param {string} importer
 * @returns {(specifier: string) => any}
 */
function requireFrom(importer) {
  /** @type {Record<string, string>} Lazy requires are called often. */
  const resolved = { __proto__: /** @type {any} */ (null) };
  return (specifier) => (modules[(resolved[specifier] ??= resolve(importer, specifier))] ?? start(resolved[specifier])).exports;
}

/** @type {(importer: string, specifier: string) => string} */
function resolve(importer, specifier) {
  let end = importer.lastIndexOf("/") + 1;
  let rest = specifier.startsWith("./") ? specifier.slice(2) : specifier;
  for (; rest.startsWith("../"); rest = rest.slice(3)) end = importer.lastIndexOf("/", end - 2) + 1;
  return importer.slice(0, end) + rest;
}

/** @param {string} name */
function start(name) {
  const module = (modules[name] = { exports: {} });
  try {
    natives.module(name)(natives, module, requireFrom(name));
  } catch (error) {
    delete modules[name];
    throw error;
  }
  return module;
}

const load = requireFrom("");
load("./globals.cjs");

const { parse, stringify } = JSON;
const { write } = natives;
/** @type {(() => void)[]} */
const afterTurn = [];
let expectingHost = true;
let intervalsHold = true;

/** @type {Platform} */
const platform = {
  engine: "quickjs",
  write: (text) => write(3, text),
  watchOutput: (watcher) => void (natives.write = (fd, text) => (watcher(fd, text), write(fd, text))),
  exit: natives.exit,
  expectHost: (expecting) => void (expectingHost = expecting),
  afterTurn: (callback) => void afterTurn.push(callback),
  addEnv: (env) => void (natives.addedEnv = env), // few scripts read it
  cwd: natives.cwd,
  chdir: natives.chdir,
  evaluate: natives.evaluate,
  evaluateModule: natives.evaluateModule,
  compile: (request) => parse(natives.compile(stringify(request))),
  nodeModule: (name) => load(`./node/${name}.cjs`),
  keepMatches: () => load("./web/matches.cjs"),
  onOutOfMemory: natives.onOutOfMemory,
  pending: () => ({
    timers: modules["web/timers.cjs"]?.exports.loop.referenced.once ?? 0,
    fetches: modules["web/exchange.cjs"]?.exports.countAwaited() ?? 0,
  }),
  releaseIntervals: () => void (intervalsHold = false),
  exitCode: () => modules["web/process.cjs"]?.exports.process.exitCode,
};
/** @type {Guest} */
const guest = load("./run.cjs")(platform);
natives.useNode = () => platform.terms?.useNode;
natives.fail = guest.fail;
natives.loaded = (name) => modules[name]?.exports;
natives.uncaught = (error) => load("./web/uncaught.cjs").exception(error);
/** @type {Natives["ticks"]} */
const ticks = (natives.ticks = []);

function runTicks() {
  for (const [callback, args] of ticks.splice(0)) {
    try {
      callback(...args);
    } catch (error) {
      natives.uncaught(error);
    }
  }
}

// Each turn runs the ticks and the microtasks, and then one task.
for (let timersFirst = false; ; timersFirst = !timersFirst) {
  try {
    do {
      while (ticks.length > 0) runTicks();
      natives.runMicrotasks();
    } while (ticks.length > 0);
    const rejection = natives.nextRejection();
    const timers = modules["web/timers.cjs"]?.exports.loop;
    const exchanges = modules["web/exchange.cjs"]?.exports;
    const wait = timers ? timers.untilNext() : Infinity;
    if (rejection) {
      load("./web/uncaught.cjs").rejection(rejection);
    } else if (afterTurn.length > 0) {
      afterTurn.shift()?.();
    } else if (!expectingHost && !timers?.holds(intervalsHold) && !exchanges?.countAwaited()) {
      guest.idle();
    } else if (wait === 0 && timersFirst) {
      timers.runNext();
    } else {
      const line = natives.read(wait);
      if (line) guest.receive(line);
      else exchanges?.runNext();
    }
  } catch (error) {
    natives.uncaught(error);
  }
}
