import { see, random } from "parity";

const { subtle } = crypto;

// This was made for this test, and protects nothing.
const RSA = Uint8Array.from(atob(`MIICdwIBADANBgkqhkiG9w0BAQEFAASCAmEwggJdAgEAAoGBAO14pUqy5KQcXUQ7uHhsqxpWktkTUNjXM2+xFmjmSr+Lqf8mbeBD5MThda4/xeL1NwpoRVqk
6msoiACryV80xcVDEN2520cVlFkjFyHgj8zXe2I9LfEQDgwJoiFlTrSGREihZbZhsJqGq7oXxoc9+8dhmnnagoNXH094sYHtRYR3AgMBAAECgYB4OgiVVRTk
8WdW0FWIwput7f7S4DCiV/G2rpWF7nIRoAglIbOnQzhjZTJLUgZB7Zw8LKZQSgZU0mRo0pBVH0awqqXOn5xpiUejGlM2dI7CYgdhi537WszZgoR+EUwzOb70
ZF/SOhTHTPIgKRlzM2xuQDmWPpC9xNeIAU9sUAghIQJBAPeH1oC/ZnjG+mjkMRkX1iqeIeY760hIvZBSPD07bt1vVcoZvsO94xju9SZnwTHl9jYwPimNrfUw
whj7/5bd1UMCQQD1mLI/yFNAbF4wAxk1ym9W5mutdIPQiLD1k+kP7Hl+Gh/nlxiX/9phyGVOvv+4svQJ3ohptDS72oQrpjhNyoa9AkEA6Y1Vqyzs9tBnvUhx
uwdun8+MlLu8h/t6QQ4WoH/PX0eJXqNkBzTHbeMplA8Zjoc4BHEIdhSkKlDTEtfSlPrCGQJBAKBsqtqhB0iIwQmJrJkHb60K/IEkH8pCz5zKji25oS6u7/I+
L3FyTfsbhJloh+/k7SXZN7AcZ2nh9f3xKMwfo90CQHOMBbSVUD9qvuwfGAtqXFWFFEQman0bvCA5/kVcYnD8qDEy2xNu8GHfhK6UYHl81yTUBkMg9/65fKfs
/TM4y9I=`), (c) => c.charCodeAt(0));

const HASHES = ["SHA-1", "SHA-256", "SHA-384", "SHA-512"];
const USAGES = ["encrypt", "decrypt", "sign", "verify", "deriveKey", "deriveBits", "wrapKey", "unwrapKey"];
const FORMATS = ["raw", "jwk", "pkcs8", "spki"];
const sorted = (object) => Object.fromEntries(Object.entries(object).sort(([a], [b]) => (a < b ? -1 : 1)));
const facts = (key) => [`${key}`, key instanceof CryptoKey, key.type, key.extractable, sorted(key.algorithm), key.usages];
const exported = async (format, key) => (format === "jwk" ? sorted(await subtle.exportKey(format, key)) : subtle.exportKey(format, key));
const raw = (bytes, algorithm, usages, extractable = true) => subtle.importKey("raw", bytes, algorithm, extractable, usages);
const hex = (text) => text.match(/../g).map((pair) => parseInt(pair, 16));
const data = random.bytes(45);

