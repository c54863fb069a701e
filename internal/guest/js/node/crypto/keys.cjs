// KeyObject, and the many forms in which a key can be given.
"use strict";

const { go, jwkMembers, secretKey, view } = require("../../web/crypto/go.cjs");
const { checkType, coded, invalidArgType, invalidArgValue } = require("../errors.cjs");
const { toBuffer, toBytes } = require("./values.cjs");

/** @type {Record<string, string>} OpenSSL's names of the curves, by NIST's. */
const CURVES = { "P-224": "secp224r1", "P-256": "prime256v1", "P-384": "secp384r1", "P-521": "secp521r1" };

/** Only this module has it, and so only this module makes keys. */
const PERMIT = Symbol("permit");

/** @type {(value: unknown) => any} Gives the KeyMaterial of a KeyObject, and otherwise undefined. */
let materialOf = () => undefined;

class KeyObject {
  #material;

  static {
    materialOf = (value) => (typeof value === "object" && value !== null && #material in value ? value.#material : undefined);
  }

  /**
   * @param {symbol} permit
   * @param {KeyMaterial} material
   */
  constructor(permit, material) {
    if (permit !== PERMIT) throw invalidArgValue("type", permit, "is invalid: use createSecretKey, createPublicKey or createPrivateKey");
    this.#material = material;
  }

  /** @param {unknown} key */
  static from(key) {
    const material = materialOfCryptoKey(key);
    if (!material) throw invalidArgType("key", "an instance of CryptoKey", key);
    return keyObject(material);
  }

  get type() {
    return this.#material.type;
  }

  /** @param {unknown} other */
  equals(other) {
    const [ours, theirs] = [this.#material, materialOf(other)];
    if (!theirs) throw invalidArgType("otherKeyObject", "an instance of KeyObject", other);
    if (ours.type !== theirs.type) return false;
    return ours.type === "secret" ? go().equal(ours.bytes, theirs.bytes) : go().sameKey(ours.handle, theirs.handle);
  }
}
Object.defineProperty(KeyObject.prototype, Symbol.toStringTag, { value: "KeyObject", configurable: true });

class SecretKeyObject extends KeyObject {
  get symmetricKeySize() {
    return materialOf(this).bytes.length;
  }

  /** @param {{ format?: string }} [options] */
  export(options = {}) {
    checkType(options, "options", "object");
    if (options.format === "jwk") return jwkMembers(materialOf(this));
    if (options.format !== undefined && options.format !== "buffer") throw invalidArgValue("options.format", options.format);
    return toBuffer(materialOf(this).bytes.slice());
  }
}

class AsymmetricKeyObject extends KeyObject {
  get asymmetricKeyType() {
    return materialOf(this).kind;
  }

  get asymmetricKeyDetails() {
    const { kind, bits, exponent, curve } = materialOf(this);
    if (kind === "rsa") return { modulusLength: bits, publicExponent: BigInt(exponent) };
    return kind === "ec" ? { namedCurve: CURVES[curve] } : {};
  }

  /** @param {unknown} options */
  export(options) {
    return exportKey(materialOf(this), options);
  }
}

class PublicKeyObject extends AsymmetricKeyObject {}
class PrivateKeyObject extends AsymmetricKeyObject {}

const CLASSES = { secret: SecretKeyObject, public: PublicKeyObject, private: PrivateKeyObject };

/**
 * @param {KeyMaterial} material
 * @returns {KeyObject}
 */
const keyObject = (material) => new CLASSES[material.type](PERMIT, material);

/** @param {any} value */
const materialOfCryptoKey = (value) =>
  value?.[Symbol.toStringTag] === "CryptoKey" ? require("../../web/crypto/key.cjs").slotsOf(value)?.material : undefined;

/**
 * Gives the material of a KeyObject or a CryptoKey.
 * @param {unknown} value
 * @returns {KeyMaterial | undefined}
 */
const heldBy = (value) => materialOf(value) ?? materialOfCryptoKey(value);

/** @type {(actual: string, expected: string) => Error} */
const wrongType = (actual, expected) =>
  coded(TypeError, "ERR_CRYPTO_INVALID_KEY_OBJECT_TYPE", `Invalid key object type ${actual}, expected ${expected}.`);

/** @param {string} message */
const incompatible = (message) => coded(Error, "ERR_CRYPTO_INCOMPATIBLE_KEY_OPTIONS", message);

/**
 * Gives the bytes of a secret KeyObject or CryptoKey.
 * @param {unknown} key
 */
function secretBytes(key) {
  const material = heldBy(key);
  if (!material) throw invalidArgType("key", "of type string or an instance of ArrayBuffer, Buffer, KeyObject, or CryptoKey", key);
  if (material.type !== "secret") throw wrongType(material.type, "secret");
  return material.bytes;
}

/**
 * @param {AsymmetricKey} material
 * @param {any} options
 */
function exportKey(material, options) {
  checkType(options, "options", "object");
  const { format, type } = options;
  const isPrivate = material.type === "private";
  if (format === "jwk") {
    if (isPrivate && options.passphrase !== undefined) throw incompatible("A JWK can't be encrypted");
    if (material.curve === "P-224") throw coded(Error, "ERR_CRYPTO_JWK_UNSUPPORTED_CURVE", "Unsupported JWK EC curve: secp224r1.");
    return jwkMembers(material);
  }
  if (format !== "pem" && format !== "der") throw invalidArgValue("options.format", format);
  if (!(isPrivate ? ["pkcs1", "pkcs8", "sec1"] : ["pkcs1", "spki"]).includes(type)) throw invalidArgValue("options.type", type);
  if (type === "pkcs1" && material.kind !== "rsa") throw incompatible("The encoding pkcs1 is only for RSA keys");
  if (type === "sec1" && material.kind !== "ec") throw incompatible("The encoding sec1 is only for EC keys");
  const bytes = go().marshalKey(material.handle, { format, type, ...(isPrivate ? protection(options) : {}) });
  return format === "pem" ? natives.decode(bytes.buffer) : toBuffer(bytes);
}

/**
 * Reads how a private key is to be encrypted.
 * @param {Record<string, any>} options
 */
function protection({ format, type, cipher, passphrase }) {
  if ((cipher ?? passphrase) === undefined || (cipher === null && passphrase === undefined)) return {};
  if (typeof cipher !== "string") throw invalidArgValue("options.cipher", cipher);
  if (format === "der" && type !== "pkcs8") throw incompatible(`In DER, the encoding ${type} can't be encrypted`);
  if (typeof passphrase !== "string" && !view(passphrase)) throw invalidArgValue("options.passphrase", passphrase);
  const kind = require("./ciphers.cjs").findCipher(cipher);
  if (!kind) throw coded(Error, "ERR_CRYPTO_UNKNOWN_CIPHER", `Unknown cipher: ${cipher}`);
  return { cipher: kind.name, passphrase: toBytes(passphrase, "options.passphrase") };
}

/**
 * @param {any} jwk
 * @param {"public" | "private"} half
 */
function importJWK(jwk, half) {
  checkType(jwk, "key.key", "object");
  /** @type {Record<string, { public: string[], private: string[] }>} */
  const needed = {
    RSA: { public: ["n", "e"], private: ["n", "e", "d", "p", "q", "dp", "dq", "qi"] },
    EC: { public: ["crv", "x", "y"], private: ["crv", "x", "y", "d"] },
    OKP: { public: ["crv", "x"], private: ["crv", "x", "d"] },
  };
  if (!Object.hasOwn(needed, jwk.kty)) throw invalidArgValue("key.kty", jwk.kty, "must be one of: 'RSA', 'EC', 'OKP'");
  const names = needed[jwk.kty][half];
  for (const name of names) checkType(jwk[name], `key.${name}`, "string");
  return go().importJWK(Object.fromEntries(["kty", ...names].map((name) => [name, jwk[name]])));
}

/**
 * Reads an asymmetric key in any form: held by an object, as PEM, or as { key, format, type, passphrase, encoding }.
 * @param {any} input
 * @param {"public" | "private"} half A private key also serves as a public one.
 * @returns {AsymmetricKey}
 */
function asymmetricKey(input, half) {
  const isBare = typeof input !== "object" || input === null || view(input) || heldBy(input);
  const { key, format = "pem", type, passphrase, encoding } = isBare ? /** @type {any} */ ({ key: input }) : input;
  const held = heldBy(key);
  if (held?.type === "secret" || (held?.type === "public" && half === "private")) {
    throw wrongType(held.type, half === "private" ? half : "private or public");
  }
  if (held) return held;
  if (format === "jwk") return importJWK(key, half);

  const bytes = toBytes(key, "key", encoding);
  if (format !== "pem" && format !== "der") throw invalidArgValue("options.format", format);
  const isKnown = ["pkcs1", "pkcs8", "sec1"].includes(type) || (type === "spki" && half === "public");
  if (!isKnown && (format === "der" || type !== undefined)) throw invalidArgValue("options.type", type);
  const secret = passphrase === undefined || passphrase === null ? undefined : toBytes(passphrase, "key.passphrase", encoding);
  return go().parseKey(bytes, { format, type, passphrase: secret, private: half === "private" });
}

/** @param {any} input */
function createPublicKey(input) {
  const held = heldBy(input) ?? heldBy(input?.key);
  if (held && held.type !== "private") throw wrongType(held.type, "private");
  const material = asymmetricKey(input, "public");
  return keyObject(material.type === "private" ? go().publicKey(material.handle) : material);
}

/** @param {any} input */
function createPrivateKey(input) {
  if (heldBy(input) ?? heldBy(input?.key)) throw invalidArgType("key", "of type string or an instance of ArrayBuffer or Buffer", input);
  return keyObject(asymmetricKey(input, "private"));
}

/**
 * Gives NIST's name for a curve. Any other name is left for Go to refuse.
 * @param {string} name
 */
const curveName = (name) => Object.keys(CURVES).find((nist) => CURVES[nist] === name) ?? name;

module.exports = {
  CURVES,
  KeyObject,
  asymmetricKey,
  createPrivateKey,
  createPublicKey,
  /** @type {(key: unknown, encoding?: unknown) => KeyObject} */
  createSecretKey: (key, encoding) => keyObject(secretKey(toBytes(key, "key", encoding))),
  curveName,
  exportKey,
  keyObject,
  materialOf,
  secretBytes,
  wrongType,
};
