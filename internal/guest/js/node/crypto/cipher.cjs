// Cipheriv and Decipheriv.
"use strict";

const { go, view } = require("../../web/crypto/go.cjs");
const { checkType, coded, invalidArgValue, unknownEncoding } = require("../errors.cjs");
const { findCipher } = require("./ciphers.cjs");
const { LatentStream, step } = require("./latent.cjs");
const { toBuffer, toBytes, toData } = require("./values.cjs");

const FULL_TAG = 16;
const GCM_TAG_LENGTHS = [4, 8, 12, 13, 14, 15, 16];
const MAX_GCM_IV = 128;

/** @typedef {{ authTagLength?: number, encoding?: string }} Options */

/** @param {string} operation */
const invalidState = (operation) => coded(Error, "ERR_CRYPTO_INVALID_STATE", `Invalid state for operation ${operation}`);

/** @param {number} length */
const invalidTag = (length) => coded(TypeError, "ERR_CRYPTO_INVALID_AUTH_TAG", `Invalid authentication tag length: ${length}`);

/** The state of one message, in either direction. */
class Message {
  #kind;
  #decrypt;
  /** @type {GoCryptoHandle<"cipher"> | undefined} Undefined once it is finished. */
  #cipher;
  /** @type {number | undefined} */
  #tagLength;
  /** @type {Uint8Array | undefined} The tag that was made, or the one to expect. */
  #tag;
  /** @type {{ name: string, decoder: any } | undefined} */
  #text;

  /**
   * @param {"encrypt" | "decrypt"} direction
   * @param {string} name
   * @param {unknown} key
   * @param {unknown} iv
   * @param {Options} [options]
   */
  constructor(direction, name, key, iv, options) {
    checkType(name, "cipher", "string");
    const secret = typeof key === "string" || view(key) ? toBytes(key, "key", options?.encoding) : require("./keys.cjs").secretBytes(key);
    const nonce = iv === null ? new Uint8Array(0) : toBytes(iv, "iv");
    const kind = findCipher(name);
    if (!kind) throw coded(Error, "ERR_CRYPTO_UNKNOWN_CIPHER", `Unknown cipher: ${name}`);
    if (kind.mode === "gcm" ? nonce.length === 0 || nonce.length > MAX_GCM_IV : nonce.length !== kind.ivLength) {
      throw coded(TypeError, "ERR_CRYPTO_INVALID_IV", "Invalid initialization vector");
    }
    this.#kind = kind;
    this.#decrypt = direction === "decrypt";
    this.#chooseTagLength(options?.authTagLength ?? undefined);
    if (secret.length !== kind.keyLength) throw coded(RangeError, "ERR_CRYPTO_INVALID_KEYLEN", "Invalid key length");
    this.#cipher = go().newCipher({ ...kind, key: secret, iv: nonce, decrypt: this.#decrypt, counterBits: 128 });
  }

