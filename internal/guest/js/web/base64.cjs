// atob and btoa.
"use strict";

const { latin1 } = require("../node/buffer/encodings.cjs").codecs;

/** @param {string} message */
const invalid = (message) => new (require("./exception.cjs").DOMException)(message, "InvalidCharacterError");

/** @param {unknown[]} args */
function textOf(args) {
  if (args.length === 0) throw require("../node/errors.cjs").missingArgs("input");
  return `${args[0]}`;
}

/** @param {unknown[]} args */
function btoa(...args) {
  const text = textOf(args);
  if (/[\u0100-\uffff]/.test(text)) throw invalid("Invalid character");
  return new Uint8Array(latin1.encode(text)).toBase64();
}

/** @param {unknown[]} args */
function atob(...args) {
  const encoded = textOf(args);
  let bytes;
  try {
    bytes = Uint8Array.fromBase64(encoded);
  } catch {
    throw invalid("The string is not valid base64");
  }
  return latin1.decode(bytes);
}

module.exports = { atob, btoa };
