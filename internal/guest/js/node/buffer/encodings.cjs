// Buffer's encodings. The engine does the well-formed cases, so that most scripts never wait for Go's set to load.
"use strict";

// Up to here, passing bytes as arguments is quicker than loading Go's set.
const MAX_ARGUMENTS = 8192;

const { toBase64, toHex } = Uint8Array.prototype;
const { fromBase64, fromHex } = /** @type {any} */ (Uint8Array);
const URL_ALPHABET = { alphabet: "base64url", omitPadding: true };

/** @type {Builtins["bytes"] | undefined} */
let loaded;
const go = () => (loaded ??= natives.builtin("bytes"));

/**
 * Gives undefined unless the bytes are UTF-8.
 * @param {Uint8Array} bytes
 */
function strictUTF8(bytes) {
  const { length, byteOffset } = bytes;
  if (length === 0) return "";
  const buffer = /** @type {ArrayBuffer} */ (bytes.buffer);
  return natives.decode(length === buffer.byteLength ? buffer : buffer.slice(byteOffset, byteOffset + length));
}

/** @param {string} text */
function encodeLatin1(text) {
  if (text.length <= MAX_ARGUMENTS) {
    const utf8 = natives.encode(text);
    if (utf8.byteLength === text.length) return utf8;
  }
  return go().encode(text, "latin1").buffer;
}

/** @param {string} text */
function encodeBase64(text) {
  try {
    return fromBase64(text, text.includes("-") || text.includes("_") ? URL_ALPHABET : undefined).buffer;
  } catch {
    return go().encode(text, "base64").buffer;
  }
}

/** @type {Codec} */
const utf8 = {
  name: "utf8",
  encode: (text) => natives.encode(text.toWellFormed()),
  decode: (bytes) => strictUTF8(bytes) ?? go().decode(bytes, "utf8"),
};

/** @type {Codec} */
const utf16le = {
  name: "utf16le",
  encode: (text) => go().encode(text, "utf16le").buffer,
  decode: (bytes) => go().decode(bytes, "utf16le"),
};

/** @type {Codec} */
const latin1 = {
  name: "latin1",
  encode: encodeLatin1,
  decode: (bytes) => (bytes.length <= MAX_ARGUMENTS ? Reflect.apply(String.fromCharCode, null, bytes) : go().decode(bytes, "latin1")),
};

/** @type {Codec} */
const ascii = {
  name: "ascii",
  encode: encodeLatin1,
  decode(bytes) {
    const text = strictUTF8(bytes);
    return text?.length === bytes.length ? text : go().decode(bytes, "ascii");
  },
};

/** @type {Codec} */
const base64 = { name: "base64", encode: encodeBase64, decode: (bytes) => toBase64.call(bytes) };

/** @type {Codec} */
const base64url = { name: "base64url", encode: encodeBase64, decode: (bytes) => Reflect.apply(toBase64, bytes, [URL_ALPHABET]) };

/** @type {Codec} */
const hex = {
  name: "hex",
  encode(text) {
    try {
      return fromHex(text).buffer;
    } catch {
      return go().encode(text, "hex").buffer;
    }
  },
  decode: (bytes) => toHex.call(bytes),
};

/** @type {Record<string, Codec>} */
const codecs = Object.setPrototypeOf({ utf8, utf16le, latin1, ascii, base64, base64url, hex }, null);
Object.assign(codecs, { "utf-8": utf8, "utf-16le": utf16le, ucs2: utf16le, "ucs-2": utf16le, binary: latin1 });

/**
 * @param {unknown} encoding
 * @returns {Codec | undefined}
 */
const findCodec = (encoding) => codecs[`${encoding}`] ?? codecs[`${encoding}`.toLowerCase()];

/**
 * Is findCodec, but gives UTF-8 for undefined and throws for what is unknown.
 * @param {unknown} encoding
 */
function codecFor(encoding) {
  const codec = encoding === undefined ? utf8 : findCodec(encoding);
  if (!codec) throw require("../errors.cjs").unknownEncoding(encoding);
  return codec;
}

module.exports = { codecFor, codecs, findCodec, go, strictUTF8 };
