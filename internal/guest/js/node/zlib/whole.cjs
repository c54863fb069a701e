// The functions of node:zlib that take all of the input at once.
"use strict";

const { Buffer } = require("../buffer.cjs");
const { checkInteger, checkType, coded, invalidArgType } = require("../errors.cjs");
const { Coder, go } = require("./coder.cjs");
const { settingsOf } = require("./options.cjs");

/** @typedef {import("./options.cjs").Mode} Mode */

/** @type {(data: unknown, name: string) => Uint8Array} */
function bytesOf(data, name) {
  if (typeof data === "string") return Buffer.from(data);
  if (ArrayBuffer.isView(data)) return new Uint8Array(data.buffer, data.byteOffset, data.byteLength);
  if (data instanceof ArrayBuffer) return new Uint8Array(data);
  throw invalidArgType(name, "a string, a Buffer, a TypedArray, a DataView or an ArrayBuffer", data);
}

/**
 * Checks the arguments, and gives a function that does the work.
 * @type {(mode: Mode, data: unknown, options: any) => () => unknown}
 */
function prepare(mode, data, options) {
  const { kind, coder: chosen, finishFlush, maxOutputLength } = settingsOf(mode, options);
  const input = bytesOf(data, "buffer");
  return () => {
    const coder = new Coder(kind, chosen);
    const pieces = [];
    let length = 0;
    try {
      for (const piece of coder.run(input, finishFlush, 2 ** 20)) {
        length += piece.length;
        if (length > maxOutputLength) {
          throw coded(RangeError, "ERR_BUFFER_TOO_LARGE", `Cannot create a Buffer larger than ${maxOutputLength} bytes`);
        }
        pieces.push(piece);
      }
    } finally {
      coder.close();
    }
    const buffer = pieces.length === 1 ? Buffer.from(pieces[0].buffer) : Buffer.concat(pieces, length);
    return options?.info ? { buffer, engine: require("./streams.cjs").spent(mode, options, coder.used) } : buffer;
  };
}

/** @type {(mode: Mode, data: unknown, options: any, callback: any) => void} */
function withCallback(mode, data, options, callback) {
  if (typeof options === "function") [options, callback] = [undefined, options];
  checkType(callback, "callback", "function");
  const work = prepare(mode, data, options);
  require("../../web/timers.cjs").setImmediate(() => {
    let result;
    try {
      result = work();
    } catch (error) {
      return callback(error);
    }
    callback(null, result);
  });
}

/** @type {(data: unknown, sum?: number) => number} */
function crc32(data, sum = 0) {
  if (data instanceof ArrayBuffer) throw invalidArgType("data", "a string, a Buffer, a TypedArray or a DataView", data);
  return go().crc32(bytesOf(data, "data"), checkInteger(sum, "value", 0, 2 ** 32 - 1));
}

module.exports = { crc32, prepare, withCallback };