for (const hash of HASHES) {
  const [secret, salt, bits] = [random.bytes(1 + random.below(200)), random.bytes(random.below(40)), 8 + 8 * random.below(99)];
  see(`digest ${hash}`, () => subtle.digest({ name: hash.toLowerCase() }, new DataView(secret.buffer, 1)));
  see(`HMAC ${hash}`, async () => {
    const key = await raw(secret, { name: "hmac", hash }, ["sign", "verify"]);
    const mac = await subtle.sign("HMAC", key, salt);
    const verdicts = await Promise.all([mac, mac.slice(1), new Uint8Array(mac).reverse()].map((s) => subtle.verify("HMAC", key, s, salt)));
    const jwk = await exported("jwk", key);
    return [facts(key), mac, verdicts, jwk, facts(await subtle.importKey("jwk", jwk, { name: "HMAC", hash }, false, ["sign"]))];
  });
  for (const algorithm of [{ name: "PBKDF2", hash, salt, iterations: 1 + random.below(9) }, { name: "HKDF", hash, salt, info: data }]) {
    const base = () => raw(secret, algorithm.name, ["deriveKey", "deriveBits"], false);
    see(`${algorithm.name} ${hash}`, async () => [facts(await base()), await subtle.deriveBits(algorithm, await base(), bits)]);
    for (const wanted of [{ name: "AES-GCM", length: 192 }, { name: "HMAC", hash, length: 256 }, { name: "HMAC", hash }, { name: "AES-KW" }]) {
      see(`${algorithm.name} ${hash} for ${JSON.stringify(wanted)}`, async () =>
        exported("jwk", await subtle.deriveKey(algorithm, await base(), wanted, true, [wanted.hash ? "sign" : "wrapKey"])),
      );
    }
  }
  see(`RSASSA ${hash}`, async () => {
    const key = await subtle.importKey("pkcs8", RSA, { name: "RSASSA-PKCS1-v1_5", hash }, true, ["sign"]);
    return [await subtle.sign(key.algorithm, key, data), (await exported("jwk", key)).alg];
  });
}

for (let i = 0; i < 45; i++) {
  const [secret, message] = [random.bytes(random.pick([16, 24, 32])), random.bytes(random.pick([0, 16, random.below(99)]))];
  const algorithm = [
    { name: "AES-CBC", iv: random.bytes(16) },
    { name: "AES-CTR", counter: random.bytes(16).fill(255, random.pick([0, 8, 16])), length: random.pick([1, 3, 9, 32, 64, 128]) },
    { name: "AES-GCM", iv: random.bytes(random.pick([12, 16, 40])), tagLength: random.pick([undefined, 32, 96, 120]), additionalData: data },
  ][i % 3];
  see(`${algorithm.name} ${i}`, async () => {
    const key = await raw(secret, algorithm.name, ["encrypt", "decrypt"]);
    const encrypted = await subtle.encrypt(algorithm, key, message);
    return [facts(key), await exported("jwk", key), encrypted, await subtle.decrypt(algorithm, key, encrypted)];
  });
}

const pkcs8 = (head, length) => Uint8Array.from([...hex(head), ...random.bytes(length)]);
const P256 = "3041020100301306072a8648ce3d020106082a8648ce3d030107042730250201010420";
// Each has an algorithm, what makes a private key, and the usages of the private and of the public key.
const PAIRS = [
  [{ name: "RSASSA-PKCS1-v1_5", hash: "SHA-256" }, () => RSA, ["sign"], ["verify"]],
  [{ name: "RSA-PSS", hash: "SHA-384" }, () => RSA, ["sign"], ["verify"]],
  [{ name: "RSA-OAEP", hash: "SHA-1" }, () => RSA, ["decrypt", "unwrapKey"], ["encrypt"]],
  [{ name: "ECDSA", namedCurve: "P-256" }, () => pkcs8(P256, 32), ["sign"], ["verify"]],
  [{ name: "ECDH", namedCurve: "P-256" }, () => pkcs8(P256, 32), ["deriveBits"], []],
  [{ name: "Ed25519" }, () => pkcs8("302e020100300506032b657004220420", 32), ["sign"], ["verify"]],
  [{ name: "X25519" }, () => pkcs8("302e020100300506032b656e04220420", 32), ["deriveBits"], []],
];
async function importPair(algorithm, der, privateUsages, publicUsages) {
  // By way of a JWK, since Node keeps the PKCS #8 of an EC key as short as it came.
  const jwk = await subtle.exportKey("jwk", await subtle.importKey("pkcs8", der, algorithm, true, privateUsages));
  const { kty, crv, x, y, n, e } = jwk;
  return Promise.all([
    subtle.importKey("jwk", jwk, algorithm, true, privateUsages),
    subtle.importKey("jwk", { kty, crv, x, y, n, e }, algorithm, true, publicUsages),
  ]);
}
for (const [algorithm, make, ...usages] of PAIRS) {
  const [der, otherDER, { name }] = [make(), make(), algorithm];
  const pair = () => importPair(algorithm, der, ...usages);
  for (const [half, formats] of [[0, ["jwk", "pkcs8"]], [1, name.startsWith("RSA") ? ["jwk", "spki"] : ["jwk", "spki", "raw"]]]) {
    for (const format of formats) {
      see(`${name} ${half} as ${format}`, async () => {
        const key = await exported(format, (await pair())[half]);
        return [key, facts(await subtle.importKey(format, key, algorithm, false, usages[half]))];
      });
    }
  }
  for (const usage of USAGES) see(`${name} for ${usage}`, async () => facts(await subtle.importKey("pkcs8", der, algorithm, true, [usage])));
  see(`${name} with no usage`, () => subtle.importKey("pkcs8", der, algorithm, true, []));
  see(`${name} from junk`, () => subtle.importKey("pkcs8", data, algorithm, true, usages[0]));
  see(`${name} from a junk SPKI`, () => subtle.importKey("spki", data, algorithm, true, usages[1]));
  see(`${name} from another kind`, () => subtle.importKey("pkcs8", der === RSA ? pkcs8(P256, 0) : RSA, algorithm, true, usages[0]));
  for (const change of [{ kty: "oct" }, { use: "nope" }, { ext: false }, { key_ops: [] }, { key_ops: [...usages[0], ...usages[0]] }]) {
    see(`${name} from a JWK with ${JSON.stringify(change)}`, async () =>
      subtle.importKey("jwk", { ...(await exported("jwk", (await pair())[0])), ...change }, algorithm, true, usages[0]),
    );
  }
  see(`${name} generated`, async () => {
    const params = { ...algorithm, modulusLength: 1024, publicExponent: Uint8Array.of(1, 0, 1) };
    return Object.entries(sorted(await subtle.generateKey(params, false, usages.flat()))).map(([half, key]) => [half, facts(key)]);
  });
  if (usages[0][0] !== "deriveBits") continue;
  for (const length of [null, 8, 256, 264]) {
    see(`${name} derives ${length}`, async () => {
      const [, theirs] = await importPair(algorithm, otherDER, ...usages);
      return subtle.deriveBits({ name, public: theirs }, (await pair())[0], length);
    });
  }
  see(`${name} with a private peer`, async () => subtle.deriveBits({ name, public: (await pair())[0] }, (await pair())[0], 8));
}

