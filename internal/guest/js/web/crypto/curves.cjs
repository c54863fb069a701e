// ECDSA, ECDH, Ed25519 and X25519.
"use strict";

const { exception, failingAs } = require("./errors.cjs");
const { importAsymmetric } = require("./formats.cjs");
const { go } = require("./go.cjs");
const read = require("./params.cjs");

/** @type {Record<string, string>} The curves of ECDSA and ECDH, each with the "alg" of its signing keys. */
const CURVES = { "P-256": "ES256", "P-384": "ES384", "P-521": "ES512" };

const SIGNING = { public: ["verify"], private: ["sign"] };
const AGREEING = { public: [], private: ["deriveKey", "deriveBits"] };
const NAMED = { generateKey: { namedCurve: read.text }, importKey: { namedCurve: read.text } };
const WITH_PEER = { deriveBits: { public: read.key } };

/**
 * @param {{ name: string, namedCurve?: string }} params
 * @returns {KeyKind & { kty: string }}
 */
function kindOf({ name, namedCurve }) {
  if (namedCurve === undefined) return { kind: name.toLowerCase(), kty: "OKP" };
  if (!Object.hasOwn(CURVES, namedCurve)) throw exception("NotSupportedError", `Unrecognized namedCurve "${namedCurve}"`);
  return { kind: "ec", curve: namedCurve, kty: "EC" };
}

/**
 * The params of these operations are just what a key shows as its algorithm.
 * @param {"sig" | "enc"} use
 * @param {(params: any) => string[]} [jwkNames]
 * @returns {Pick<SubtleAlgorithm, "generateKey" | "importKey">}
 */
const keys = (use, jwkNames) => ({
  generateKey: (params) => ({ algorithm: params, material: go().generateKey(kindOf(params)) }),
  importKey(params, format, data, request) {
    const expected = { ...kindOf(params), name: params.name, use, algs: jwkNames?.(params) };
    return { algorithm: params, material: importAsymmetric(expected, format, data, request) };
  },
});

/** @type {NonNullable<SubtleAlgorithm["deriveBits"]>} */
function deriveBits({ public: peer }, key, length) {
  const { name, namedCurve } = key.algorithm;
  if (peer.material.type !== "public" || peer.algorithm.name !== name || peer.algorithm.namedCurve !== namedCurve) {
    throw exception("InvalidAccessError", `"public" must be a public key for ${name}, on the same curve`);
  }
  const secret = failingAs("OperationError", () => go().agree(key.material.handle, peer.material.handle));
  if (length === null) return secret;
  if (length > secret.length * 8) throw exception("OperationError", `The secret has only ${secret.length * 8} bits`);
  const bits = secret.slice(0, Math.ceil(length / 8));
  if (length % 8 !== 0) bits[bits.length - 1] &= 0xff00 >> length % 8;
  return bits;
}

/** @type {Record<string, SubtleAlgorithm>} */
const algorithms = {
  ECDSA: {
    ...keys("sig", ({ namedCurve }) => [CURVES[namedCurve]]),
    params: { ...NAMED, sign: { hash: read.hash }, verify: { hash: read.hash } },
    usages: SIGNING,
    sign: ({ hash }, key, data) => go().sign(key.material.handle, { p1363: true }, go().digest(hash.name, data)),
    verify: ({ hash }, key, data, signature) => go().verify(key.material.handle, { p1363: true }, go().digest(hash.name, data), signature),
  },
  Ed25519: {
    ...keys("sig", () => ["Ed25519", "EdDSA"]),
    usages: SIGNING,
    jwkName: () => "Ed25519",
    sign: (_params, key, data) => go().sign(key.material.handle, {}, data),
    verify: (_params, key, data, signature) => go().verify(key.material.handle, {}, data, signature),
  },
  ECDH: { ...keys("enc"), params: { ...NAMED, ...WITH_PEER }, usages: AGREEING, deriveBits },
  X25519: { ...keys("enc"), params: WITH_PEER, usages: AGREEING, deriveBits },
};

module.exports = algorithms;
