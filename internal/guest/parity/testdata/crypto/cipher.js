import { see, random } from "parity";
import crypto, { createCipheriv, createDecipheriv, getCipherInfo } from "node:crypto";

const NAMES = [128, 192, 256].flatMap((bits) => ["cbc", "cfb", "ctr", "ecb", "gcm", "ofb"].map((mode) => `aes-${bits}-${mode}`));
NAMES.push("chacha20-poly1305", "des-ede3-cbc", "des-ede3", "aes256", "AES-128-CBC", "id-aes128-GCM");

// Feeds data in pieces of the sizes given, and gives each piece of the output.
function pieces(cipher, data, sizes, encoding) {
  const out = [];
  for (let at = 0, i = 0; at < data.length; i++) {
    out.push(cipher.update(data.subarray(at, (at += sizes[i % sizes.length])), undefined, encoding));
  }
  return [...out, cipher.final(encoding)];
}

for (const name of NAMES) {
  see(`${name} info`, () => getCipherInfo(name));
  const { keyLength, ivLength = 0, mode } = getCipherInfo(name);
  const hasTag = mode === "gcm" || mode === "stream";
  for (const length of [0, 32, random.below(150)]) {
    const [key, data, extra] = [random.bytes(keyLength), random.bytes(length), random.bytes(random.below(30))];
    const iv = random.bytes(mode === "gcm" ? random.pick([12, 16, 1, 60]) : ivLength);
    const sizes = [1 + random.below(40), 16, 1 + random.below(40)];
    const options = hasTag ? { authTagLength: random.pick([undefined, 4, 12, 16]) } : undefined;
    see(`${name} ${length}`, () => {
      const [cipher, decipher] = [createCipheriv(name, key, iv, options), createDecipheriv(name, key, iv, options)];
      if (hasTag) for (const side of [cipher, decipher]) side.setAAD(extra).setAAD("é");
      const encrypted = pieces(cipher, data, sizes);
      if (hasTag) decipher.setAuthTag(cipher.getAuthTag());
      return [encrypted, hasTag && cipher.getAuthTag(), pieces(decipher, Buffer.concat(encrypted), sizes)];
    });
  }
}

const [key, iv, nonce] = [random.bytes(32), random.bytes(16), random.bytes(12)];
const cbc = () => createCipheriv("aes-256-cbc", key, iv);
const unCBC = () => createDecipheriv("aes-256-cbc", key, iv);
const gcm = (options) => createCipheriv("aes-256-gcm", key, nonce, options);
const unGCM = (options) => createDecipheriv("aes-256-gcm", key, nonce, options);
const all = (cipher, data) => Buffer.concat([cipher.update(data), cipher.final()]);
const finished = (cipher) => (cipher.final(), cipher);

for (const encoding of ["hex", "base64", "base64url", "latin1", "buffer", "nope"]) {
  see(`output in ${encoding}`, () => pieces(cbc(), new Uint8Array(50), [17], encoding));
}
see("characters across pieces", () => pieces(unGCM().setAuthTag(new Uint8Array(16)), gcm().update("é€😀"), [1], "utf8"));
see("text both ways", () => pieces(unCBC(), all(cbc(), "é€😀".repeat(9)), [16], "utf8"));
see("the encoding changes", () => {
  const cipher = cbc();
  cipher.update("a", "utf8", "hex");
  try {
    return cipher.final("base64");
  } catch {
    return "refused"; // Node 20 fails an assertion of its own
  }
});
see("the counter wraps", () => all(createCipheriv("aes-256-ctr", key, new Uint8Array(16).fill(255)), new Uint8Array(40)));
see("key wrap", () => {
  const check = Buffer.alloc(8, 0xa6);
  const wrapped = all(createCipheriv("aes256-wrap", key, check), key);
  return [wrapped, all(createDecipheriv("id-aes256-wrap", key, check), wrapped), getCipherInfo("aes256-wrap")];
});
see("keys of other forms", () => [crypto.createSecretKey(key), key.buffer, "k".repeat(32)].map((k) => all(createCipheriv("aes-256-ecb", k, null), "a")));
see("every listed cipher is known", () => crypto.getCiphers().every((name) => getCipherInfo(name)));

for (const length of [0, 16, 17]) {
  see(`encrypt ${length} unpadded`, () => all(cbc().setAutoPadding(false), new Uint8Array(length)));
  see(`decrypt ${length} unpadded`, () => all(unCBC().setAutoPadding(false), new Uint8Array(length)));
  see(`decrypt ${length} of junk`, () => all(unCBC(), new Uint8Array(length)));
}
see("padding with no argument", () => all(cbc().setAutoPadding(), "a"));
for (const tail of [[0], [17], [1], [2, 2], [1, 2], [255], Array(16).fill(16), [15, ...Array(15).fill(16)]]) {
  const block = Uint8Array.from([...new Uint8Array(16 - tail.length), ...tail]);
  see(`padding ${tail}`, () => all(unCBC(), all(cbc().setAutoPadding(false), block)));
}

for (const [label, attempt] of Object.entries({
  "unknown cipher": () => createCipheriv("rot13", key, iv),
  "unknown cipher's info": () => getCipherInfo("rot13"),
  "short key": () => createCipheriv("aes-256-cbc", iv, iv),
  "short IV": () => createCipheriv("aes-256-cbc", key, nonce),
  "null IV": () => createCipheriv("aes-256-cbc", key, null),
  "no IV": () => createCipheriv("aes-256-cbc", key),
  "an IV for ECB": () => createCipheriv("aes-256-ecb", key, iv),
  "empty IV for GCM": () => createCipheriv("aes-256-gcm", key, ""),
  "long IV for ChaCha": () => createCipheriv("chacha20-poly1305", key, iv),
  "no key": () => createCipheriv("aes-256-cbc", undefined, iv),
  "a number as data": () => cbc().update(5),
  "update after final": () => finished(cbc()).update("a"),
  "final twice": () => finished(cbc()).final(),
  "padding after final": () => finished(cbc()).setAutoPadding(false),
  "tag before final": () => gcm().getAuthTag(),
  "tag of CBC": () => finished(cbc()).getAuthTag(),
  "data for CBC": () => cbc().setAAD(iv),
  "tag length 5": () => gcm({ authTagLength: 5 }),
  "tag length -1.5": () => gcm({ authTagLength: -1.5 }),
  "no tag": () => unGCM().final(),
  "empty tag": () => unGCM().setAuthTag(""),
  "wrong tag": () => unGCM().setAuthTag(iv).final(),
  "tag twice": () => unGCM().setAuthTag(iv).setAuthTag(iv),
  "short tag": () => unGCM().setAuthTag(finished(gcm()).getAuthTag().subarray(0, 8)).final(),
  "short tag, when its length was given": () => unGCM({ authTagLength: 16 }).setAuthTag(nonce),
  "tag in hex": () => unGCM().setAuthTag(finished(gcm()).getAuthTag().toString("hex"), "hex").final(),
})) {
  see(label, attempt);
}
