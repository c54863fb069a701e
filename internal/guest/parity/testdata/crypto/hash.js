import { see, random } from "parity";
import crypto, { createHash, createHmac } from "node:crypto";

const HASHES = "md5 sha1 sha224 sha256 sha384 sha512 sha512-224 sha512-256 sha3-224 sha3-256 sha3-384 sha3-512 ripemd160".split(" ");
const ENCODINGS = [undefined, "hex", "base64", "base64url", "latin1", "binary", "buffer", "utf8", "HEX", "nonsense"];

for (const name of [...HASHES, "shake128", "shake256", "SHA256", "sha-256", "RSA-SHA1", "sha384WithRSAEncryption", "rmd160"]) {
  for (const length of [0, 55, 64, random.below(400)]) {
    const [bytes, text, encoding] = [random.bytes(length), random.text(length % 30), random.pick(ENCODINGS)];
    see(`${name} ${length} ${encoding}`, () => createHash(name).update(bytes).update(text).digest(encoding));
  }
  see(`${name} copy`, () => {
    const first = createHash(name).update("one");
    const second = first.copy().update("two");
    return [first.update("three").digest("hex"), second.digest("hex")];
  });
}
for (const name of HASHES) {
  const [key, data, length] = [random.bytes(random.below(200)), random.bytes(70), 1 + random.below(150)];
  see(`hmac ${name}`, () => createHmac(name, key).update(data).digest());
  see(`pbkdf2 ${name}`, () => crypto.pbkdf2Sync(key, data, 3, length, name));
  see(`hkdf ${name}`, () => crypto.hkdfSync(name, data, key, "info é", length));
}
see("every listed hash works", () => crypto.getHashes().every((name) => createHash(name).digest().length >= 16));
see("long text", () => createHash("sha1").update("é😀x".repeat(30000)).digest("hex"));
see("lone surrogate", () => createHash("md5").update("a\ud800b").digest("hex"));
see("shake length", () => [0, 5, 200].map((outputLength) => createHash("shake256", { outputLength }).update("a").digest("hex")));
see("wrong length", () => createHash("sha256", { outputLength: 5 }));
for (const [text, encoding] of [["00ff", "hex"], ["0ff", "hex"], ["aGk", "base64"], ["é€", "latin1"], ["é", "utf16le"], ["é", "what"]]) {
  see(`input in ${encoding}`, () => createHash("md5").update(text, encoding).digest("hex"));
}
const memory = random.bytes(32).buffer;
for (const data of [new DataView(memory, 3, 9), new Uint16Array(memory, 2, 3), memory, 5, null, undefined, {}, [1]]) {
  see(`update with ${data?.constructor.name}`, () => createHash("md5").update(data).digest("hex"));
  see(`key of ${data?.constructor.name}`, () => createHmac("md5", data).digest("hex"));
  see(`hash of ${data?.constructor.name}`, () => crypto.hash("md5", data));
  see(`equal to ${data?.constructor.name}`, () => crypto.timingSafeEqual(data, data));
}
for (const name of ["nope", "", 5, undefined]) {
  see(`hash ${name}`, () => createHash(name));
  see(`hmac ${name}`, () => createHmac(name, "k"));
  see(`pbkdf2 ${name}`, () => crypto.pbkdf2Sync("a", "b", 1, 1, name));
  see(`hkdf ${name}`, () => crypto.hkdfSync(name, "a", "b", "c", 1));
}
for (const method of ["digest", "update", "copy"]) {
  for (const make of [() => createHash("md5"), () => createHmac("md5", "")]) {
    see(`${method} after digest`, () => {
      const hash = make();
      hash.digest();
      return hash[method]("hex");
    });
  }
}
for (const encoding of ENCODINGS) see(`one call, ${encoding}`, () => crypto.hash("sha1", "é", encoding));
see("hmac keys", () => [createHmac("md5", crypto.createSecretKey("é")), createHmac("md5", "c3a9", { encoding: "hex" })].map((h) => h.digest()));
see("unequal", () => crypto.timingSafeEqual(Buffer.from("ab"), Buffer.from("ac")));
see("unequal lengths", () => crypto.timingSafeEqual(Buffer.from("ab"), Buffer.from("a")));
see("classes", () => [createHash("md5") instanceof crypto.Hash, createHmac("md5", "") instanceof crypto.Hmac]);

