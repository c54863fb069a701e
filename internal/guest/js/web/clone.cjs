// structuredClone.
"use strict";

const { isBoxed, isTypedArray, kindOf, unbox } = require("./inspect/kind.cjs");

const ERRORS = [EvalError, RangeError, ReferenceError, SyntaxError, TypeError, URIError];
// The runtime's own classes keep their state in private fields, so a copy of their properties would be empty.
const OPAQUE = /^(Abort(Controller|Signal)|FormData|Headers|MessagePort|Request|Response|\w+Stream|URL|URLSearchParams)$/;

/** @type {(message: string, name: string) => Error} */
const exception = (message, name) => new (require("./exception.cjs").DOMException)(message, name);

/** @type {(value: unknown, verb?: string) => Error} */
const refusal = (value, verb = "cloned") => exception(`${Object.prototype.toString.call(value)} could not be ${verb}`, "DataCloneError");

/** @param {ArrayBuffer} buffer */
function copyBuffer(buffer) {
  if (buffer.detached) throw refusal(buffer);
  const copy = new ArrayBuffer(buffer.byteLength, buffer.resizable ? { maxByteLength: buffer.maxByteLength } : undefined);
  new Uint8Array(copy).set(new Uint8Array(buffer));
  return copy;
}

/** @param {Error} error */
function copyError(error) {
  if (error instanceof require("./exception.cjs").DOMException) return exception(error.message, error.name);
  const Type = ERRORS.find(({ name }) => name === error.name) ?? Error;
  return Object.assign(new Type(Object.getOwnPropertyDescriptor(error, "message")?.value), { stack: error.stack });
}

/**
 * Copies an instance of one of the runtime's classes, or gives undefined for all else.
 * @param {any} value
 */
function copyPlatformObject(value) {
  const tag = value[Symbol.toStringTag];
  if (typeof tag !== "string") return undefined;
  if (OPAQUE.test(tag)) throw refusal(value);
  if (tag === "CryptoKey" || tag === "KeyObject") return value; // nothing can change one
  if (tag !== "Blob" && tag !== "File") return undefined;
  const { Blob, File } = require("./blob.cjs");
  if (value instanceof File) return new File([value], value.name, value);
  return value instanceof Blob ? new Blob([value], value) : undefined;
}

/**
 * Copies an object, without the values that it holds.
 * @param {any} value
 * @param {string} kind
 * @param {Map<unknown, unknown>} seen
 * @returns {any}
 */
function shell(value, kind, seen) {
  switch (kind) {
    case "Object":
      return copyPlatformObject(value) ?? {};
    case "Array":
      return new Array(value.length);
    case "Date":
      return new Date(value);
    case "RegExp":
      return new RegExp(value);
    case "Map":
      return new Map();
    case "Set":
      return new Set();
    case "Error":
      return copyError(value);
    case "ArrayBuffer":
      return copyBuffer(value);
    case "SharedArrayBuffer":
      return value;
    case "DataView":
      return new DataView(clone(value.buffer, seen), value.byteOffset, value.byteLength);
  }
  if (isTypedArray(value)) return new (Reflect.get(globalThis, kind))(clone(value.buffer, seen), value.byteOffset, value.length);
  if (isBoxed(kind) && kind !== "Symbol") return Object(unbox(value, kind));
  throw refusal(value);
}

/**
 * @param {any} value
 * @param {Map<unknown, unknown>} seen
 * @returns {any}
 */
function clone(value, seen) {
  const type = typeof value;
  if (value === null || (type !== "object" && type !== "function" && type !== "symbol")) return value;
  if (seen.has(value)) return seen.get(value);
  const kind = kindOf(value);
  const copy = shell(value, kind, seen);
  seen.set(value, copy);
  if (kind === "Map") {
    for (const [key, item] of [...Map.prototype.entries.call(value)]) copy.set(clone(key, seen), clone(item, seen));
  } else if (kind === "Set") {
    for (const item of [...Set.prototype.values.call(value)]) copy.add(clone(item, seen));
  } else if (kind === "Error") {
    const cause = Object.getOwnPropertyDescriptor(value, "cause");
    if (cause) Object.defineProperty(copy, "cause", { value: clone(cause.value, seen), writable: true, configurable: true });
  } else if (kind === "Array" || Object.getPrototypeOf(copy) === Object.prototype) {
    for (const key of Object.keys(value)) {
      const member = clone(value[key], seen);
      // Assignment would take a key of "__proto__" for the prototype.
      if (key in copy) Object.defineProperty(copy, key, { value: member, writable: true, enumerable: true, configurable: true });
      else copy[key] = member;
    }
  }
  return copy;
}

/**
 * Gives what is to be transferred, once it is sure that all of it can be.
 * @param {any} options
 * @returns {ArrayBuffer[]}
 */
function transferList(options) {
  const errors = () => require("../node/errors.cjs");
  if (options !== undefined && typeof options !== "object") throw errors().invalidArgType("options", "of type object", options);
  const given = options?.transfer ?? [];
  if (typeof given !== "object" || !given[Symbol.iterator]) throw errors().invalidArgType("options.transfer", "iterable", given);
  const list = [...given];
  list.forEach((item, i) => {
    const tag = item?.[Symbol.toStringTag];
    if (/^(MessagePort|\w+Stream)$/.test(tag)) throw errors().unsupported(`the transfer of a ${tag} by structuredClone`);
    if (kindOf(item) !== "ArrayBuffer" || item.detached || list.indexOf(item) < i) throw refusal(item, "transferred");
  });
  return list;
}

/** @param {unknown[]} args The value, and options. */
function structuredClone(...args) {
  if (args.length === 0) throw require("../node/errors.cjs").missingArgs("value");
  const transferred = args.length > 1 ? transferList(args[1]) : [];
  const copy = clone(args[0], new Map());
  for (const buffer of transferred) buffer.transfer(0);
  return copy;
}

module.exports = { structuredClone };
