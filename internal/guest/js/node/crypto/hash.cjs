// Hashes and HMACs.
"use strict";

const { go, view } = require("../../web/crypto/go.cjs");
const { checkInteger, checkType, coded, invalidArgType, invalidArgValue } = require("../errors.cjs");
const { LatentStream, step } = require("./latent.cjs");
const { MAX_INT32, isUTF8, output, toBuffer, toBytes, toData } = require("./values.cjs");

const HASHES =
  "RSA-MD5 RSA-RIPEMD160 RSA-SHA1 RSA-SHA224 RSA-SHA256 RSA-SHA3-224 RSA-SHA3-256 RSA-SHA3-384 RSA-SHA3-512 RSA-SHA384 RSA-SHA512" +
  " RSA-SHA512/224 RSA-SHA512/256 md5 ripemd ripemd160 rmd160 sha1 sha224 sha256 sha3-224 sha3-256 sha3-384 sha3-512 sha384 sha512" +
  " sha512-224 sha512-256 shake128 shake256";

/** Asks Go for a digest of the usual length. */
const USUAL = -1;

/** @typedef {GoCryptoHandle<"hash">} State */

/**
 * @param {State} state
 * @param {unknown} data
 * @param {unknown} [encoding]
 */
function feed(state, data, encoding) {
  if (typeof data === "string" && isUTF8(encoding)) go().writeText(state, data.toWellFormed());
  else go().write(state, ArrayBuffer.isView(data) ? data : toData(data, encoding));
}

/** @param {any} algorithm */
function newState(algorithm) {
  checkType(algorithm, "algorithm", "string");
  try {
    return go().newHash(algorithm);
  } catch (/** @type {any} */ error) {
    throw error?.code === "ERR_CRYPTO_INVALID_DIGEST" ? new Error(`Digest method not supported: ${algorithm}`) : error;
  }
}

const finalized = () => coded(Error, "ERR_CRYPTO_HASH_FINALIZED", "Digest already called");

class Hash extends LatentStream {
  /** @type {string} */
  #algorithm;
  /** @type {State | undefined} Undefined once it has given its digest. */
  #state;
  #length = USUAL;

  /**
   * @param {string | Hash} algorithm A hash is copied.
   * @param {{ outputLength?: number }} [options]
   */
  constructor(algorithm, options) {
    super(options);
    const isCopy = typeof algorithm === "object" && algorithm !== null && #state in algorithm;
    this.#state = isCopy ? go().cloneHash(algorithm.#live()) : newState(algorithm);
    this.#algorithm = isCopy ? algorithm.#algorithm : algorithm;
    if (options?.outputLength === undefined) return;
    this.#length = checkInteger(options.outputLength, "options.outputLength", 0, MAX_INT32);
    if (!/^shake/i.test(this.#algorithm) && this.#length !== go().hashSize(this.#algorithm)) {
      throw coded(Error, "ERR_OSSL_EVP_NOT_XOF_OR_INVALID_LENGTH", `${this.#algorithm} has no other outputLength than its own`);
    }
  }

  #live() {
    if (!this.#state) throw finalized();
    return this.#state;
  }

  /** @type {(data: unknown, encoding?: unknown) => this} */
  update(data, encoding) {
    feed(this.#live(), data, encoding);
    return this;
  }

  /** @param {unknown} [encoding] */
  digest(encoding) {
    const bytes = go().sum(this.#live(), this.#length);
    this.#state = undefined;
    return output(bytes, encoding);
  }

  /** @param {{ outputLength?: number }} [options] */
  copy(options) {
    return new Hash(this, options);
  }

  /** @type {(chunk: unknown, encoding: unknown, done: () => void) => void} */
  _transform(chunk, encoding, done) {
    step(done, () => void this.update(chunk, encoding));
  }

  /** @param {() => void} done */
  _flush(done) {
    // Scripts call digest after the stream has ended, and sometimes before.
    step(done, () => this.#state && toBuffer(go().sum(this.#state, this.#length)));
  }
}

class Hmac extends LatentStream {
  /** @type {State | undefined} Undefined once it has given its digest. */
  #state;

  /**
   * @param {string} algorithm
   * @param {unknown} key
   * @param {{ encoding?: string }} [options]
   */
  constructor(algorithm, key, options) {
    super(options);
    checkType(algorithm, "hmac", "string");
    const isPlain = typeof key === "string" || view(key);
    this.#state = go().newHMAC(algorithm, isPlain ? toBytes(key, "key", options?.encoding) : require("./keys.cjs").secretBytes(key));
  }

  /** @type {(data: unknown, encoding?: unknown) => this} */
  update(data, encoding) {
    if (!this.#state) throw finalized();
    feed(this.#state, data, encoding);
    return this;
  }

  /**
   * As in Node, a second call gives no bytes.
   * @param {unknown} [encoding]
   */
  digest(encoding) {
    const bytes = this.#state ? go().sum(this.#state, USUAL) : new Uint8Array(0);
    this.#state = undefined;
    return output(bytes, encoding);
  }

  /** @type {(chunk: unknown, encoding: unknown, done: () => void) => void} */
  _transform(chunk, encoding, done) {
    step(done, () => void this.update(chunk, encoding));
  }

  /** @param {() => void} done */
  _flush(done) {
    step(done, () => this.#state && toBuffer(go().sum(this.#state, USUAL)));
  }
}

/** @type {(algorithm: string, data: unknown, encoding?: string) => unknown} */
function hash(algorithm, data, encoding = "hex") {
  checkType(encoding, "outputEncoding", "string");
  const state = newState(algorithm);
  feed(state, data);
  const result = output(go().sum(state, USUAL), encoding);
  if (typeof result !== "string" && encoding.toLowerCase() !== "buffer") throw invalidArgValue("outputEncoding", encoding);
  return result;
}

/** @type {(a: unknown, b: unknown) => boolean} */
function timingSafeEqual(a, b) {
  const [first, second] = [view(a), view(b)];
  if (!first || !second) {
    throw invalidArgType(first ? "buf2" : "buf1", "an instance of ArrayBuffer, Buffer, TypedArray, or DataView", first ? b : a);
  }
  if (first.length !== second.length) {
    throw coded(RangeError, "ERR_CRYPTO_TIMING_SAFE_EQUAL_LENGTH", "Input buffers must have the same byte length");
  }
  return go().equal(first, second);
}

module.exports = {
  Hash,
  Hmac,
  /** @type {(...args: ConstructorParameters<typeof Hash>) => Hash} */
  createHash: (algorithm, options) => new Hash(algorithm, options),
  /** @type {(...args: ConstructorParameters<typeof Hmac>) => Hmac} */
  createHmac: (algorithm, key, options) => new Hmac(algorithm, key, options),
  feed,
  getHashes: () => HASHES.split(" "),
  hash,
  timingSafeEqual,
};
