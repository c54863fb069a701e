// New keys.
"use strict";

const { randomBytes } = require("../../web/crypto.cjs");
const { go, secretKey } = require("../../web/crypto/go.cjs");
const { checkInteger, checkType, invalidArgValue, unsupported } = require("../errors.cjs");
const { CURVES, curveName, exportKey, keyObject } = require("./keys.cjs");
const { MAX_INT32, withCallback } = require("./values.cjs");

const MAX_UINT32 = 2 ** 32 - 1;

/**
 * @param {string} kind
 * @param {any} options
 * @returns {KeyKind}
 */
function readKind(kind, options) {
  checkType(kind, "type", "string");
  if (options !== undefined || kind === "rsa" || kind === "ec") checkType(options, "options", "object");
  switch (kind) {
    case "rsa":
      return {
        kind,
        bits: checkInteger(options.modulusLength, "options.modulusLength", 0, MAX_UINT32),
        exponent: checkInteger(options.publicExponent ?? 65537, "options.publicExponent", 0, MAX_UINT32),
      };
    case "ec":
      checkType(options.namedCurve, "options.namedCurve", "string");
      if ((options.paramEncoding ?? "named") !== "named") throw unsupported("curves with explicit parameters");
      return { kind, curve: curveName(options.namedCurve) };
    case "ed25519":
    case "x25519":
      return { kind };
  }
  if (["dh", "dsa", "ed448", "rsa-pss", "x448"].includes(kind)) throw unsupported(`keys of the type ${kind}`);
  throw invalidArgValue("type", kind, "must be a supported key type");
}

/** @type {(kind: string, options?: any) => { publicKey: unknown, privateKey: unknown }} */
function generateKeyPairSync(kind, options) {
  const pair = go().generateKey(readKind(kind, options));
  /** @type {(material: AsymmetricKey, encoding: unknown) => unknown} */
  const give = (material, encoding) => (encoding === undefined || encoding === null ? keyObject(material) : exportKey(material, encoding));
  return { publicKey: give(go().publicKey(pair.handle), options?.publicKeyEncoding), privateKey: give(pair, options?.privateKeyEncoding) };
}

/** @type {(kind: string, options: { length: number }) => unknown} */
function generateKeySync(kind, options) {
  checkType(kind, "type", "string");
  checkType(options, "options", "object");
  const { length } = options;
  if (kind === "hmac") checkInteger(length, "options.length", 8, MAX_INT32);
  else if (kind !== "aes") throw invalidArgValue("type", kind, "must be a supported key type");
  else if (![128, 192, 256].includes(length)) throw invalidArgValue("options.length", length, "must be one of: 128, 192, 256");
  return keyObject(secretKey(randomBytes(length >> 3)));
}

const generateKeyPair = withCallback(generateKeyPairSync, ({ publicKey, privateKey }) => [publicKey, privateKey]);

// Without this, util.promisify would give only the public key.
Reflect.set(generateKeyPair, Symbol.for("nodejs.util.promisify.custom"), async (/** @type {[string, unknown]} */ ...args) =>
  generateKeyPairSync(...args),
);

module.exports = {
  generateKey: withCallback(generateKeySync),
  generateKeyPair,
  generateKeyPairSync,
  generateKeySync,
  getCurves: () => Object.values(CURVES).sort(),
};
