// The ciphers that there are, by OpenSSL's names.
"use strict";

/**
 * @typedef {object} CipherKind
 * @property {string} name
 * @property {string} cipher
 * @property {string} mode
 * @property {number} nid OpenSSL's number for it.
 * @property {number} keyLength
 * @property {number} ivLength The usual one, for GCM.
 * @property {number} blockSize
 */

/** @type {Map<string, CipherKind>} */
const kinds = new Map();

for (const [mode, blockSize, ivLength, nids] of /** @type {[string, number, number, number[]][]} */ ([
  ["cbc", 16, 16, [419, 423, 427]],
  ["cfb", 1, 16, [421, 425, 429]],
  ["ctr", 1, 16, [904, 905, 906]],
  ["ecb", 16, 0, [418, 422, 426]],
  ["gcm", 1, 12, [895, 898, 901]],
  ["ofb", 1, 16, [420, 424, 428]],
  ["wrap", 8, 8, [788, 789, 790]],
])) {
  for (const [i, bits] of [128, 192, 256].entries()) {
    const usual = mode === "wrap" ? `aes${bits}-wrap` : `aes-${bits}-${mode}`;
    const name = mode === "gcm" || mode === "wrap" ? `id-aes${bits}-${mode}` : usual;
    const kind = { name, cipher: "aes", mode, nid: nids[i], keyLength: bits / 8, ivLength, blockSize };
    kinds.set(usual, kind).set(name, kind);
    if (mode === "cbc") kinds.set(`aes${bits}`, kind);
  }
}

const tripleCBC = { name: "des-ede3-cbc", cipher: "des-ede3", mode: "cbc", nid: 44, keyLength: 24, ivLength: 8, blockSize: 8 };
const tripleECB = { ...tripleCBC, name: "des-ede3", mode: "ecb", nid: 33, ivLength: 0 };
const chacha = { name: "chacha20-poly1305", cipher: "chacha20", mode: "stream", nid: 1018, keyLength: 32, ivLength: 12, blockSize: 1 };
for (const kind of [tripleCBC, tripleECB, chacha]) kinds.set(kind.name, kind);
kinds.set("des3", tripleCBC).set("des-ede3-ecb", tripleECB);

/** The names of Node's other ciphers. */
const LACKING = /^(aes-?(128|192|256)-(cbc-hmac|ccm|cfb[18]|ocb|xts)|id-aes|id-smime|aria|camellia|chacha20$|des-ede|des3-|sm4)/;

/**
 * Gives undefined for a cipher that Node lacks too.
 * @param {string} name
 */
function findCipher(name) {
  const kind = kinds.get(name.toLowerCase());
  if (!kind && LACKING.test(name.toLowerCase())) throw require("../errors.cjs").unsupported(`the cipher ${name}`);
  return kind;
}

/**
 * @param {string | number} nameOrNid
 * @param {{ keyLength?: number, ivLength?: number }} [options]
 */
function getCipherInfo(nameOrNid, options) {
  const { checkType, unsupported } = require("../errors.cjs");
  if (typeof nameOrNid !== "number") checkType(nameOrNid, "nameOrNid", "string");
  const kind = typeof nameOrNid === "string" ? findCipher(nameOrNid) : [...kinds.values()].find(({ nid }) => nid === nameOrNid);
  if (!kind && typeof nameOrNid === "number") throw unsupported(`the cipher numbered ${nameOrNid}`);
  if (!kind) return undefined;
  const { mode, name, nid, blockSize, keyLength } = kind;
  const ivLength = options?.ivLength ?? kind.ivLength;
  if ((options?.keyLength ?? keyLength) !== keyLength || (mode !== "gcm" && ivLength !== kind.ivLength)) return undefined;
  return { mode, name, nid, ...(mode === "stream" ? {} : { blockSize }), ...(ivLength > 0 ? { ivLength } : {}), keyLength };
}

const getCiphers = () => [...kinds.keys()].map((name) => name.replace(/^(id-.*)gcm$/, "$1GCM")).sort();

module.exports = { findCipher, getCipherInfo, getCiphers };
