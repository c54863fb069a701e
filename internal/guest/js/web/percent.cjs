// Percent-encoding, as the URL standard defines it.
"use strict";

const octets = require("./octets.cjs");

/** @type {(found: string) => string} */
const escape = (found) => octets.encode(found).toHex().toUpperCase().replace(/../g, "%$&");

/**
 * Encodes the characters that a global pattern matches.
 * @param {string} text
 * @param {RegExp} pattern
 */
const encode = (text, pattern) => text.replace(pattern, escape);

/**
 * Decodes what it can: a stray % stays, and bytes that aren't UTF-8 become U+FFFD.
 * @param {string} text
 */
const decode = (text) => text.replace(/(?:%[\da-f]{2})+/gi, (run) => octets.decodeWithBOM(Uint8Array.fromHex(run.replaceAll("%", ""))));

module.exports = { encode, decode };
