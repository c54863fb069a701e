// Key agreement.
"use strict";

const { UNSUPPORTED, go } = require("../../web/crypto/go.cjs");
const { checkType, coded, invalidArgValue, unsupported } = require("../errors.cjs");
const { CURVES, curveName, materialOf, wrongType } = require("./keys.cjs");
const { output, toBuffer, toBytes } = require("./values.cjs");

/** @param {string} name */
function kindOf(name) {
  checkType(name, "curve", "string");
  const curve = curveName(name);
  if (!Object.hasOwn(CURVES, curve)) throw unsupported(`the curve ${name}`);
  return { kind: "ec", curve };
}

/**
 * Imports a key, and throws another error if it is no key on its curve.
 * @param {() => AsymmetricKey} read
 * @param {() => Error} invalid
 */
function importing(read, invalid) {
  try {
    return read().handle;
  } catch (/** @type {any} */ error) {
    throw error?.code === UNSUPPORTED ? error : invalid();
  }
}

/**
 * Gives a public key in one of the forms of X9.62.
 * @param {GoCryptoHandle<"key">} key
 */
function pointOf(key, format = "uncompressed") {
  const point = go().exportPoint(key);
  const oddness = point[point.length - 1] & 1;
  if (format === "uncompressed") return point;
  if (format === "hybrid") return point.fill(6 + oddness, 0, 1);
  if (format === "compressed") return point.fill(2 + oddness, 0, 1).slice(0, (point.length + 1) / 2);
  throw coded(TypeError, "ERR_CRYPTO_ECDH_INVALID_FORMAT", `Invalid ECDH format: ${format}`);
}

/**
 * @param {KeyKind} kind
 * @param {Uint8Array} point
 */
function importPoint(kind, point) {
  const isHybrid = point[0] === 6 + (point[point.length - 1] & 1); // Go knows only the other two forms
  return importing(
    () => go().importPoint(kind, isHybrid ? point.slice().fill(4, 0, 1) : point),
    () => coded(Error, "ERR_CRYPTO_ECDH_INVALID_PUBLIC_KEY", "Public key is not valid for specified curve"),
  );
}

class ECDH {
  #kind;
  /** @type {GoCryptoHandle<"key"> | undefined} */
  #key;

  /** @param {string} curve */
  constructor(curve) {
    this.#kind = kindOf(curve);
  }

  /** @type {(key: unknown, curve: string, inputEncoding?: string, outputEncoding?: string, format?: string) => unknown} */
  static convertKey(key, curve, inputEncoding, outputEncoding, format) {
    return output(pointOf(importPoint(kindOf(curve), toBytes(key, "key", inputEncoding)), format), outputEncoding);
  }

  #pair() {
    if (!this.#key) throw coded(Error, "ERR_CRYPTO_OPERATION_FAILED", "There is no key yet: call generateKeys or setPrivateKey");
    return this.#key;
  }

  /** @type {(encoding?: string, format?: string) => unknown} */
  generateKeys(encoding, format) {
    this.#key = go().generateKey(this.#kind).handle;
    return this.getPublicKey(encoding, format);
  }

  /** @type {(encoding?: string, format?: string) => unknown} */
  getPublicKey(encoding, format) {
    return output(pointOf(this.#pair(), format), encoding);
  }

  /**
   * As in Node, it has no zeros at its start.
   * @param {string} [encoding]
   */
  getPrivateKey(encoding) {
    const scalar = go().exportScalar(this.#pair());
    return output(scalar.slice(scalar.findIndex((byte) => byte !== 0)), encoding);
  }

  /** @type {(key: unknown, encoding?: string) => this} */
  setPrivateKey(key, encoding) {
    const scalar = toBytes(key, "key", encoding);
    this.#key = importing(
      () => go().importScalar(this.#kind, scalar),
      () => coded(RangeError, "ERR_CRYPTO_INVALID_KEYTYPE", "Private key is not valid for specified curve"),
    );
    return this;
  }

  setPublicKey() {
    throw unsupported("ECDH's deprecated setPublicKey");
  }

  /** @type {(key: unknown, inputEncoding?: string, outputEncoding?: string) => unknown} */
  computeSecret(key, inputEncoding, outputEncoding) {
    return output(go().agree(this.#pair(), importPoint(this.#kind, toBytes(key, "key", inputEncoding))), outputEncoding);
  }
}

/** @param {{ privateKey: unknown, publicKey: unknown }} options */
function diffieHellman(options) {
  checkType(options, "options", "object");
  const [ours, theirs] = [materialOf(options.privateKey), materialOf(options.publicKey)];
  if (!ours) throw invalidArgValue("options.privateKey", options.privateKey);
  if (!theirs) throw invalidArgValue("options.publicKey", options.publicKey);
  if (ours.type !== "private") throw wrongType(ours.type, "private");
  if (theirs.type === "secret") throw wrongType(theirs.type, "private or public");
  if (ours.kind !== theirs.kind || (ours.kind !== "ec" && ours.kind !== "x25519")) {
    throw coded(Error, "ERR_CRYPTO_INCOMPATIBLE_KEY", `Incompatible key types for Diffie-Hellman: ${ours.kind} and ${theirs.kind}`);
  }
  if (ours.curve !== theirs.curve) throw coded(Error, "ERR_OSSL_MISMATCHING_DOMAIN_PARAMETERS", "The keys are on different curves");
  return toBuffer(go().agree(ours.handle, theirs.handle));
}

module.exports = { ECDH, createECDH: (/** @type {string} */ curve) => new ECDH(curve), diffieHellman };
