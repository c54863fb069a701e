// crypto.getRandomValues and crypto.randomUUID.
"use strict";

const { DOMException } = require("./exception.cjs");

const MAX_RANDOM = 65536;

const crypto = {
  /** @param {ArrayBufferView} array */
  getRandomValues(array) {
    if (!ArrayBuffer.isView(array) || !/^(Big)?(Int|Uint)/.test(Reflect.get(array, Symbol.toStringTag))) {
      throw new DOMException("The argument must be an integer typed array", "TypeMismatchError");
    }
    if (array.byteLength > MAX_RANDOM) {
      throw new DOMException(`At most ${MAX_RANDOM} random bytes can be had at once`, "QuotaExceededError");
    }
    const bytes = new Uint8Array(array.byteLength);
    natives.randomize(bytes.buffer);
    new Uint8Array(array.buffer, array.byteOffset, array.byteLength).set(bytes);
    return array;
  },

  randomUUID() {
    const bytes = new Uint8Array(16);
    natives.randomize(bytes.buffer);
    bytes[6] = (bytes[6] & 0x0f) | 0x40; // version 4
    bytes[8] = (bytes[8] & 0x3f) | 0x80; // the RFC's variant
    return bytes.toHex().replace(/^(.{8})(.{4})(.{4})(.{4})/, "$1-$2-$3-$4-");
  },

  subtle: Object.fromEntries(
    "decrypt deriveBits deriveKey digest encrypt exportKey generateKey importKey sign unwrapKey verify wrapKey"
      .split(" ")
      .map((name) => [name, () => Promise.reject(new Error(`the embedded runtime lacks crypto.subtle; ${natives.useNode()}`))]),
  ),
};

module.exports = { crypto };
