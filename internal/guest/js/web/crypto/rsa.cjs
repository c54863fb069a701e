// RSASSA-PKCS1-v1_5, RSA-PSS and RSA-OAEP.
"use strict";

const { failingAs, typeError } = require("./errors.cjs");
const { importAsymmetric } = require("./formats.cjs");
const { go } = require("./go.cjs");
const read = require("./params.cjs");

/** @type {MemberReader} */
function bigEndian(value, name) {
  if (!(value instanceof Uint8Array)) throw typeError("ERR_INVALID_ARG_TYPE", `"${name}" must be a Uint8Array`);
  return value.reduce((n, byte) => n * 256 + byte, 0);
}

/** @type {(params: any, material: AsymmetricKey) => MadeKey} */
function rsaKey({ name, hash }, material) {
  const exponent = [];
  for (let rest = material.exponent ?? 0; rest > 0; rest >>>= 8) exponent.unshift(rest & 0xff);
  return { material, algorithm: { name, modulusLength: material.bits, publicExponent: Uint8Array.from(exponent), hash } };
}

/**
 * @param {"sig" | "enc"} use
 * @param {(hashNumber: string) => string} jwkNameFor The hash's number is 256 for SHA-256.
 * @param {Record<string, Record<string, MemberReader>>} params
 * @returns {Omit<SubtleAlgorithm, "usages">}
 */
function keys(use, jwkNameFor, params) {
  /** @param {{ hash: { name: string } }} algorithm */
  const jwkName = ({ hash }) => jwkNameFor(hash.name.slice("SHA-".length));
  return {
    params: {
      ...params,
      generateKey: { modulusLength: read.unsigned(32), publicExponent: bigEndian, hash: read.hash },
      importKey: { hash: read.hash },
    },
    jwkName,
    generateKey(params) {
      const kind = { kind: "rsa", bits: params.modulusLength, exponent: params.publicExponent };
      return rsaKey(params, failingAs("OperationError", () => go().generateKey(kind)));
    },
    importKey(params, format, data, request) {
      const expected = { name: params.name, kind: "rsa", kty: "RSA", use, algs: [jwkName(params)] };
      return rsaKey(params, importAsymmetric(expected, format, data, request));
    },
  };
}

/** @type {(params: any, key: KeySlots) => SignatureScheme & { hash: string }} */
const schemeOf = ({ name, saltLength }, key) => ({ hash: key.algorithm.hash.name, pss: name === "RSA-PSS", saltLength });

/** @type {Pick<SubtleAlgorithm, "usages" | "sign" | "verify">} */
const signing = {
  usages: { public: ["verify"], private: ["sign"] },
  sign(params, key, data) {
    const scheme = schemeOf(params, key);
    return failingAs("OperationError", () => go().sign(key.material.handle, scheme, go().digest(scheme.hash, data)));
  },
  verify(params, key, data, signature) {
    const scheme = schemeOf(params, key);
    return failingAs("OperationError", () => go().verify(key.material.handle, scheme, go().digest(scheme.hash, data), signature));
  },
};

/** @type {(name: "encryptRSA" | "decryptRSA") => SubtleAlgorithm["encrypt"]} */
const oaep = (name) => (params, key, data) =>
  failingAs("OperationError", () => go()[name](key.material.handle, { hash: key.algorithm.hash.name, label: params.label }, data));

const SALTED = { saltLength: read.unsigned(32) };
const LABELLED = { "label?": read.bytes };

/** @type {Record<string, SubtleAlgorithm>} */
const algorithms = {
  "RSASSA-PKCS1-v1_5": { ...keys("sig", (number) => `RS${number}`, {}), ...signing },
  "RSA-PSS": { ...keys("sig", (number) => `PS${number}`, { sign: SALTED, verify: SALTED }), ...signing },
  "RSA-OAEP": {
    ...keys("enc", (number) => (number === "1" ? "RSA-OAEP" : `RSA-OAEP-${number}`), { encrypt: LABELLED, decrypt: LABELLED }),
    usages: { public: ["encrypt", "wrapKey"], private: ["decrypt", "unwrapKey"] },
    encrypt: oaep("encryptRSA"),
    decrypt: oaep("decryptRSA"),
  },
};

module.exports = algorithms;
