// Tells what an object really is, whatever its prototype and its tag claim.
"use strict";

const { toString } = Object.prototype;

/** @type {(type: { prototype: object }, name: string | symbol) => Function} A method or a getter that refuses other objects. */
function probe(type, name) {
  const { get, value } = /** @type {PropertyDescriptor} */ (Object.getOwnPropertyDescriptor(type.prototype, name));
  return get ?? value;
}

const typedArrayName = probe(Object.getPrototypeOf(Uint8Array), Symbol.toStringTag);

/** @type {Map<string, [Function, Function]>} */
const BRANDS = new Map();
for (const [type, name] of /** @type {[Function, string][]} */ ([
  [Map, "size"],
  [Set, "size"],
  [Date, "getTime"],
  [RegExp, "source"],
  [ArrayBuffer, "byteLength"],
  [SharedArrayBuffer, "byteLength"],
  [WeakMap, "has"],
  [WeakSet, "has"],
  [WeakRef, "deref"],
  ...[BigInt, Boolean, Number, String, Symbol].map((boxed) => [boxed, "valueOf"]),
])) {
  BRANDS.set(type.name, [type, probe(type, name)]);
}

/** @type {(value: object, check: Function) => boolean} */
function passes(value, check) {
  try {
    check.call(value);
    return true;
  } catch {
    return false;
  }
}

/**
 * Gives the name of the built-in class that made a value: "Map", "Uint8Array", "Number" for a boxed one, or else "Object".
 * For iterators, generators, modules and arguments, of which the engine tells no more, it goes by the tag. A primitive is "".
 * @param {any} value
 * @returns {string}
 */
function kindOf(value) {
  if (typeof value === "function") return "Function";
  if (typeof value !== "object" || value === null) return "";
  if (Array.isArray(value)) return "Array";
  const tag = toString.call(value).slice(8, -1);
  if (tag === "Object") return tag;
  if (ArrayBuffer.isView(value)) return typedArrayName.call(value) ?? "DataView";
  if (Error.isError(value)) return "Error";
  if (typeof natives.peek(value) === "object") return "Promise";
  for (const [name, [type, check]] of BRANDS) {
    if ((name === tag || value instanceof type) && passes(value, check)) return name;
  }
  return /^((Map|Set) Iterator|(Async)?Generator|Arguments|Module)$/.test(tag) ? tag : "Object";
}

/** @param {string} kind */
const isBoxed = (kind) => /^(BigInt|Boolean|Number|String|Symbol)$/.test(kind);

/** @type {(value: object, kind: string) => unknown} Gives the primitive in a box, or a date's time. */
const unbox = (value, kind) => BRANDS.get(kind)?.[1].call(value);

/** @param {unknown} value */
const isTypedArray = (value) => typedArrayName.call(value) !== undefined;

module.exports = { isBoxed, isTypedArray, kindOf, unbox };