  get #isAuthenticated() {
    return this.#kind.mode === "gcm" || this.#kind.cipher === "chacha20";
  }

  /** @param {number | undefined} length */
  #chooseTagLength(length) {
    if (length !== undefined && length >>> 0 !== length) throw invalidArgValue("options.authTagLength", length);
    // Only GCM takes its length from the tag that it is given.
    this.#tagLength = length ?? (this.#kind.mode === "gcm" ? undefined : FULL_TAG);
    if (length === undefined || !this.#isAuthenticated) return;
    if (this.#kind.mode === "gcm" ? !GCM_TAG_LENGTHS.includes(length) : length < 1 || length > FULL_TAG) throw invalidTag(length);
  }

  /** @type {(data: unknown, inputEncoding?: unknown, outputEncoding?: unknown) => any} */
  update(data, inputEncoding, outputEncoding) {
    const bytes = toData(data, inputEncoding);
    if (!this.#cipher) throw new Error("Trying to add data in unsupported state");
    const out = toBuffer(go().updateCipher(this.#cipher, bytes));
    return this.#decoderFor(outputEncoding)?.write(out) ?? out;
  }

  /** @param {unknown} [encoding] */
  final(encoding) {
    const cipher = this.#cipher;
    if (!cipher) throw invalidState("final");
    this.#cipher = undefined;
    const out = toBuffer(go().finishCipher(cipher));
    if (this.#isAuthenticated) this.#authenticate(go().tag(cipher));
    return this.#decoderFor(encoding)?.end(out) ?? out;
  }

  /** @param {Uint8Array} tag */
  #authenticate(tag) {
    if (!this.#decrypt) {
      this.#tag = tag.subarray(0, this.#tagLength);
    } else if (!this.#tag || !go().equal(this.#tag, tag.subarray(0, this.#tag.length))) {
      throw new Error("Unsupported state or unable to authenticate data");
    }
  }

  /**
   * A character, or a group of base64, may lie across two calls, so they share a decoder.
   * @param {unknown} encoding
   */
  #decoderFor(encoding) {
    if (!encoding || encoding === "buffer") return undefined;
    const codec = require("../buffer/encodings.cjs").findCodec(encoding);
    if (!codec) throw unknownEncoding(encoding);
    this.#text ??= { name: codec.name, decoder: new (require("../string_decoder.cjs").StringDecoder)(codec.name) };
    if (this.#text.name !== codec.name) throw invalidArgValue("outputEncoding", encoding, `cannot be changed from '${this.#text.name}'`);
    return this.#text.decoder;
  }

  /** @param {boolean} padded */
  setPadding(padded) {
    if (!this.#cipher) throw invalidState("setAutoPadding");
    if (this.#kind.mode === "cbc" || this.#kind.mode === "ecb") go().setPadding(this.#cipher, padded);
  }

  /** @param {Uint8Array} data */
  addData(data) {
    if (!this.#cipher || !this.#isAuthenticated) throw invalidState("setAAD");
    go().addData(this.#cipher, data);
  }

  getTag() {
    if (!this.#tag) throw invalidState("getAuthTag");
    return toBuffer(this.#tag.slice());
  }

  /** @param {Uint8Array} tag */
  setTag(tag) {
    if (!this.#cipher || !this.#isAuthenticated || this.#tag) throw invalidState("setAuthTag");
    if (this.#tagLength === undefined ? !GCM_TAG_LENGTHS.includes(tag.length) : tag.length !== this.#tagLength) throw invalidTag(tag.length);
    this.#tag = tag.slice();
  }
}

/** @type {(cipher: CipherBase) => Message} */
let messageOf;

class CipherBase extends LatentStream {
  #message;

  static {
    messageOf = (cipher) => cipher.#message;
  }

  /**
   * @param {Message} message
   * @param {Options} [options]
   */
  constructor(message, options) {
    super(options);
    this.#message = message;
  }

  /** @type {(data: unknown, inputEncoding?: unknown, outputEncoding?: unknown) => unknown} */
  update(data, inputEncoding, outputEncoding) {
    return this.#message.update(data, inputEncoding, outputEncoding);
  }

  /** @param {unknown} [encoding] */
  final(encoding) {
    return this.#message.final(encoding);
  }

  /** @param {unknown} [padded] Left out, it is false: Node's code says so, although its manual doesn't. */
  setAutoPadding(padded) {
    this.#message.setPadding(Boolean(padded));
    return this;
  }

  /** @type {(data: unknown, options?: Options) => this} */
  setAAD(data, options) {
    this.#message.addData(toBytes(data, "aadbuf", options?.encoding));
    return this;
  }

  /** @type {(chunk: unknown, encoding: unknown, done: () => void) => void} */
  _transform(chunk, encoding, done) {
    step(done, () => this.#message.update(chunk, encoding));
  }

  /** @param {() => void} done */
  _flush(done) {
    step(done, () => this.#message.final());
  }
}

/** @typedef {[name: string, key: unknown, iv: unknown, options?: Options]} Arguments */

class Cipheriv extends CipherBase {
  /** @param {Arguments} args */
  constructor(...args) {
    super(new Message("encrypt", ...args), args[3]);
  }

  getAuthTag() {
    return messageOf(this).getTag();
  }
}

class Decipheriv extends CipherBase {
  /** @param {Arguments} args */
  constructor(...args) {
    super(new Message("decrypt", ...args), args[3]);
  }

  /** @type {(tag: unknown, encoding?: unknown) => this} */
  setAuthTag(tag, encoding) {
    messageOf(this).setTag(toBytes(tag, "buffer", encoding));
    return this;
  }
}

module.exports = {
  Cipheriv,
  Decipheriv,
  createCipheriv: (/** @type {Arguments} */ ...args) => new Cipheriv(...args),
  createDecipheriv: (/** @type {Arguments} */ ...args) => new Decipheriv(...args),
};
