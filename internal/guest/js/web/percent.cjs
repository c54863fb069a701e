// Percent-encoding, as the URL standard defines it.
"use strict";

const { TextDecoder, TextEncoder } = require("./encoding.cjs");

/**
 * Encodes the characters that a global pattern matches.
 * @param {string} text
 * @param {RegExp} pattern
 */
function encode(text, pattern) {
  return text.replace(pattern, (found) => new TextEncoder().encode(found).toHex().toUpperCase().replace(/../g, "%$&"));
}

/**
 * Decodes what it can: a stray % stays, and bytes that aren't UTF-8 become U+FFFD.
 * @param {string} text
 */
function decode(text) {
  return text.replace(/(%[\da-f]{2})+/gi, (run) => {
    const bytes = Uint8Array.from(run.slice(1).split("%"), (hex) => parseInt(hex, 16));
    return new TextDecoder("utf-8", { ignoreBOM: true }).decode(bytes);
  });
}

module.exports = { encode, decode };
