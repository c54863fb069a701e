// The global crypto. Many scripts want only a random value, so the rest is in crypto/ until it is read.
"use strict";

const MAX_RANDOM = 65536;

/** @type {(message: string, name: string) => Error} */
const exception = (message, name) => new (require("./exception.cjs").DOMException)(message, name);

class Crypto {
  constructor() {
    throw Object.assign(new TypeError("Illegal constructor"), { code: "ERR_ILLEGAL_CONSTRUCTOR" });
  }

  get subtle() {
    return require("./crypto/subtle.cjs").subtle;
  }

  /** @param {ArrayBufferView} array */
  getRandomValues(array) {
    if (!ArrayBuffer.isView(array) || !/^(Big)?(Int|Uint)/.test(Reflect.get(array, Symbol.toStringTag))) {
      throw exception("The argument must be an integer typed array", "TypeMismatchError");
    }
    if (array.byteLength > MAX_RANDOM) throw exception(`At most ${MAX_RANDOM} random bytes can be had at once`, "QuotaExceededError");
    new Uint8Array(array.buffer, array.byteOffset, array.byteLength).set(randomBytes(array.byteLength));
    return array;
  }

  randomUUID() {
    const bytes = randomBytes(16);
    bytes[6] = (bytes[6] & 0x0f) | 0x40; // version 4
    bytes[8] = (bytes[8] & 0x3f) | 0x80; // the RFC's variant
    return bytes.toHex().replace(/^(.{8})(.{4})(.{4})(.{4})/, "$1-$2-$3-$4-");
  }
}
Object.defineProperty(Crypto.prototype, Symbol.toStringTag, { value: "Crypto", configurable: true });

/** @param {number} length */
function randomBytes(length) {
  const bytes = new Uint8Array(length);
  natives.randomize(bytes.buffer);
  return bytes;
}

module.exports = {
  Crypto,
  /** @type {Crypto} */
  crypto: Object.create(Crypto.prototype),
  randomBytes,
  get CryptoKey() {
    return require("./crypto/key.cjs").CryptoKey;
  },
  get SubtleCrypto() {
    return require("./crypto/subtle.cjs").SubtleCrypto;
  },
};
