// Node's buffer module. Many packages only look at Buffer as they load, so its methods are in buffer/ until called.
"use strict";

const { deferCalls, deferValues } = require("./lazy.cjs");

// QuickJS's own limits.
const MAX_LENGTH = 2 ** 31 - 1;
const MAX_STRING_LENGTH = 2 ** 30 - 1;

/** Makes Buffers from the arguments of Uint8Array. Buffer itself can be no class, since it is called without new. */
class Bytes extends Uint8Array {}

/** @type {any} */
const Buffer = function Buffer(/** @type {unknown} */ value, /** @type {unknown} */ encodingOrOffset, /** @type {unknown} */ length) {
  const { alloc, from } = core().statics;
  if (typeof value !== "number") return from(value, encodingOrOffset, length);
  if (typeof encodingOrOffset === "string") throw require("./errors.cjs").invalidArgType("string", "of type string", value);
  return alloc(value);
};

/** @type {{ statics: Record<string, Function>, methods: Record<string, Function> } | undefined} */
let loadedCore;
const core = () => (loadedCore ??= require("./buffer/core.cjs"));

const prototype = Object.defineProperties(Bytes.prototype, {
  constructor: { value: Buffer },
  parent: { enumerable: true, get: /** @this {unknown} */ function () { return this instanceof Bytes ? this.buffer : undefined; } },
  offset: { enumerable: true, get: /** @this {unknown} */ function () { return this instanceof Bytes ? this.byteOffset : undefined; } },
});
Buffer.prototype = prototype;
Object.setPrototypeOf(Buffer, Uint8Array);
Object.defineProperty(Buffer, Symbol.species, { value: Bytes, configurable: true });

Buffer.poolSize = 8192; // there is no pool: each Buffer has zeroed memory of its own
Buffer.isBuffer = (/** @type {unknown} */ value) => value instanceof Bytes;
deferCalls(Buffer, "from of alloc allocUnsafe allocUnsafeSlow byteLength concat copyBytesFrom isEncoding".split(" "), () => core().statics);
deferCalls(Buffer, ["compare"], () => require("./buffer/search.cjs").statics);

const numbers = ["Int8", "UInt8", "Uint8"];
for (const type of "Int UInt Uint Int16 UInt16 Uint16 Int32 UInt32 Uint32 BigInt64 BigUInt64 BigUint64 Float Double".split(" ")) {
  numbers.push(`${type}LE`, `${type}BE`);
}
const ownMethods = "copy fill inspect slice subarray toJSON toLocaleString toString write".split(" ");
for (const encoding of "ascii base64 base64url hex latin1 ucs2 utf8".split(" ")) ownMethods.push(`${encoding}Slice`, `${encoding}Write`);

// Plain assignment would meet Uint8Array's lazy toLocaleString.
Object.defineProperty(prototype, "toLocaleString", { value: undefined, writable: true, configurable: true, enumerable: true });
deferCalls(prototype, ownMethods, () => core().methods);
deferCalls(prototype, "compare equals includes indexOf lastIndexOf".split(" "), () => require("./buffer/search.cjs").methods);
deferCalls(prototype, ["swap16", "swap32", "swap64", ...numbers.flatMap((type) => [`read${type}`, `write${type}`])], () =>
  require("./buffer/numbers.cjs"),
);
Reflect.set(prototype, Symbol.for("nodejs.util.inspect.custom"), Reflect.get(prototype, "inspect"));

/** @param {number} size */
function SlowBuffer(size) {
  return core().statics.alloc(size);
}
SlowBuffer.prototype = prototype;

const api = {
  /** @type {BufferConstructor} */
  Buffer,
  SlowBuffer,
  INSPECT_MAX_BYTES: 50,
  kMaxLength: MAX_LENGTH,
  kStringMaxLength: MAX_STRING_LENGTH,
  constants: { MAX_LENGTH, MAX_STRING_LENGTH },
};
deferCalls(api, ["isAscii", "isUtf8", "resolveObjectURL", "transcode"], () => require("./buffer/transcode.cjs"));
deferValues(api, ["atob", "btoa"], () => require("../web/base64.cjs"));
deferValues(api, ["Blob", "File"], () => require("../web/blob.cjs"));

module.exports = api;
