import { see, random } from "parity";
import crypto from "node:crypto";
import { PassThrough, Readable, Transform, Writable } from "node:stream";
import { buffer, text } from "node:stream/consumers";
import { pipeline } from "node:stream/promises";

const chunks = Array.from({ length: 6 }, () => Buffer.from(random.bytes(random.below(90))));
const source = () => Readable.from(chunks, { objectMode: false });
const [key, iv] = [random.bytes(32), random.bytes(16)];

for (const [name, make] of Object.entries({ hash: () => crypto.createHash("sha256"), hmac: () => crypto.createHmac("sha1", key) })) {
  see(`${name}: pipe`, () => buffer(source().pipe(make())));
  see(`${name}: setEncoding`, () => text(source().pipe(make()).setEncoding("hex")));
  see(`${name}: write, end, read`, () => {
    const hash = make();
    hash.write("00ff", "hex");
    hash.update("é");
    hash.end("é");
    return hash.read();
  });
  see(`${name}: classes`, () => [Transform, Readable, Writable, PassThrough, Promise].map((type) => make() instanceof type));
  see(`${name}: state`, () => [make().writable, make().readable, make().destroyed, "pipe" in make(), make().nothing]);
}
see("digest after a pipeline", async () => {
  const hash = crypto.createHash("md5");
  await pipeline(source(), hash);
  return hash.digest("hex");
});
see("readable event", () => new Promise((resolve) => {
  const hash = crypto.createHash("md5");
  hash.once("readable", () => resolve(hash.read()));
  hash.end("abc");
}));
see("ciphers in a pipeline", async () => {
  let out;
  const [cipher, decipher] = [crypto.createCipheriv("aes-256-cbc", key, iv), crypto.createDecipheriv("aes-256-cbc", key, iv)];
  await pipeline(source(), cipher, decipher, async (plain) => (out = await buffer(plain)));
  return out;
});
see("a tag after the end", async () => {
  const cipher = crypto.createCipheriv("aes-256-gcm", key, iv);
  return [await buffer(source().pipe(cipher)), cipher.getAuthTag()];
});
see("a wrong tag fails the pipeline", () => pipeline(source(), crypto.createDecipheriv("aes-256-gcm", key, iv).setAuthTag(iv), buffer));
see("signing", async () => {
  const { publicKey, privateKey } = crypto.generateKeyPairSync("ec", { namedCurve: "P-256" });
  const [signer, verifier] = [crypto.createSign("sha256"), crypto.createVerify("sha256")];
  await pipeline(source(), signer);
  for (const chunk of chunks) verifier.write(chunk);
  verifier.end();
  return verifier.verify(publicKey, signer.sign(privateKey));
});
