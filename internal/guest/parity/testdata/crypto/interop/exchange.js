// Makes what has randomness in it, when there is no context, and checks what the other runtime made, when there is.
import crypto, { constants, subtle } from "node:crypto";

const message = Buffer.from("a message, é");
const passphrase = "sésame";
const isMessage = (bytes) => message.equals(new Uint8Array(bytes));
const toText = (bytes) => Buffer.from(bytes).toString("base64");
const toBytes = (text) => Buffer.from(text, "base64");
const once = (make, made) => () => (made ??= make());
const rsa = once(() => crypto.generateKeyPairSync("rsa", { modulusLength: 1536 }));
const pem = (key) => key.export({ format: "pem", type: key.type === "public" ? "spki" : "pkcs8" });

/** Each case has a function that makes something, and one that says whether that is right. */
const cases = {};

const SIGNERS = [
  ["rsa", rsa, "sha256", {}],
  ["pss", rsa, "sha384", { padding: constants.RSA_PKCS1_PSS_PADDING }],
  ["pss salted", rsa, "sha256", { padding: constants.RSA_PKCS1_PSS_PADDING, saltLength: constants.RSA_PSS_SALTLEN_DIGEST }],
  ["ed25519", () => crypto.generateKeyPairSync("ed25519"), null, {}],
];
for (const namedCurve of ["secp224r1", "prime256v1", "secp384r1", "secp521r1"]) {
  for (const dsaEncoding of ["der", "ieee-p1363"]) {
    SIGNERS.push([`${namedCurve} ${dsaEncoding}`, () => crypto.generateKeyPairSync("ec", { namedCurve }), "sha512", { dsaEncoding }]);
  }
}
for (const [name, generate, hash, options] of SIGNERS) {
  cases[`sign ${name}`] = [
    ({ publicKey, privateKey } = generate()) => [pem(publicKey), toText(crypto.sign(hash, message, { key: privateKey, ...options }))],
    ([key, signature]) => {
      const verify = (data) => crypto.verify(hash, data, { key, ...options }, toBytes(signature));
      return verify(message) && !verify(message.subarray(1));
    },
  ];
}

for (const options of [{}, { oaepHash: "sha256", oaepLabel: message }]) {
  cases[`OAEP ${options.oaepHash}`] = [
    () => [pem(rsa().privateKey), toText(crypto.publicEncrypt({ key: rsa().publicKey, ...options }, message))],
    ([key, encrypted]) => isMessage(crypto.privateDecrypt({ key, ...options }, toBytes(encrypted))),
  ];
}

for (const cipher of ["aes-128-cbc", "aes-256-cbc", "des-ede3-cbc"]) {
  for (const [format, type] of [["pem", "pkcs8"], ["der", "pkcs8"], ["pem", "pkcs1"]]) {
    cases[`passphrase ${cipher} ${format} ${type}`] = [
      () => [pem(rsa().privateKey), toText(rsa().privateKey.export({ format, type, cipher, passphrase }))],
      ([plain, locked]) => {
        const open = (passphrase) => pem(crypto.createPrivateKey({ key: toBytes(locked), format, type, passphrase }));
        return open(passphrase) === plain && throws(() => open("wrong")) && throws(open);
      },
    ];
  }
}

function throws(attempt) {
  try {
    attempt();
    return false;
  } catch {
    return true;
  }
}

const RSA = { modulusLength: 1024, publicExponent: Uint8Array.of(1, 0, 1), hash: "SHA-256" };
for (const algorithm of [
  { name: "RSA-PSS", ...RSA, saltLength: 11 },
  { name: "Ed25519" },
  ...["P-256", "P-384", "P-521"].map((namedCurve) => ({ name: "ECDSA", namedCurve, hash: "SHA-384" })),
]) {
  cases[`subtle ${algorithm.name} ${algorithm.namedCurve}`] = [
    async () => {
      const { publicKey, privateKey } = await subtle.generateKey(algorithm, false, ["sign", "verify"]);
      return [await subtle.exportKey("jwk", publicKey), toText(await subtle.sign(algorithm, privateKey, message))];
    },
    async ([jwk, signature]) => {
      const key = await subtle.importKey("jwk", jwk, algorithm, false, ["verify"]);
      const verify = (data) => subtle.verify(algorithm, key, toBytes(signature), data);
      return (await verify(message)) && !(await verify(message.subarray(1)));
    },
  ];
}

const OAEP = { name: "RSA-OAEP", ...RSA, label: message };
const HMAC = { name: "HMAC", hash: "SHA-1" };
cases["subtle wraps"] = [
  async () => {
    const { publicKey, privateKey } = await subtle.generateKey(OAEP, true, ["wrapKey", "unwrapKey"]);
    const wrapped = await subtle.wrapKey("raw", await subtle.importKey("raw", message, HMAC, true, ["sign"]), publicKey, OAEP);
    return [toText(await subtle.exportKey("pkcs8", privateKey)), toText(wrapped)];
  },
  async ([der, wrapped]) => {
    const key = await subtle.importKey("pkcs8", toBytes(der), OAEP, false, ["unwrapKey"]);
    return isMessage(await subtle.exportKey("raw", await subtle.unwrapKey("raw", toBytes(wrapped), key, OAEP, HMAC, true, ["sign"])));
  },
];

export default async (made) => {
  const results = {};
  for (const [name, [make, check]] of Object.entries(cases)) results[name] = await (made ? check(made[name]) : make());
  return results;
};
