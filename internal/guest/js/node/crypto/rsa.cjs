// Encryption with RSA.
"use strict";

const { go } = require("../../web/crypto/go.cjs");
const { checkType, coded, unsupported } = require("../errors.cjs");
const { RSA_PKCS1_OAEP_PADDING: OAEP, RSA_PKCS1_PADDING: PKCS1 } = require("./constants.cjs");
const { asymmetricKey } = require("./keys.cjs");
const { toBuffer, toBytes } = require("./values.cjs");

/**
 * Reads the options that come with a key.
 * @param {any} options
 * @param {number[]} paddings Those that the operation takes. The first is its default.
 */
function paddingOf(options, paddings) {
  const { oaepHash = "sha1", oaepLabel, encoding } = options;
  const padding = options.padding || paddings[0];
  if (!paddings.includes(padding)) throw unsupported(`the padding ${padding} for this use of RSA`);
  checkType(oaepHash, "key.oaepHash", "string");
  if (padding !== OAEP) return {};
  go().hashSize(oaepHash); // to Go, an empty name would mean the other padding
  return { hash: oaepHash, label: oaepLabel === undefined ? undefined : toBytes(oaepLabel, "key.oaepLabel", encoding) };
}

/** @type {Record<string, (key: any, data: unknown) => unknown>} */
const operations = {
  publicEncrypt(key, data) {
    const { handle } = asymmetricKey(key, "public");
    return toBuffer(go().encryptRSA(handle, paddingOf(key, [OAEP, PKCS1]), toBytes(data, "buffer", key.encoding)));
  },

  privateDecrypt(key, data) {
    const { handle } = asymmetricKey(key, "private");
    if (key.padding === PKCS1) {
      throw coded(TypeError, "ERR_INVALID_ARG_VALUE", "RSA_PKCS1_PADDING is unsafe for decryption: use RSA_PKCS1_OAEP_PADDING");
    }
    return toBuffer(go().decryptRSA(handle, paddingOf(key, [OAEP]), toBytes(data, "buffer", key.encoding)));
  },

  privateEncrypt(key, data) {
    const { handle } = asymmetricKey(key, "private");
    paddingOf(key, [PKCS1]);
    return toBuffer(go().signRawRSA(handle, toBytes(data, "buffer", key.encoding)));
  },

  publicDecrypt(key, data) {
    const { handle } = asymmetricKey(key, "public");
    paddingOf(key, [PKCS1]);
    return toBuffer(go().recoverRawRSA(handle, toBytes(data, "buffer", key.encoding)));
  },
};

module.exports = operations;
