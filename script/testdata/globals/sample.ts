// Everyday uses of the globals. tsc checks this in .ci/lint-guests, and a Go test runs it: so the types are those of real values.
import assert from "node:assert/strict";
import { Buffer as SameBuffer } from "node:buffer";
import nodeCrypto, { createCipheriv, createDecipheriv, createHmac, generateKeyPair, randomBytes, scrypt } from "node:crypto";
import EventEmitter, { once } from "node:events";
import { env } from "node:process";
import { Readable, Transform, Writable, pipeline as pipe } from "node:stream";
import { text } from "node:stream/consumers";
import { pipeline } from "node:stream/promises";
import { TransformStream as SameTransformStream } from "node:stream/web";
import { setTimeout as delay } from "node:timers/promises";
import { URL as SameURL, parse } from "node:url";
import { inspect, parseArgs, promisify, types } from "node:util";
import * as zlib from "node:zlib";
import path from "path";

/** Holds a value both to a type and to what is expected of it. */
const is = <T>(actual: T, expected: NoInfer<T>) => assert.deepEqual(actual, expected);

async function web() {
  const url: URL = new SameURL("/users/7?a=1", "https://example.com");
  url.searchParams.append("b", "2");
  is(Object.fromEntries(url.searchParams), { a: "1", b: "2" });
  is(new URLPattern({ pathname: "/users/:id" }).exec(url)?.pathname.groups.id, "7");

  const form = new FormData();
  form.set("file", new File(["hello"], "a.txt"));
  const headers = new Headers([["x-id", "1"]]);
  const request = new Request(url, { method: "POST", body: form, headers, signal: AbortSignal.timeout(60_000) });
  const file = (await request.formData()).get("file");
  is(file instanceof File && file.name, "a.txt");
  is([...request.headers.keys()].includes("x-id"), true);
  is(await (await fetch("data:application/json,[1]")).json<number[]>(), [1]);

  const upper = new SameTransformStream<string, string>({ transform: (chunk, out) => out.enqueue(chunk.toUpperCase()) });
  const zipped = new Blob(["text"]).stream().pipeThrough(new CompressionStream("gzip"));
  const unzipped = new Response(zipped).body!.pipeThrough(new DecompressionStream("gzip"));
  for await (const chunk of unzipped.pipeThrough(new TextDecoderStream()).pipeThrough(upper)) is(chunk, "TEXT");
  const bytes = new ReadableStream({ type: "bytes", pull: (source) => source.byobRequest?.respond(1) });
  is((await bytes.getReader({ mode: "byob" }).read(new Uint8Array(4))).value?.length, 1);
  const numbers = new ReadableStream<number>({ start: (source) => source.enqueue(1) }, new CountQueuingStrategy({ highWaterMark: 2 }));
  is(await numbers.getReader().read(), { done: false, value: 1 });
}

async function events() {
  const target = new EventTarget();
  target.addEventListener("count", (event: CustomEvent<number>) => is(event.detail, 1), { once: true });
  target.dispatchEvent(new CustomEvent("count", { detail: 1 }));
  addEventListener("unhandledrejection", (event) => console.error(event.reason));
  const { port1, port2 } = new MessageChannel();
  port1.postMessage(structuredClone({ at: new Date(0) }));
  await new Promise((resolve) => (port2.onmessage = (event) => resolve(event.data)));

  class Clock extends EventEmitter<{ tick: [count: number] }> {}
  const clock = new Clock().on("tick", (count) => is(count, 2));
  setTimeout((count) => clock.emit("tick", count), 1, 2);
  is(await once(clock, "tick"), [2]);
  clearInterval(setInterval(() => {}, 10).unref());
  await new Promise((resolve) => setTimeout(resolve, 1));
  await new Promise<void>((resolve) => setImmediate(resolve));
  is(await delay(1, "late"), "late");
  is(performance.measure("run", { start: 0, end: 5 }).duration, 5);
}

async function cryptography() {
  const data = new TextEncoder().encode("data");
  const key = await crypto.subtle.importKey("raw", Buffer.from("key"), { name: "HMAC", hash: "SHA-256" }, false, ["sign"]);
  is(Buffer.from(await crypto.subtle.sign("HMAC", key, data)).toString("hex"), createHmac("sha256", "key").update(data).digest("hex"));
  const pair = await crypto.subtle.generateKey({ name: "ECDSA", namedCurve: "P-256" }, true, ["sign", "verify"]);
  const jwk = await crypto.subtle.exportKey("jwk", pair.publicKey);
  is(nodeCrypto.createPublicKey({ key: jwk, format: "jwk" }).asymmetricKeyType, "ec");

  const pem = await promisify(generateKeyPair)("ed25519", { privateKeyEncoding: { type: "pkcs8", format: "pem" } });
  is(pem.privateKey.startsWith("-----"), true);
  is(nodeCrypto.verify(null, data, pem.publicKey, nodeCrypto.sign(null, data, pem.privateKey)), true);

  const [secret, iv] = [await promisify(scrypt)("password", "salt", 32), randomBytes(12)];
  const cipher = createCipheriv("aes-256-gcm", secret, iv);
  const sealed = cipher.update("text", "utf8", "hex") + cipher.final("hex");
  const decipher = createDecipheriv("aes-256-gcm", secret, iv).setAuthTag(cipher.getAuthTag());
  is(Buffer.concat([decipher.update(sealed, "hex"), decipher.final()]).toString(), "text");
}

async function node() {
  const buffer: Buffer = SameBuffer.alloc(8);
  is(buffer.writeBigUInt64BE(258n), 8);
  is(buffer.subarray(6).readUInt16BE(), 258);
  const unknown: unknown = buffer;
  is(unknown instanceof Buffer && unknown.toString("base64url"), "AAAAAAAAAQI");
  is(types.isUint8Array(unknown) && unknown.length, 8);

  class Upper extends Transform {
    override _transform(chunk: Buffer, _encoding: BufferEncoding, done: (error: null, chunk: string) => void) {
      done(null, chunk.toString().toUpperCase());
    }
  }
  const parts: Buffer[] = [];
  const sink = new Writable({ write: (chunk, _encoding, done) => (parts.push(chunk), done()) });
  await pipeline(Readable.from(["a", "b"]), new Upper(), zlib.createGzip({ level: zlib.constants.Z_BEST_SPEED }), sink);
  is((await promisify(zlib.gunzip)(Buffer.concat(parts))).toString(), "AB");
  await pipeline(["a"], async function* (source) { yield* source; }, new Upper().resume(), { signal: new AbortController().signal });
  await new Promise((resolve) => pipe(Readable.from(["a"]), new Upper().resume(), (error) => resolve(error?.message)));
  is(await text(Readable.toWeb(Readable.from(["a"]).pipe(new Upper()))), "A");

  is(path.posix.parse("/a/b.txt").ext, ".txt");
  is(require("node:querystring").stringify({ a: [1, 2] }), "a=1&a=2");
  is(parse("/?a=1", true).query.a, "1");
  is(inspect({ [inspect.custom]: () => "custom" }, { depth: null }), "custom");
  is(parseArgs({ args: ["-n", "x"], options: { name: { type: "string", short: "n" } } }).values.name, "x");
  is(env.MISSING ?? process.env.MISSING, undefined);
  is(process.hrtime.bigint() > 0n, true);
  assert.throws(() => atob("*"), DOMException);
}

export default async () => {
  for (const part of [web, events, cryptography, node]) await part();
  return context.anything.goes;
};
