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
const crypto = {
  constants: {
    RSA_PKCS1_PADDING: 1,
    RSA_NO_PADDING: 3,
    RSA_PKCS1_OAEP_PADDING: 4,
    RSA_X931_PADDING: 5,
    RSA_PKCS1_PSS_PADDING: 6,
    RSA_PSS_SALTLEN_DIGEST: -1,
    RSA_PSS_SALTLEN_MAX_SIGN: -2,
    RSA_PSS_SALTLEN_AUTO: -2,
    POINT_CONVERSION_COMPRESSED: 2,
    POINT_CONVERSION_UNCOMPRESSED: 4,
    POINT_CONVERSION_HYBRID: 6,
  },
  getFips: () => 0,
};

for (const [file, part] of /** @type {[string, { functions?: string, values?: string }][]} */ (Object.entries(PARTS))) {
  const load = () => require(`./crypto/${file}.cjs`);
  deferCalls(crypto, part.functions?.split(" ") ?? [], load);
  deferValues(crypto, part.values?.split(" ") ?? [], load);
}
deferValues(crypto, ["webcrypto"], () => ({ webcrypto: require("../web/crypto.cjs").crypto }));
deferValues(crypto, ["subtle"], () => require("../web/crypto/subtle.cjs"));

// What TypeScript and Babel make of "import * as crypto" copies only what is enumerable.
for (const name of Object.getOwnPropertyNames(crypto)) Object.defineProperty(crypto, name, { enumerable: true });

for (const name of LACKING.split(" ")) {
  crypto[name] = function () {
    throw require("./errors.cjs").unsupported(`crypto.${name}`);
  };
}

module.exports = crypto;
