// Reads the arguments of SubtleCrypto's methods, as Web IDL converts them.
"use strict";

const { exception, typeError } = require("./errors.cjs");
const { view } = require("./go.cjs");
const { slotsOf } = require("./key.cjs");

const USAGES = ["encrypt", "decrypt", "sign", "verify", "deriveKey", "deriveBits", "wrapKey", "unwrapKey"];
const HASHES = ["SHA-1", "SHA-256", "SHA-384", "SHA-512"];

/**
 * Gives a view, and no copy: each operation is done before its method returns.
 * @param {unknown} value
 * @param {string} name
 */
function bytes(value, name) {
  const viewed = view(value);
  if (!viewed) throw typeError("ERR_INVALID_ARG_TYPE", `"${name}" must be an ArrayBuffer, a typed array or a DataView`);
  return viewed;
}

/**
 * @param {number} bits
 * @returns {(value: any, name: string) => number}
 */
const unsigned = (bits) => (value, name) => {
  const n = Math.trunc(+value);
  if (!(n >= 0 && n < 2 ** bits)) throw typeError("ERR_OUT_OF_RANGE", `"${name}" must be from 0 to ${2 ** bits - 1}`);
  return n + 0; // not -0
};

/**
 * @param {string[]} choices
 * @returns {(value: unknown, name: string) => string}
 */
const oneOf = (choices) => (value, name) => {
  const choice = `${value}`;
  if (!choices.includes(choice)) throw typeError("ERR_INVALID_ARG_VALUE", `"${name}" can't be "${choice}": use ${choices.join(", ")}`);
  return choice;
};

/**
 * @template T
 * @param {(value: any, name: string) => T} read
 * @returns {(value: any, name: string) => T[]}
 */
const listOf = (read) => (value, name) => {
  if (typeof value !== "object" || typeof value?.[Symbol.iterator] !== "function") {
    throw typeError("ERR_INVALID_ARG_TYPE", `"${name}" must be an array`);
  }
  return Array.from(value, (item) => read(item, name));
};

/**
 * @param {unknown} value
 * @param {string} name
 */
function key(value, name) {
  const slots = slotsOf(value);
  if (!slots) throw typeError("ERR_INVALID_ARG_TYPE", `"${name}" must be a CryptoKey`);
  return slots;
}

/**
 * Reads the members of an algorithm. A name that ends with "?" is optional.
 * @param {any} algorithm
 * @param {Record<string, MemberReader>} readers
 */
function members(algorithm, readers) {
  /** @type {Record<string, any>} */
  const params = {};
  for (const [marked, read] of Object.entries(readers)) {
    const name = marked.replace("?", "");
    const value = algorithm[name];
    if (value !== undefined) params[name] = read(value, name);
    else if (name === marked) throw typeError("ERR_MISSING_OPTION", `The algorithm needs the member "${name}"`);
  }
  return params;
}

/** @param {unknown} value */
const text = (value) => `${value}`;

/**
 * Gives an algorithm, which may be only its name, as an object.
 * @param {unknown} algorithm
 */
const dictionary = (algorithm) => (Object(algorithm) === algorithm ? algorithm : { name: `${algorithm}` });

/**
 * Gives the name of an algorithm as it was written.
 * @param {unknown} algorithm
 * @returns {string}
 */
const nameOf = (algorithm) => members(dictionary(algorithm), { name: text }).name;

/** @param {unknown} algorithm */
function hash(algorithm) {
  const written = nameOf(algorithm);
  const name = written.toUpperCase();
  if (!HASHES.includes(name)) throw exception("NotSupportedError", `Unrecognized digest "${written}": use ${HASHES.join(", ")}`);
  return { name };
}

module.exports = {
  bytes,
  dictionary,
  format: oneOf(["raw", "jwk", "pkcs8", "spki"]),
  hash,
  key,
  listOf,
  members,
  nameOf,
  text,
  unsigned,
  usages: (/** @type {unknown} */ value) => [...new Set(listOf(oneOf(USAGES))(value, "keyUsages"))],
};
