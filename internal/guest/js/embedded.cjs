// The entry point on QuickJS: its module system and its event loop.
"use strict";

/** @type {Record<string, any>} */
const modules = { __proto__: null };

/**
 * Gives the require of a module. It takes paths that start with ./ or ../.
 * @param {string} importer
 * @returns {(specifier: string) => any}
 */
const requireFrom = (importer) => (specifier) => {
  const path = importer.split("/").slice(0, -1);
  for (const step of specifier.split("/")) {
    if (step === "..") path.pop();
    else if (step !== ".") path.push(step);
  }
  const name = path.join("/");
  if (name in modules) return modules[name].exports;
  const module = (modules[name] = { exports: {} });
  try {
    natives.module(name)(natives, module, requireFrom(name));
  } catch (error) {
    delete modules[name];
    throw error;
  }
  return module.exports;
};
const load = requireFrom("");
load("./globals.cjs");

const { parse, stringify } = JSON;
/** @type {(() => void)[]} */
const afterTurn = [];
let expectingHost = true;

/** @type {Platform} */
const platform = {
  engine: "quickjs",
  write: (text) => natives.write(3, text),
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
  onOutOfMemory: natives.onOutOfMemory,
};
/** @type {Guest} */
const guest = load("./run.cjs")(platform);
natives.useNode = () => platform.terms?.useNode;
natives.fail = guest.fail;
natives.uncaught = (error) => guest.fail("exception", error);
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
    natives.drain();
  } catch (reason) {
    guest.fail("unhandled_rejection", reason);
  }
  try {
    const timers = modules["web/timers.cjs"]?.exports.loop;
    const exchanges = modules["web/exchange.cjs"]?.exports;
    const wait = timers ? timers.untilNext() : Infinity;
    if (afterTurn.length > 0) {
      afterTurn.shift()?.();
    } else if (wait === 0 && timersFirst) {
      timers.runNext();
    } else {
      if (wait === Infinity && !expectingHost && !exchanges?.isAwaited()) guest.idle();
      const line = natives.read(wait);
      if (line) guest.receive(line);
      else exchanges?.runNext();
    }
  } catch (error) {
    natives.uncaught(error);
  }
}
