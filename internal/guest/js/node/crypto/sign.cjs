// Signatures.
"use strict";

const { go, view } = require("../../web/crypto/go.cjs");
const { checkType, coded, invalidArgType, invalidArgValue, unsupported } = require("../errors.cjs");
const constants = require("./constants.cjs");
const { feed } = require("./hash.cjs");
const { asymmetricKey } = require("./keys.cjs");
const { LatentStream, step } = require("./latent.cjs");
const { output, toBuffer, toBytes, withOptionalCallback } = require("./values.cjs");

/**
 * Reads the options that come with a key.
 * @param {any} options
 * @param {AsymmetricKey} key
 * @param {string} hash
 * @returns {SignatureScheme}
 */
function schemeOf(options, key, hash) {
  const { padding = constants.RSA_PKCS1_PADDING, saltLength = constants.RSA_PSS_SALTLEN_AUTO, dsaEncoding = "der" } = options;
  if (padding >> 0 !== padding) throw invalidArgValue("options.padding", padding);
  if (saltLength >> 0 !== saltLength) throw invalidArgValue("options.saltLength", saltLength);
  if (dsaEncoding !== "der" && dsaEncoding !== "ieee-p1363") throw invalidArgValue("options.dsaEncoding", dsaEncoding);
  const pss = padding === constants.RSA_PKCS1_PSS_PADDING;
  if (key.kind === "rsa" && !pss && padding !== constants.RSA_PKCS1_PADDING) throw unsupported(`signatures with the padding ${padding}`);
  return { hash, pss, saltLength, p1363: dsaEncoding === "ieee-p1363" };
}

/** @param {unknown} key */
function signingKey(key) {
  if (!key) throw coded(Error, "ERR_CRYPTO_SIGN_KEY_REQUIRED", "No key provided to sign");
  return asymmetricKey(key, "private");
}

/** @type {(stream: SignatureStream, key: AsymmetricKey) => { hash: string, digest: Octets }} */
let finish;

/** Node's are only writable. These are Transforms that never give a chunk. */
class SignatureStream extends LatentStream {
  #hash;
  /** @type {GoCryptoHandle<"hash"> | undefined} Undefined once it has signed or verified. */
  #state;

  static {
    finish = (stream, key) => {
      const digest = go().sum(stream.#live(), -1);
      stream.#state = undefined;
      if (key.kind === "ed25519") {
        throw coded(Error, "ERR_CRYPTO_UNSUPPORTED_OPERATION", "Ed25519 takes whole messages: use crypto.sign and crypto.verify");
      }
      return { hash: stream.#hash, digest };
    };
  }

  /**
   * @param {string} algorithm
   * @param {object} [options]
   */
  constructor(algorithm, options) {
    super({ ...options, readable: false });
    checkType(algorithm, "algorithm", "string");
    this.#hash = algorithm.replace(/^(ecdsa-with-sha1|dss1)$/i, "sha1");
    this.#state = go().newHash(this.#hash);
  }

  #live() {
    if (!this.#state) throw coded(Error, "ERR_CRYPTO_INVALID_STATE", "Not initialised");
    return this.#state;
  }

  /** @type {(data: unknown, encoding?: unknown) => this} */
  update(data, encoding) {
    feed(this.#live(), data, encoding);
    return this;
  }

  /** @type {(chunk: unknown, encoding: unknown, done: () => void) => void} */
  _write(chunk, encoding, done) {
    step(done, () => void this.update(chunk, encoding));
  }
}

class Sign extends SignatureStream {
  /** @type {(privateKey: unknown, encoding?: unknown) => unknown} */
  sign(privateKey, encoding) {
    const key = signingKey(privateKey);
    const { hash, digest } = finish(this, key);
    return output(go().sign(key.handle, schemeOf(privateKey, key, hash), digest), encoding);
  }
}

class Verify extends SignatureStream {
  /** @type {(publicKey: unknown, signature: unknown, encoding?: unknown) => boolean} */
  verify(publicKey, signature, encoding) {
    const [key, claimed] = [asymmetricKey(publicKey, "public"), toBytes(signature, "signature", encoding)];
    const { hash, digest } = finish(this, key);
    return go().verify(key.handle, schemeOf(publicKey, key, hash), digest, claimed);
  }
}

/**
 * Gives what Go is to sign or to verify, for a whole message.
 * @param {any} algorithm
 * @param {AsymmetricKey} key
 * @param {Uint8Array} message
 */
function prepare(algorithm, key, message) {
  const hash = algorithm ?? "sha256";
  checkType(hash, "algorithm", "string");
  if (key.kind !== "ed25519") return { hash, input: go().digest(hash, message) };
  if (hash === algorithm) throw coded(Error, "ERR_OSSL_INVALID_DIGEST", "invalid digest: for Ed25519 the algorithm must be null");
  return { hash, input: message };
}

/** @type {(algorithm: unknown, data: unknown, privateKey: unknown) => unknown} */
function signNow(algorithm, data, privateKey) {
  const [message, key] = [toBytes(data, "data"), signingKey(privateKey)];
  const { hash, input } = prepare(algorithm, key, message);
  return toBuffer(go().sign(key.handle, schemeOf(privateKey, key, hash), input));
}

/** @type {(algorithm: unknown, data: unknown, publicKey: unknown, signature: unknown) => boolean} */
function verifyNow(algorithm, data, publicKey, signature) {
  const [message, claimed] = [toBytes(data, "data"), view(signature)];
  if (!claimed) throw invalidArgType("signature", "an instance of Buffer, TypedArray, or DataView", signature);
  const key = asymmetricKey(publicKey, "public");
  const { hash, input } = prepare(algorithm, key, message);
  return go().verify(key.handle, schemeOf(publicKey, key, hash), input, claimed);
}

module.exports = {
  Sign,
  Verify,
  /** @type {(algorithm: string, options?: object) => Sign} */
  createSign: (algorithm, options) => new Sign(algorithm, options),
  /** @type {(algorithm: string, options?: object) => Verify} */
  createVerify: (algorithm, options) => new Verify(algorithm, options),
  sign: withOptionalCallback(signNow),
  verify: withOptionalCallback(verifyNow),
};
