// The formats of keys in crypto.subtle: raw, JWK, PKCS #8 and SPKI.
"use strict";

const { exception, failingAs, typeError } = require("./errors.cjs");
const { go, jwkMembers, secretKey, view } = require("./go.cjs");
const read = require("./params.cjs");

const JWK_MEMBERS = {
  ...Object.fromEntries("alg crv d dp dq e k kty n p q qi use x y".split(" ").map((name) => [`${name}?`, read.text])),
  "ext?": Boolean,
  "key_ops?": read.listOf(read.text),
};

/**
 * What an algorithm expects of a JWK.
 * @typedef {{ kty: string, use: "sig" | "enc", algs?: (string | undefined)[] }} Expected
 */

/** @param {unknown} data */
function readJWK(data) {
  if (Object(data) !== data || view(data)) throw typeError("ERR_INVALID_ARG_TYPE", 'For the format "jwk", "keyData" must be an object');
  return read.members(data, JWK_MEMBERS);
}

/**
 * Gives a JWK as JSON, with spaces after it up to a multiple of some bytes.
 * @param {object} jwk
 * @param {number} multiple
 */
function encodeJWK(jwk, multiple) {
  const json = JSON.stringify(jwk);
  return new Uint8Array(natives.encode(json.padEnd(Math.ceil(json.length / multiple) * multiple)));
}

/** @param {Octets} bytes */
const decodeJWK = (bytes) => readJWK(JSON.parse(natives.decode(bytes.buffer) ?? ""));

/**
 * Checks what a JWK says about itself.
 * @param {Record<string, any>} jwk
 * @param {Expected} expected
 * @param {KeyRequest} request
 */
function checkJWK(jwk, { kty, use, algs }, { extractable, usages }) {
  /** @type {(name: string, why: string) => Error} */
  const wrong = (name, why) => exception("DataError", `The JWK's "${name}" ${why}`);
  if (jwk.kty !== kty) throw wrong("kty", `must be "${kty}"`);
  if (usages.length > 0 && jwk.use !== undefined && jwk.use !== use) throw wrong("use", `must be "${use}"`);
  if (algs && jwk.alg !== undefined && !algs.includes(jwk.alg)) throw wrong("alg", `must be "${algs[0]}"`);
  if (jwk.ext === false && extractable) throw wrong("ext", "forbids an extractable key");
  if (jwk.key_ops === undefined) return;
  if (new Set(jwk.key_ops).size < jwk.key_ops.length) throw wrong("key_ops", "has an entry twice");
  const missing = usages.find((usage) => !jwk.key_ops.includes(usage));
  if (missing) throw wrong("key_ops", `lacks "${missing}"`);
}

/** @type {(name: string, format: string) => Error} */
const noSuchFormat = (name, format) => exception("NotSupportedError", `${name} keys don't come in the format "${format}"`);

/**
 * Reads a secret key that isn't raw. The caller checks the JWK, since its "alg" may depend on the key's length.
 * @param {string} name
 * @param {string} format
 * @param {Record<string, any>} jwk
 */
function secretOfJWK(name, format, jwk) {
  if (format !== "jwk") throw noSuchFormat(name, format);
  if (jwk.k === undefined) throw exception("DataError", 'The JWK lacks "k"');
  return secretKey(failingAs("DataError", () => Uint8Array.fromBase64(jwk.k.replaceAll("-", "+").replaceAll("_", "/"))));
}

/**
 * @param {KeyKind & Expected & { name: string }} expected
 * @param {string} format
 * @param {any} data
 * @param {KeyRequest} request
 */
function importAsymmetric(expected, format, data, request) {
  if (format === "raw" && expected.kind === "rsa") throw noSuchFormat(expected.name, format);
  if (format === "jwk") checkJWK(data, expected, request);
  const material = failingAs("DataError", () => {
    if (format === "raw") return go().importPoint(expected, data);
    if (format === "jwk") return go().importJWK(data);
    return go().parseKey(data, { format: "der", type: format, private: format === "pkcs8" });
  });
  if (material.kind !== expected.kind || material.curve !== expected.curve) {
    throw exception("DataError", `The key is of the kind ${material.curve ?? material.kind}, not ${expected.curve ?? expected.kind}`);
  }
  return material;
}

/**
 * @param {string} format
 * @param {KeySlots} key
 * @param {SubtleAlgorithm} steps
 * @returns {any} Bytes, or a JWK.
 */
function exportKey(format, { material, algorithm, extractable, usages }, steps) {
  if (format === "jwk") {
    const alg = steps.jwkName?.(algorithm);
    return { key_ops: [...usages], ext: extractable, ...jwkMembers(material), ...(alg ? { alg } : {}) };
  }
  if (material.type === "secret" && format === "raw") return material.bytes.slice();
  if (material.type === "secret" || (format === "raw" && material.kind === "rsa")) throw noSuchFormat(algorithm.name, format);
  if ((material.type === "private") !== (format === "pkcs8")) {
    throw exception("InvalidAccessError", `A ${material.type} key can't be exported as "${format}"`);
  }
  return format === "raw" ? go().exportPoint(material.handle) : go().marshalKey(material.handle, { format: "der", type: format });
}

module.exports = { checkJWK, decodeJWK, encodeJWK, exportKey, importAsymmetric, readJWK, secretOfJWK };
