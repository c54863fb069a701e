// The functions of node:buffer that are not on Buffer.
"use strict";

const { coded, invalidArgType, unsupported } = require("../errors.cjs");
const { statics } = require("./core.cjs");
const { findCodec, strictUTF8 } = require("./encodings.cjs");

/** @param {unknown} input */
function bytesOf(input) {
  if (input instanceof ArrayBuffer || input instanceof SharedArrayBuffer) return new Uint8Array(input);
  if (ArrayBuffer.isView(input) && !(input instanceof DataView)) return new Uint8Array(input.buffer, input.byteOffset, input.byteLength);
  throw invalidArgType("input", "an ArrayBuffer, a Buffer or a TypedArray", input);
}

/** @param {unknown} input */
const isUtf8 = (input) => strictUTF8(bytesOf(input)) !== undefined;

/** @param {unknown} input */
function isAscii(input) {
  const bytes = bytesOf(input);
  return strictUTF8(bytes)?.length === bytes.length;
}

/** @type {(source: unknown, fromEncoding: unknown, toEncoding: unknown) => Uint8Array} */
function transcode(source, fromEncoding, toEncoding) {
  if (!(source instanceof Uint8Array)) throw invalidArgType("source", "a Buffer or a Uint8Array", source);
  if (source.length === 0) return statics.alloc(0);
  const [from, to] = [fromEncoding, toEncoding].map((encoding) => {
    const codec = findCodec(encoding || "utf8");
    if (codec && !/^(base64|hex)/.test(codec.name)) return codec;
    throw coded(Error, "U_ILLEGAL_ARGUMENT_ERROR", `Unable to transcode a Buffer from or to ${encoding}`);
  });
  if (from.name === "utf8" && to.name === "utf16le" && !isUtf8(source)) {
    throw coded(Error, "U_INVALID_CHAR_FOUND", "Unable to transcode a Buffer that is not UTF-8");
  }
  let text = from.decode(source);
  if (to.name === "ascii") text = text.replace(/[^\0-\x7f]/gu, "?");
  if (to.name === "latin1") text = text.replace(/[^\0-\xff]/gu, "?");
  return statics.from(text, to.name);
}

function resolveObjectURL() {
  throw unsupported("buffer.resolveObjectURL");
}

module.exports = { isAscii, isUtf8, resolveObjectURL, transcode };