const [secret, iv] = [random.bytes(32), random.bytes(16)];
const HS256 = { name: "HMAC", hash: "SHA-256" };
for (const algorithm of [{ name: "AES-KW" }, { name: "AES-GCM", iv }, { name: "AES-CBC", iv }]) {
  for (const format of FORMATS.slice(0, 2)) {
    see(`${algorithm.name} wraps ${format}`, async () => {
      const wrapper = await raw(secret, algorithm.name, ["wrapKey", "unwrapKey"]);
      const wrapped = await subtle.wrapKey(format, await raw(data.subarray(0, 40), HS256, ["sign"]), wrapper, algorithm);
      const unwrapped = await subtle.unwrapKey(format, wrapped, wrapper, algorithm, HS256, true, ["sign"]);
      return [format === "raw" && wrapped, await exported("raw", unwrapped)];
    });
  }
  see(`${algorithm.name} unwraps junk`, async () =>
    subtle.unwrapKey("raw", secret, await raw(secret, algorithm.name, ["unwrapKey"]), algorithm, HS256, true, ["sign"]),
  );
}
for (const algorithm of [HS256, { name: "AES-GCM", length: 128 }, { name: "AES-KW", length: 256 }]) {
  for (const usages of [[], ["sign", "nope"], "sign", ...USAGES.map((usage) => [usage])]) {
    see(`generate ${algorithm.name} for ${usages}`, async () => facts(await subtle.generateKey(algorithm, true, usages)));
  }
}

