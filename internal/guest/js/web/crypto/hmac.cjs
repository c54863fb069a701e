// HMAC, and the two derivations that are built on it.
"use strict";

const { randomBytes } = require("../crypto.cjs");
const { exception, failingAs } = require("./errors.cjs");
const { go, secretKey } = require("./go.cjs");
const read = require("./params.cjs");

const KEY_PARAMS = { hash: read.hash, "length?": read.unsigned(32) };

/** @param {{ hash: { name: string }, length?: number }} params */
function keyLength({ hash, length }) {
  if (length === 0) throw exception("OperationError", "An HMAC key can't be empty");
  if (length !== undefined && length % 8 !== 0) throw exception("NotSupportedError", "An HMAC key's length must be a multiple of 8");
  return length ?? (hash.name === "SHA-384" || hash.name === "SHA-512" ? 1024 : 512); // the size of its block
}

/** @type {(hash: { name: string }, material: SecretKey) => MadeKey} */
const hmacKey = (hash, material) => ({ material, algorithm: { name: "HMAC", hash, length: material.bytes.length * 8 } });

/** @param {{ hash: { name: string } }} algorithm */
const jwkName = ({ hash }) => hash.name.replace("SHA-", "HS");

/** @type {NonNullable<SubtleAlgorithm["sign"]>} */
function sign(_params, { algorithm, material }, data) {
  const state = go().newHMAC(algorithm.hash.name, material.bytes);
  go().write(state, data);
  return go().sum(state, -1);
}

/** @type {SubtleAlgorithm} */
const HMAC = {
  params: { generateKey: KEY_PARAMS, importKey: KEY_PARAMS, keyLength: KEY_PARAMS },
  usages: { secret: ["sign", "verify"] },
  jwkName,
  keyLength,
  generateKey: (params) => hmacKey(params.hash, secretKey(randomBytes(keyLength(params) / 8))),

  importKey(params, format, data, request) {
    const formats = format === "raw" ? undefined : require("./formats.cjs");
    const material = formats ? formats.secretOfJWK("HMAC", format, data) : secretKey(data);
    formats?.checkJWK(data, { kty: "oct", use: "sig", algs: [jwkName(params)] }, request);
    const bits = material.bytes.length * 8;
    if (bits === 0 || params.length === 0) throw exception("DataError", "An HMAC key can't be empty");
    if (params.length !== undefined && keyLength(params) !== bits) {
      throw exception("DataError", `The key has ${bits} bits, not ${params.length}`);
    }
    return hmacKey(params.hash, material);
  },

  sign,
  verify: (params, key, data, signature) => go().equal(sign(params, key, data), signature),
};

/**
 * @param {Record<string, MemberReader>} members
 * @param {(params: any, secret: Octets, length: number) => Octets} derive Its length is in bytes.
 * @returns {SubtleAlgorithm}
 */
const derivation = (members, derive) => ({
  params: { deriveBits: members },
  usages: { secret: ["deriveKey", "deriveBits"] },
  keyLength: () => null,

  importKey({ name }, format, data, { extractable }) {
    if (extractable) throw exception("SyntaxError", `${name} keys can't be extractable`);
    if (format !== "raw") throw exception("NotSupportedError", `${name} keys come only in the format "raw"`);
    return { material: secretKey(data), algorithm: { name } };
  },

  deriveBits(params, key, length) {
    if (length === null || length % 8 !== 0) throw exception("OperationError", "The length must be a multiple of 8");
    if (params.iterations === 0) throw exception("OperationError", "There must be at least one iteration");
    return failingAs("OperationError", () => derive(params, key.material.bytes, length / 8));
  },
});

module.exports = {
  HMAC,
  HKDF: derivation({ hash: read.hash, salt: read.bytes, info: read.bytes }, ({ hash, salt, info }, secret, length) =>
    go().hkdf(hash.name, secret, salt, info, length),
  ),
  PBKDF2: derivation({ hash: read.hash, iterations: read.unsigned(32), salt: read.bytes }, ({ hash, salt, iterations }, secret, length) =>
    go().pbkdf2(hash.name, secret, salt, iterations, length),
  ),
};
