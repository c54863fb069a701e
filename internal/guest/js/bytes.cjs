// Binary values, which travel as {"$bytes": "<base64>"}.
"use strict";

/** @param {Uint8Array | ArrayBuffer} data */
function tag(data) {
  const bytes = data instanceof Uint8Array ? data : new Uint8Array(data);
  return { $bytes: bytes.toBase64 ? bytes.toBase64() : Buffer.from(bytes).toString("base64") };
}

/**
 * @param {string} _key
 * @param {any} value
 */
function reviver(_key, value) {
  const text = value?.$bytes;
  if (typeof text !== "string" || Object.keys(value).length !== 1) return value;
  if (text.length % 4 !== 0 || /[^A-Za-z0-9+/]/.test(text.replace(/==?$/, ""))) return value;
  return Uint8Array.fromBase64 ? Uint8Array.fromBase64(text) : new Uint8Array(Buffer.from(text, "base64"));
}

module.exports = { tag, reviver };
