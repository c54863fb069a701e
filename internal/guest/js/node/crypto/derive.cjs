// Key derivation: PBKDF2, scrypt and HKDF.
"use strict";

const { go, view } = require("../../web/crypto/go.cjs");
const { checkInteger, checkType, coded, outOfRange } = require("../errors.cjs");
const { MAX_INT32, toBuffer, toBytes, withCallback } = require("./values.cjs");

const MAX_UINT32 = 2 ** 32 - 1;
const MAX_INFO = 1024;

/** @param {unknown} length */
const keyLength = (length) => checkInteger(length, "keylen", 0, MAX_INT32);

/** @type {(password: unknown, salt: unknown, iterations: unknown, length: unknown, digest: string) => unknown} */
function pbkdf2Sync(password, salt, iterations, length, digest) {
  checkType(digest, "digest", "string");
  const [secret, saltBytes] = [toBytes(password, "password"), toBytes(salt, "salt")];
  return toBuffer(go().pbkdf2(digest, secret, saltBytes, checkInteger(iterations, "iterations", 1, MAX_INT32), keyLength(length)));
}

/**
 * Reads an option of scrypt that has two names. Zero stands for the default.
 * @param {Record<string, unknown>} options
 * @param {string} short
 * @param {string} long
 */
function either(options, short, long) {
  if (options[short] !== undefined && options[long] !== undefined) {
    throw coded(Error, "ERR_CRYPTO_SCRYPT_INVALID_PARAMETER", `Invalid scrypt parameter: give ${short} or ${long}, not both`);
  }
  const name = options[short] === undefined ? long : short;
  return options[name] === undefined ? 0 : checkInteger(options[name], name, 0, MAX_UINT32);
}

/** @type {(password: unknown, salt: unknown, length: unknown, options?: Record<string, unknown>) => unknown} */
function scryptSync(password, salt, length, options) {
  const [secret, saltBytes, size] = [toBytes(password, "password"), toBytes(salt, "salt"), keyLength(length)];
  options ??= {};
  const cost = {
    N: either(options, "N", "cost") || 16384,
    r: either(options, "r", "blockSize") || 8,
    p: either(options, "p", "parallelization") || 1,
    maxmem: checkInteger(options.maxmem ?? 0, "maxmem", 0) || 32 * 2 ** 20,
  };
  return toBuffer(go().scrypt(secret, saltBytes, cost, size));
}

/** @type {(digest: string, key: unknown, salt: unknown, info: unknown, length: unknown) => ArrayBuffer} */
function hkdfSync(digest, key, salt, info, length) {
  checkType(digest, "digest", "string");
  const secret = typeof key === "string" || view(key) ? toBytes(key, "ikm") : require("./keys.cjs").secretBytes(key);
  const [saltBytes, infoBytes] = [toBytes(salt, "salt"), toBytes(info, "info")];
  if (infoBytes.length > MAX_INFO) throw outOfRange("info", `at most ${MAX_INFO} bytes long`, infoBytes.length);
  return go().hkdf(digest, secret, saltBytes, infoBytes, keyLength(length)).buffer;
}

module.exports = {
  hkdf: withCallback(hkdfSync),
  hkdfSync,
  pbkdf2: withCallback(pbkdf2Sync),
  pbkdf2Sync,
  scrypt: withCallback(scryptSync),
  scryptSync,
};
