// Node's util module. Most packages want only inherits or promisify of it, so the larger parts load when they are used.
"use strict";

const { deferCalls, deferValues } = require("./lazy.cjs");

const PROMISIFIED = Symbol.for("nodejs.util.promisify.custom");
const errors = () => require("./errors.cjs");

/** @type {(value: unknown, name: string) => void} */
function checkFunction(value, name) {
  if (typeof value !== "function") throw errors().invalidArgType(name, "of type function", value);
}

/** @type {(type: Function, parent: Function) => void} */
function inherits(type, parent) {
  if (type === undefined || type === null) checkFunction(type, "ctor");
  if (parent?.prototype === undefined) throw errors().invalidArgType("superCtor", "a function with a prototype", parent);
  Object.defineProperty(type, "super_", { value: parent, writable: true, configurable: true });
  Object.setPrototypeOf(type.prototype, parent.prototype);
}

/** @type {(original: any) => Function} */
function promisify(original) {
  checkFunction(original, "original");
  let promising = original[PROMISIFIED];
  if (promising) {
    checkFunction(promising, "util.promisify.custom");
  } else {
    /** @this {unknown} @param {unknown[]} args */
    promising = function (...args) {
      return new Promise((resolve, reject) => {
        /** @type {(error: unknown, value: unknown) => void} */
        const callback = (error, value) => (error ? reject(error) : resolve(value));
        Reflect.apply(original, this, [...args, callback]);
      });
    };
    Object.defineProperties(Object.setPrototypeOf(promising, Object.getPrototypeOf(original)), Object.getOwnPropertyDescriptors(original));
  }
  Reflect.defineProperty(promising, PROMISIFIED, { value: promising, configurable: true }); // so that twice is as once
  return promising;
}
promisify.custom = PROMISIFIED;

/** @type {(original: Function) => Function} */
function callbackify(original) {
  checkFunction(original, "original");
  /** @this {unknown} @param {any[]} args */
  function callbackified(...args) {
    const callback = args.pop();
    checkFunction(callback, "callback");
    // In a tick of its own, what the callback throws is no rejection.
    const answer = (/** @type {unknown[]} */ ...outcome) => require("../web/process.cjs").process.nextTick(callback.bind(this), ...outcome);
    const falsy = () => errors().coded(Error, "ERR_FALSY_VALUE_REJECTION", "Promise was rejected with falsy value");
    Reflect.apply(original, this, args).then(
      (/** @type {unknown} */ value) => answer(null, value),
      (/** @type {unknown} */ reason) => answer(reason || Object.assign(falsy(), { reason })),
    );
  }
  return Object.defineProperties(callbackified, {
    ...Object.getOwnPropertyDescriptors(original),
    name: { value: `${original.name}Callbackified` },
    length: { value: original.length + 1 },
  });
}

/** @type {Set<unknown>} The codes, or else the functions, that have given their warning. */
const warned = new Set();

/** @type {(original: Function, message: string, code?: string) => Function} */
function deprecate(original, message, code) {
  if (code !== undefined) errors().checkType(code, "code", "string");
  /** @this {unknown} @param {unknown[]} args */
  function deprecated(...args) {
    if (!warned.has(code ?? deprecated) && !Reflect.get(require("../web/process.cjs").process, "noDeprecation")) {
      warned.add(code ?? deprecated);
      natives.write(2, `${code ? `[${code}] ` : ""}DeprecationWarning: ${message}\n`);
    }
    return new.target ? Reflect.construct(original, args, new.target) : Reflect.apply(original, this, args);
  }
  if (original.prototype) deprecated.prototype = original.prototype;
  return Object.setPrototypeOf(deprecated, original);
}

/** @param {unknown[]} args */
const format = (...args) => require("../web/inspect/format.cjs").format(args);

/** @type {(options: object, ...args: unknown[]) => string} */
function formatWithOptions(options, ...args) {
  errors().checkType(options, "inspectOptions", "object");
  return require("../web/inspect/format.cjs").format(args, options);
}

/** @type {(section: string, ready?: (log: Function) => void) => Function} */
function debuglog(section, ready) {
  /** @type {boolean | undefined} */
  let enabled;
  const isEnabled = () => (enabled ??= require("./util/misc.cjs").isDebugged(section));
  /** @param {unknown[]} args */
  function log(...args) {
    const callback = ready;
    ready = undefined;
    if (typeof callback === "function") callback(log);
    if (isEnabled()) natives.write(2, `${section.toUpperCase()}: ${format(...args)}\n`);
  }
  return Object.defineProperty(log, "enabled", { get: isEnabled, enumerable: true, configurable: true });
}

const util = { callbackify, debug: debuglog, debuglog, deprecate, format, formatWithOptions, inherits, isArray: Array.isArray, promisify };

const LEGACY = "Boolean Buffer Date Error Function Null NullOrUndefined Number Object Primitive RegExp String Symbol Undefined";
const MISC = "_extend aborted log stripVTControlCharacters styleText toUSVString";
deferCalls(util, [...LEGACY.split(" ").map((type) => `is${type}`), ...MISC.split(" ")], () => require("./util/misc.cjs"));
deferCalls(util, ["isDeepStrictEqual"], () => require("./util/equal.cjs"));
deferCalls(util, ["parseArgs"], () => require("./util/args.cjs"));
deferValues(util, ["inspect"], () => require("../web/inspect.cjs"));
deferValues(util, ["types"], () => ({ types: require("./util/types.cjs") }));
deferValues(util, ["TextDecoder", "TextEncoder"], () => require("../web/encoding.cjs"));
// Packages copy this module by its keys, and these must come along.
for (const name of ["inspect", "types", "TextDecoder", "TextEncoder"]) Object.defineProperty(util, name, { enumerable: true });

const LACKING = "MIMEParams MIMEType getSystemErrorMap getSystemErrorName parseEnv transferableAbortController transferableAbortSignal";
for (const name of LACKING.split(" ")) {
  Reflect.set(util, name, function () {
    throw errors().unsupported(`util.${name}`);
  });
}

module.exports = util;
