// AES-CBC, AES-CTR, AES-GCM and AES-KW.
"use strict";

const { randomBytes } = require("../crypto.cjs");
const { exception, failingAs } = require("./errors.cjs");
const { concat, go, secretKey } = require("./go.cjs");
const read = require("./params.cjs");

const BLOCK = 16;
const KEY_BITS = [128, 192, 256];
const TAG_BITS = [32, 64, 96, 104, 112, 120, 128];
const KEY_PARAMS = { length: read.unsigned(16) };

/** @param {string} message */
const refused = (message) => exception("OperationError", message);

/** @param {{ length: number }} params */
function keyLength({ length }) {
  if (!KEY_BITS.includes(length)) throw refused("An AES key must have 128, 192 or 256 bits");
  return length;
}

/** @param {{ name: string, length: number }} algorithm */
const jwkName = ({ name, length }) => name.replace("AES-", `A${length}`);

/** @type {(name: string, material: SecretKey) => MadeKey} */
const aesKey = (name, material) => ({ material, algorithm: { name, length: material.bytes.length * 8 } });

/** @type {Omit<SubtleAlgorithm, "usages">} What all the modes share. */
const keys = {
  params: { generateKey: KEY_PARAMS, keyLength: KEY_PARAMS },
  jwkName,
  keyLength,
  generateKey: (params) => aesKey(params.name, secretKey(randomBytes(keyLength(params) / 8))),

  importKey({ name }, format, data, request) {
    const formats = format === "raw" ? undefined : require("./formats.cjs");
    const made = aesKey(name, formats ? formats.secretOfJWK(name, format, data) : secretKey(data));
    if (!KEY_BITS.includes(made.algorithm.length)) throw exception("DataError", "An AES key must have 128, 192 or 256 bits");
    formats?.checkJWK(data, { kty: "oct", use: "enc", algs: [jwkName(made.algorithm)] }, request);
    return made;
  },
};

/**
 * Encrypts or decrypts a whole message.
 * @typedef {(params: any, options: Omit<GoCipherOptions, "mode">, data: Uint8Array) => Octets} Crypt
 */

/** @type {(crypt: Crypt, direction: "encrypt" | "decrypt") => SubtleAlgorithm["encrypt"]} */
const toward = (crypt, direction) => (params, key, data) =>
  crypt(params, { cipher: "aes", key: key.material.bytes, decrypt: direction === "decrypt" }, data);

/** @type {(members: Record<string, MemberReader>, crypt: Crypt) => SubtleAlgorithm} */
const mode = (members, crypt) => ({
  ...keys,
  params: { ...keys.params, encrypt: members, decrypt: members },
  usages: { secret: ["encrypt", "decrypt", "wrapKey", "unwrapKey"] },
  encrypt: toward(crypt, "encrypt"),
  decrypt: toward(crypt, "decrypt"),
});

/** @type {(options: GoCipherOptions, data: Uint8Array) => Octets} */
const whole = (options, data) =>
  failingAs("OperationError", () => {
    const cipher = go().newCipher(options);
    const [most, last] = [go().updateCipher(cipher, data), go().finishCipher(cipher)];
    return last.length > 0 ? concat([most, last]) : most;
  });

/** @type {Crypt} */
const cbc = ({ iv }, options, data) => whole({ ...options, mode: "cbc", iv }, data);

/** @type {Crypt} */
function ctr({ counter, length }, options, data) {
  if (length === 0 || length > 128) throw refused("The counter's length must be from 1 to 128 bits");
  if (data.length > BLOCK * 2 ** length) throw refused("The data is so long that the counter would repeat");
  return whole({ ...options, mode: "ctr", iv: counter, counterBits: length }, data);
}

/** @type {Crypt} */
function gcm({ iv, additionalData, tagLength = 128 }, options, data) {
  if (!TAG_BITS.includes(tagLength)) throw refused(`The tag can't have ${tagLength} bits`);
  const tagSize = tagLength / 8;
  const end = options.decrypt ? data.length - tagSize : data.length;
  if (end < 0) throw refused("The data is shorter than its tag");

  const cipher = failingAs("OperationError", () => go().newCipher({ ...options, mode: "gcm", iv }));
  if (additionalData) go().addData(cipher, additionalData);
  const text = go().updateCipher(cipher, data.subarray(0, end));
  const tag = go().tag(cipher).subarray(0, tagSize);
  if (!options.decrypt) return concat([text, tag]);
  if (!go().equal(tag, data.subarray(end))) throw refused("The data can't be decrypted: it is damaged, or the key or the IV is wrong");
  return text;
}

/** @type {Crypt} */
const wrap = (_params, options, data) => whole({ ...options, mode: "wrap", iv: new Uint8Array(8).fill(0xa6) }, data); // RFC 3394's

module.exports = {
  "AES-CBC": mode({ iv: read.bytes }, cbc),
  "AES-CTR": mode({ counter: read.bytes, length: read.unsigned(8) }, ctr),
  "AES-GCM": mode({ iv: read.bytes, "tagLength?": read.unsigned(8), "additionalData?": read.bytes }, gcm),
  /** @type {SubtleAlgorithm} */
  "AES-KW": { ...keys, usages: { secret: ["wrapKey", "unwrapKey"] }, wrapKey: toward(wrap, "encrypt"), unwrapKey: toward(wrap, "decrypt") },
};
