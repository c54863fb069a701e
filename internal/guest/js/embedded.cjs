// The entry point on QuickJS: its module system, its globals and its event loop.
"use strict";

/** @type {Record<string, any>} */
const loaded = { __proto__: null };

/**
 * @param {string} dir
 * @returns {(specifier: string) => any}
 */
const requireFrom = (dir) => (specifier) => {
  const name = dir + specifier.slice("./".length);
  if (name in loaded) return loaded[name];
  const module = { exports: {} };
  natives.module(name)(natives, module, requireFrom(name.slice(0, name.lastIndexOf("/") + 1)));
  return (loaded[name] = module.exports);
};
const load = requireFrom("");

// Each global is compiled when it is first read.
for (const [file, names] of Object.entries({
  base64: "atob btoa",
  blob: "Blob File",
  clone: "structuredClone",
  console: "console",
  crypto: "crypto",
  encoding: "TextDecoder TextEncoder",
  events: "AbortController AbortSignal Event EventTarget",
  exception: "DOMException",
  fetch: "fetch",
  form: "FormData",
  headers: "Headers",
  params: "URLSearchParams",
  process: "process",
  request: "Request",
  response: "Response",
  stream: "ReadableStream",
  timers: "clearImmediate clearInterval clearTimeout performance queueMicrotask setImmediate setInterval setTimeout",
  url: "URL",
})) {
  for (const name of names.split(" ")) {
    /** @param {unknown} value */
    const set = (value) => {
      Reflect.defineProperty(globalThis, name, { value, writable: true, configurable: true });
      return value;
    };
    Object.defineProperty(globalThis, name, { configurable: true, get: () => set(load(`./web/${file}.cjs`)[name]), set });
  }
}
Object.assign(globalThis, { global: globalThis, self: globalThis });

// QuickJS ignores a locale, which would quietly give another value than on Node.
for (const [type, name, plain] of /** @type {[any, string, number][]} */ ([
  [Number, "toLocaleString", 0],
  [Date, "toLocaleString", 0],
  [Date, "toLocaleDateString", 0],
  [Date, "toLocaleTimeString", 0],
  [String, "localeCompare", 1],
])) {
  const method = type.prototype[name];
  type.prototype[name] = function (/** @type {unknown[]} */ ...args) {
    if (args[plain] === undefined && args[plain + 1] === undefined) return method.apply(this, args);
    throw new Error(`${name} with a locale needs Intl, which the embedded runtime lacks; ${natives.useNode()}`);
  };
}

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
  onOutOfMemory: natives.onOutOfMemory,
};
/** @type {Guest} */
const guest = load("./run.cjs")(platform);
natives.useNode = () => platform.terms?.useNode;
natives.fail = guest.fail;

// Each turn runs the microtasks, and then one task.
for (let timersFirst = false; ; timersFirst = !timersFirst) {
  try {
    natives.drain();
  } catch (reason) {
    guest.fail("unhandled_rejection", reason);
  }
  try {
    const timers = loaded["web/timers.cjs"];
    const exchanges = loaded["web/exchange.cjs"];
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
    guest.fail("exception", error);
  }
}
