// What bodies, blobs, forms and decoders do with bytes.
"use strict";

/** @type {Builtins["charset"] | undefined} */
let loaded;
const charset = () => (loaded ??= natives.builtin("charset"));

/** @param {unknown} text */
const encode = (text) => new Uint8Array(natives.encode(`${text}`.toWellFormed()));

/**
 * Gives undefined unless the bytes are all UTF-8. It spares most runs the cost of loading the set "charset".
 * @param {Uint8Array} bytes
 */
function decodeValid(bytes) {
  const { buffer } = bytes;
  return natives.decode(buffer instanceof ArrayBuffer && bytes.length === buffer.byteLength ? buffer : new Uint8Array(bytes).buffer);
}

/** @type {(bytes: Uint8Array) => string} Decodes UTF-8, with U+FFFD for what isn't. */
const decodeWithBOM = (bytes) => decodeValid(bytes) ?? charset().decode("utf-8", bytes, {}).text;

/** @param {Uint8Array} bytes */
function decode(bytes) {
  const text = decodeWithBOM(bytes);
  return text.startsWith("\ufeff") ? text.slice(1) : text;
}

/**
 * Views an ArrayBuffer, or any view of one, as bytes. One that is detached is empty. Of all else it gives undefined.
 * @param {unknown} value
 * @returns {Uint8Array | undefined}
 */
function view(value) {
  if (value instanceof ArrayBuffer || value instanceof SharedArrayBuffer) return value.byteLength > 0 ? new Uint8Array(value) : new Uint8Array(0);
  if (!ArrayBuffer.isView(value)) return undefined;
  return value.byteLength > 0 ? new Uint8Array(value.buffer, value.byteOffset, value.byteLength) : new Uint8Array(0);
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
 * @typedef {object} Feed Bytes that come in pieces.
 * @property {() => Promise<Uint8Array<ArrayBuffer> | undefined>} next Gives up a piece for good, or gives undefined at the end.
 * @property {(reason: unknown) => unknown} [cancel]
 */

/**
 * Gives a feed of a copy of bytes, which is made when it is read.
 * @param {Uint8Array} bytes
 * @returns {Feed}
 */
function feedOf(bytes) {
  const unread = bytes.length > 0 ? [bytes] : [];
  return { next: async () => unread.pop()?.slice() };
}

module.exports = { charset, concat, decode, decodeValid, decodeWithBOM, encode, feedOf, view };