const aes = (name) => raw(secret, name, ["encrypt", "decrypt"]);
const encrypt = async (algorithm) => subtle.encrypt(algorithm, await aes(algorithm.name), data);
const decrypt = async (algorithm, bytes) => subtle.decrypt(algorithm, await aes(algorithm.name), bytes);
const derive = async (algorithm, length) => subtle.deriveBits(algorithm, await raw(secret, algorithm.name, ["deriveBits"], false), length);
const PBKDF2 = { name: "PBKDF2", hash: "SHA-1", salt: iv, iterations: 1 };
for (const [label, attempt] of Object.entries({
  "tags": () => [`${crypto}`, `${subtle}`, crypto instanceof Crypto, subtle instanceof SubtleCrypto],
  "new Crypto": () => new Crypto(),
  "new SubtleCrypto": () => new SubtleCrypto(),
  "new CryptoKey": () => new CryptoKey(),
  "too few arguments": () => subtle.digest("SHA-1"),
  "MD5": () => subtle.digest("MD5", data),
  "digest of a string": () => subtle.digest("SHA-1", "text"),
  "no name": () => subtle.digest({}, data),
  "an unknown algorithm": () => raw(secret, "ROT13", ["sign"]),
  "an unknown format": () => subtle.importKey("pem", secret, HS256, true, ["sign"]),
  "bytes as a JWK": () => subtle.importKey("jwk", "{}", HS256, true, ["sign"]),
  "a JWK for another hash": () => subtle.importKey("jwk", { kty: "oct", k: "AAAA", alg: "HS512" }, HS256, true, ["sign"]),
  "a JWK with no k": () => subtle.importKey("jwk", { kty: "oct" }, HS256, true, ["sign"]),
  "HMAC with no hash": () => raw(secret, "HMAC", ["sign"]),
  "an empty HMAC key": () => raw(new Uint8Array(0), HS256, ["sign"]),
  "HMAC of another length": () => raw(secret, { ...HS256, length: 128 }, ["sign"]),
  "a short AES key": () => raw(secret.subarray(1), "AES-GCM", ["encrypt"]),
  "an odd new AES key": () => subtle.generateKey({ name: "AES-GCM", length: 100 }, true, ["encrypt"]),
  "an unknown curve": () => subtle.generateKey({ name: "ECDSA", namedCurve: "P-1" }, true, ["sign"]),
  "a pair only to verify": () => subtle.generateKey("Ed25519", true, ["verify"]),
  "a point off its curve": () => raw(Uint8Array.of(4, ...secret, ...secret), { name: "ECDSA", namedCurve: "P-256" }, ["verify"]),
  "an extractable password": () => raw(secret, "PBKDF2", ["deriveBits"]),
  "an empty password": async () => subtle.deriveBits(PBKDF2, await raw(new Uint8Array(0), "PBKDF2", ["deriveBits"], false), 64),
  "not a key": () => subtle.sign("HMAC", {}, data),
  "another usage": async () => subtle.sign("HMAC", await raw(secret, HS256, ["verify"]), data),
  "another algorithm": async () => subtle.encrypt({ name: "AES-CBC", iv }, await aes("AES-GCM"), data),
  "another operation": async () => subtle.sign("AES-GCM", await aes("AES-GCM"), data),
  "no IV": () => encrypt({ name: "AES-GCM" }),
  "a short IV": () => encrypt({ name: "AES-CBC", iv: iv.subarray(1) }),
  "an empty IV": () => encrypt({ name: "AES-GCM", iv: iv.subarray(16) }),
  "an odd tag": () => encrypt({ name: "AES-GCM", iv, tagLength: 40 }),
  "no counter bits": () => encrypt({ name: "AES-CTR", counter: iv, length: 0 }),
  "a wrong tag": () => decrypt({ name: "AES-GCM", iv }, data),
  "less than a tag": () => decrypt({ name: "AES-GCM", iv }, iv.subarray(1)),
  "wrong padding": () => decrypt({ name: "AES-CBC", iv }, secret),
  "no iterations": () => derive({ ...PBKDF2, iterations: 0 }, 8),
  "negative iterations": () => derive({ ...PBKDF2, iterations: -1 }, 8),
  "odd bits": () => derive(PBKDF2, 7),
  "null bits": () => derive(PBKDF2, null),
  "too much of HKDF": () => derive({ name: "HKDF", hash: "SHA-1", salt: iv, info: iv }, 8 * (255 * 20 + 1)),
  "a key is a copy": async () => {
    const bytes = secret.slice();
    const pending = raw(bytes, HS256, ["sign"]);
    bytes.fill(0);
    new Uint8Array(await subtle.exportKey("raw", await pending)).fill(0);
    return subtle.exportKey("raw", await pending);
  },
  "a clone": async () => subtle.sign("HMAC", structuredClone(await raw(secret, HS256, ["sign"], false)), data),
})) {
  see(label, attempt);
}