for (const [iterations, length] of [[0, 1], [1.5, 1], ["1", 1], [2 ** 31, 1], [1, -1], [1, undefined]]) {
  see(`pbkdf2 ${iterations} ${length}`, () => crypto.pbkdf2Sync("", "", iterations, length, "sha1"));
}
see("hkdf too long", () => crypto.hkdfSync("sha1", "a", "", "", 255 * 20 + 1));
see("hkdf long info", () => crypto.hkdfSync("sha1", "a", "", "i".repeat(1025), 1));
see("hkdf of a key", () => crypto.hkdfSync("sha256", crypto.createSecretKey("a"), "", "", 8));
for (const options of [
  undefined, { N: 16, r: 2, p: 3 }, { cost: 32, blockSize: 1, parallelization: 2 }, { N: 16, cost: 16 }, { N: 3 }, { N: 1 }, { N: "16" },
  { N: 2 ** 15 }, { N: 2 ** 16, r: 1 }, { N: 16, maxmem: 100 }, { N: 2, p: 2 ** 30 }, { N: -2 },
]) {
  see(`scrypt ${JSON.stringify(options)}`, () => crypto.scryptSync("pässword", "salt", 20, options));
}

// Gives what a callback got, and whether that was after the call returned.
const later = (name, ...args) =>
  new Promise((resolve) => {
    let returned = false;
    crypto[name](...args, (error, result) => resolve([returned, error ?? null, result]));
    returned = true;
  });
const lengthOnly = ([returned, error, bytes]) => [returned, error, bytes.constructor.name, bytes.length];
see("pbkdf2 later", () => later("pbkdf2", "a", "b", 2, 8, "sha256"));
see("pbkdf2 refused at once", () => later("pbkdf2", "a", "b", 2, 8, "nope"));
see("pbkdf2 without a callback", () => crypto.pbkdf2("a", "b", 2, 8, "sha256"));
see("scrypt later", () => later("scrypt", "a", "b", 8, { N: 4 }));
see("hkdf later", () => later("hkdf", "sha256", "a", "b", "c", 8));
see("randomBytes later", () => later("randomBytes", 5).then(lengthOnly));
see("randomInt later", async () => [await later("randomInt", 1), await later("randomInt", -4, -3)]);
see("randomFill later", () => later("randomFill", new Uint8Array(4), 2).then(lengthOnly));

for (const size of [0, 3, 3.7, 70000, -1, NaN, 2 ** 31, "3", undefined]) see(`randomBytes ${size}`, () => crypto.randomBytes(size).length);
see("randomBytes gives a Buffer", () => Buffer.isBuffer(crypto.randomBytes(1)));
for (const args of [[], [1], [1, 2], [4], [5], [-1], [3, 2], ["1"]]) {
  see(`randomFillSync ${args}`, () => [...crypto.randomFillSync(new BigUint64Array(4), ...args)].map((n) => n !== 0n));
}
see("randomFillSync of a string", () => crypto.randomFillSync("abc"));
for (const args of [[0], [3, 3], [1.5], ["3"], [0, 2 ** 48], []]) see(`randomInt ${args}`, () => crypto.randomInt(...args));
see("randomInt's range", () => [...new Set(Array.from({ length: 300 }, () => crypto.randomInt(-1, 3)))].sort());
see("UUIDs", () => [crypto, globalThis.crypto].map((c) => /^\w{8}-\w{4}-4\w{3}-[89ab]\w{3}-\w{12}$/.test(c.randomUUID())));
for (const array of [new Float32Array(1), new DataView(memory), new Uint8Array(65537), new Int16Array(0), [1]]) {
  see(`getRandomValues ${array.constructor.name}`, () => crypto.getRandomValues(array));
}
see("one Web Crypto", () => [crypto.webcrypto === globalThis.crypto, crypto.subtle === globalThis.crypto.subtle]);
see("constants", () => Object.entries(crypto.constants).filter(([name]) => /^(RSA|POINT)_/.test(name)));
