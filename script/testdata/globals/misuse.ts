// Mistakes that tsc must find. This is never run.
import { createHash } from "node:crypto";
import { EventEmitter } from "node:events";
import { promisify } from "node:util";
// @ts-expect-error: the embedded runtime has no fs
import { readFileSync } from "node:fs";

// @ts-expect-error: nor a DOM
document.title;
// @ts-expect-error: nor these
process.stdin;
// @ts-expect-error: a variable may be missing
process.env.TOKEN.length;
// @ts-expect-error: an object is no body
fetch("https://example.com", { body: { a: 1 } });
// @ts-expect-error: not awaited
fetch("https://example.com").status;
// @ts-expect-error: no such encoding
Buffer.from("a").toString("base32");
// @ts-expect-error: a string must be encoded first
crypto.subtle.digest("SHA-256", "text");
// @ts-expect-error: a secret key is no pair
(await crypto.subtle.generateKey({ name: "AES-GCM", length: 256 }, true, ["encrypt"])).publicKey;
// @ts-expect-error: the digest is a string
createHash("sha256").digest("hex").byteLength;
// @ts-expect-error: require knows Node's modules, with the prefix
require("node:path").join(1);
// @ts-expect-error: and without it
require("zlib").gzipSync(1);
// @ts-expect-error: promisify keeps the result's type
(await promisify(require("crypto").scrypt)("password", "salt", 8)).toUpperCase();
// @ts-expect-error: the event has a number
new EventEmitter<{ tick: [number] }>().emit("tick", "1");
// @ts-expect-error: a decoder takes bytes
ReadableStream.from(["text"]).pipeThrough(new TextDecoderStream());
// @ts-expect-error: only the runtime makes one
new AbortSignal();
// @ts-expect-error: code is no callback
setTimeout("run()", 1);
