// Node's crypto module. Each part is in crypto/ until it is used.
"use strict";

const { deferCalls, deferValues } = require("./lazy.cjs");

// The values are those that can have no stand-in: classes, and a function that util.promisify reads a property of.
const PARTS = {
  certificate: { values: "X509Certificate" },
  cipher: { functions: "createCipheriv createDecipheriv", values: "Cipheriv Decipheriv" },
  ciphers: { functions: "getCipherInfo getCiphers" },
  derive: { functions: "hkdf hkdfSync pbkdf2 pbkdf2Sync scrypt scryptSync" },
  ecdh: { functions: "createECDH diffieHellman", values: "ECDH" },
  generate: { functions: "generateKey generateKeyPairSync generateKeySync getCurves", values: "generateKeyPair" },
  hash: { functions: "createHash createHmac getHashes hash timingSafeEqual", values: "Hash Hmac" },
  keys: { functions: "createPrivateKey createPublicKey createSecretKey", values: "KeyObject" },
  random: { functions: "getRandomValues pseudoRandomBytes randomBytes randomFill randomFillSync randomInt randomUUID" },
  rsa: { functions: "privateDecrypt privateEncrypt publicDecrypt publicEncrypt" },
  sign: { functions: "createSign createVerify sign verify", values: "Sign Verify" },
};

const LACKING =
  "Certificate DiffieHellman DiffieHellmanGroup checkPrime checkPrimeSync createCipher createDecipher createDiffieHellman" +
  " createDiffieHellmanGroup generatePrime generatePrimeSync getDiffieHellman secureHeapUsed setEngine setFips";

/** @type {Record<string, any>} */
const crypto = { getFips: () => 0 };

for (const [file, part] of /** @type {[string, { functions?: string, values?: string }][]} */ (Object.entries(PARTS))) {
  const load = () => require(`./crypto/${file}.cjs`);
  deferCalls(crypto, part.functions?.split(" ") ?? [], load);
  deferValues(crypto, part.values?.split(" ") ?? [], load);
}
deferValues(crypto, ["webcrypto"], () => ({ webcrypto: require("../web/crypto.cjs").crypto }));
deferValues(crypto, ["subtle"], () => ({ subtle: require("../web/crypto/subtle.cjs").subtle }));
deferValues(crypto, ["constants"], () => ({ constants: require("./crypto/constants.cjs") }));

// What TypeScript and Babel make of "import * as crypto" copies only what is enumerable.
for (const name of Object.getOwnPropertyNames(crypto)) Object.defineProperty(crypto, name, { enumerable: true });

for (const name of LACKING.split(" ")) {
  crypto[name] = function () {
    throw require("./errors.cjs").unsupported(`crypto.${name}`);
  };
}

module.exports = crypto;
