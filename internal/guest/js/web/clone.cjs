// structuredClone.
"use strict";

const { DOMException } = require("./exception.cjs");

const ERRORS = [EvalError, RangeError, ReferenceError, SyntaxError, TypeError, URIError];
const UNCLONEABLE = [Promise, WeakMap, WeakSet, WeakRef, Symbol];

/**
 * Copies an object, without the values that it holds.
 * @param {any} value
 * @param {Map<unknown, unknown>} seen
 * @returns {any}
 */
function shell(value, seen) {
  if (Array.isArray(value)) return new Array(value.length);
  if (value instanceof Date) return new Date(value.getTime());
  if (value instanceof RegExp) return new RegExp(value.source, value.flags);
  if (value instanceof Map) return new Map();
  if (value instanceof Set) return new Set();
  if (value instanceof ArrayBuffer) return value.slice(0);
  if (value instanceof DataView) return new DataView(clone(value.buffer, seen), value.byteOffset, value.byteLength);
  if (ArrayBuffer.isView(value)) {
    const view = /** @type {Uint8Array} */ (value);
    return new (Reflect.get(globalThis, view[Symbol.toStringTag]))(clone(view.buffer, seen), view.byteOffset, view.length);
  }
  if (value instanceof Error) {
    const copy = new (ERRORS.find(({ name }) => name === value.name) ?? Error)(value.message);
    copy.stack = value.stack;
    return copy;
  }
  if ([Boolean, Number, String, BigInt].some((type) => value instanceof type)) return Object(value.valueOf());
  return {};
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
  if (type !== "object" || UNCLONEABLE.some((kind) => value instanceof kind)) {
    throw new DOMException(`${Object.prototype.toString.call(value)} could not be cloned`, "DataCloneError");
  }
  const copy = shell(value, seen);
  seen.set(value, copy);
  if (copy instanceof Map) {
    for (const [key, item] of value) copy.set(clone(key, seen), clone(item, seen));
  } else if (copy instanceof Set) {
    for (const item of value) copy.add(clone(item, seen));
  } else if (copy instanceof Error) {
    if ("cause" in value) Object.defineProperty(copy, "cause", { value: clone(value.cause, seen), writable: true, configurable: true });
  } else if (Array.isArray(copy) || copy.constructor === Object) {
    for (const key of Object.keys(value)) {
      // Assignment would take a key of "__proto__" for the prototype.
      Object.defineProperty(copy, key, { value: clone(value[key], seen), writable: true, enumerable: true, configurable: true });
    }
  }
  return copy;
}

/**
 * @param {unknown} value
 * @param {{ transfer?: Iterable<ArrayBuffer> }} [options]
 */
function structuredClone(value, options) {
  const copy = clone(value, new Map());
  for (const buffer of options?.transfer ?? []) buffer.transfer();
  return copy;
}

module.exports = { structuredClone };
