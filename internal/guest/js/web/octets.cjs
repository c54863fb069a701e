// What bodies, blobs and forms do with bytes.
"use strict";

const { ReadableStream } = require("./stream.cjs");

/** @param {unknown} text */
const encode = (text) => new Uint8Array(natives.encode(`${text}`.toWellFormed()));

/** @param {Uint8Array<ArrayBuffer>} bytes */
function decode(bytes) {
  const text = bytes.length === bytes.buffer.byteLength ? natives.decode(bytes.buffer) : undefined;
  if (text === undefined) return new (require("./encoding.cjs").TextDecoder)().decode(bytes);
  return text.startsWith("\ufeff") ? text.slice(1) : text;
}

/**
 * Views an ArrayBuffer, or any view of one, as bytes. Of all else it gives undefined.
 * @param {unknown} value
 */
function view(value) {
  if (ArrayBuffer.isView(value)) return new Uint8Array(value.buffer, value.byteOffset, value.byteLength);
  return value instanceof ArrayBuffer ? new Uint8Array(value) : undefined;
}

/** @param {Uint8Array[]} parts */
function concat(parts) {
  const whole = new Uint8Array(parts.reduce((sum, part) => sum + part.length, 0));
  let offset = 0;
  for (const part of parts) {
    whole.set(part, offset);
    offset += part.length;
  }
  return whole;
}

/**
 * Gives a stream of a copy of bytes, which is made when it is read.
 * @param {Uint8Array} bytes
 */
const streamOf = (bytes) =>
  new ReadableStream(
    {
      pull(controller) {
        if (bytes.length > 0) controller.enqueue(bytes.slice());
        controller.close();
      },
    },
    { highWaterMark: 0 },
  );

module.exports = { concat, decode, encode, streamOf, view };
