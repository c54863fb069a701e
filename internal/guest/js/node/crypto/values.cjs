// How node:crypto takes its arguments and gives its results.
"use strict";

const { view } = require("../../web/crypto/go.cjs");
const { checkType, invalidArgType } = require("../errors.cjs");

const MAX_INT32 = 2 ** 31 - 1;

const encodings = () => require("../buffer/encodings.cjs");

/** @param {unknown} encoding */
const isUTF8 = (encoding) => !encoding || encoding === "utf8" || encoding === "buffer" || typeof encoding !== "string";

/**
 * Encodes a string, or views binary data without a copy.
 * @param {unknown} value
 * @param {string} name
 * @param {unknown} [encoding]
 * @returns {Uint8Array}
 */
function toBytes(value, name, encoding) {
  if (typeof value === "string") {
    return new Uint8Array(isUTF8(encoding) ? natives.encode(value.toWellFormed()) : encodings().codecFor(encoding).encode(value));
  }
  const bytes = view(value);
  if (!bytes) throw invalidArgType(name, "of type string or an instance of ArrayBuffer, Buffer, TypedArray, or DataView", value);
  return bytes;
}

/**
 * Is toBytes for the data of update, which may not be a bare ArrayBuffer, and whose unknown encodings mean UTF-8.
 * @param {unknown} value
 * @param {unknown} [encoding]
 */
function toData(value, encoding) {
  if (ArrayBuffer.isView(value)) return toBytes(value, "data");
  if (typeof value !== "string") throw invalidArgType("data", "of type string or an instance of Buffer, TypedArray, or DataView", value);
  const codec = isUTF8(encoding) ? undefined : encodings().findCodec(encoding);
  if (codec?.name === "hex" && value.length % 2 !== 0) {
    throw require("../errors.cjs").invalidArgValue("encoding", encoding, `is invalid for data of length ${value.length}`);
  }
  return toBytes(value, "data", codec?.name);
}

/**
 * Gives a Buffer over the same memory.
 * @param {Uint8Array} bytes
 * @returns {any}
 */
const toBuffer = (bytes) => Object.setPrototypeOf(bytes.subarray(), require("../buffer.cjs").Buffer.prototype);

/**
 * Gives text if the encoding is one of Buffer's, and otherwise a Buffer.
 * @param {Uint8Array} bytes
 * @param {unknown} [encoding]
 */
function output(bytes, encoding) {
  if (encoding === "hex") return bytes.toHex();
  const codec = encoding ? encodings().findCodec(encoding) : undefined;
  return codec ? codec.decode(bytes) : toBuffer(bytes);
}

/**
 * Gives the callback form of a function. The work is done at once, and the callback gets its result in a later turn.
 * A wrong argument is thrown, as in Node, and any other failure is passed on.
 * @param {(...args: any[]) => unknown} work
 * @param {(result: any) => unknown[]} [spread] Gives the callback's arguments after the first.
 */
function withCallback(work, spread = (result) => [result]) {
  return (/** @type {any[]} */ ...args) => {
    const callback = args.pop();
    checkType(callback, "callback", "function");
    /** @type {unknown[]} */
    let outcome;
    try {
      outcome = [null, ...spread(work(...args))];
    } catch (error) {
      if (error instanceof TypeError || error instanceof RangeError) throw error;
      outcome = [error];
    }
    require("../../web/timers.cjs").setImmediate(callback, ...outcome);
  };
}

/**
 * Gives a function that is the work itself, or its callback form if an argument follows all of the work's.
 * @param {(...args: any[]) => unknown} work
 */
function withOptionalCallback(work) {
  const later = withCallback(work);
  return (/** @type {unknown[]} */ ...args) => (args[work.length] === undefined ? work(...args) : later(...args.slice(0, work.length + 1)));
}

module.exports = { MAX_INT32, isUTF8, output, toBuffer, toBytes, toData, withCallback, withOptionalCallback };
