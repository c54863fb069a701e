// Node's util/types module.
"use strict";

const { isBoxed, isTypedArray, kindOf } = require("../../web/inspect/kind.cjs");

/** @type {(value: any, pattern: RegExp) => boolean} */
const isFunctionTagged = (value, pattern) => typeof value === "function" && pattern.test(value[Symbol.toStringTag]);

/** @type {(value: any, tag: string) => boolean} Goes by the tag, so that asking doesn't load the class. */
const isTagged = (value, tag) => kindOf(value) === "Object" && value[Symbol.toStringTag] === tag;

/** @type {Record<string, (value: unknown) => boolean>} */
const types = {
  isAnyArrayBuffer: (value) => kindOf(value).endsWith("ArrayBuffer"),
  isArrayBufferView: ArrayBuffer.isView,
  isAsyncFunction: (value) => isFunctionTagged(value, /^Async(Generator)?Function$/),
  isBoxedPrimitive: (value) => isBoxed(kindOf(value)),
  isCryptoKey: (value) => isTagged(value, "CryptoKey"),
  isExternal: () => false,
  isGeneratorFunction: (value) => isFunctionTagged(value, /^(Async)?GeneratorFunction$/),
  isGeneratorObject: (value) => kindOf(value).endsWith("Generator"),
  isKeyObject: (value) => isTagged(value, "KeyObject"),
  isModuleNamespaceObject: (value) => kindOf(value) === "Module",
  isNativeError: Error.isError,
  isProxy: (value) => natives.peek(value) === "proxy",
  isTypedArray,
};
for (const kind of ["Arguments", "BigInt", "Boolean", "Number", "String", "Symbol"]) {
  types[`is${kind}Object`] = (value) => kindOf(value) === kind;
}
for (const kind of [
  ..."ArrayBuffer,DataView,Date,Map,Map Iterator,Promise,RegExp,Set,Set Iterator,SharedArrayBuffer,WeakMap,WeakSet".split(","),
  ..."BigInt64 BigUint64 Float16 Float32 Float64 Int8 Int16 Int32 Uint8 Uint8Clamped Uint16 Uint32".split(" ").map((type) => `${type}Array`),
]) {
  types[`is${kind.replace(" ", "")}`] = (value) => kindOf(value) === kind;
}

module.exports = types;
