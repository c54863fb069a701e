// atob and btoa.
"use strict";

const { DOMException } = require("./exception.cjs");

/** @param {unknown} input */
function btoa(input) {
  const text = `${input}`;
  const bytes = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) {
    const code = text.charCodeAt(i);
    if (code > 255) throw new DOMException("Invalid character", "InvalidCharacterError");
    bytes[i] = code;
  }
  return bytes.toBase64();
}

/** @param {unknown} input */
function atob(input) {
  const encoded = `${input}`;
  let bytes;
  try {
    bytes = Uint8Array.fromBase64(encoded);
  } catch {
    throw new DOMException("The string is not valid base64", "InvalidCharacterError");
  }
  let text = "";
  for (let i = 0; i < bytes.length; i += 8192) text += String.fromCharCode(...bytes.subarray(i, i + 8192));
  return text;
}

module.exports = { atob, btoa };
