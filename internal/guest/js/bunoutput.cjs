// Makes Bun's output synchronous. Its streams can't be told to block, and once
// they exist its own console drops whatever doesn't fit in the pipe.
"use strict";

const { writeSync } = require("node:fs");

/** @type {(fd: number, data: Uint8Array) => void} */
function writeAll(fd, data) {
  for (let written = 0; written < data.length; ) {
    try {
      written += writeSync(fd, data, written);
    } catch (error) {
      if (/** @type {NodeJS.ErrnoException} */ (error).code !== "EAGAIN") return; // nobody is reading
      Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 1);
    }
  }
}

for (const stream of [process.stdout, process.stderr]) {
  stream.write = (/** @type {string | Uint8Array} */ chunk, /** @type {any[]} */ ...rest) => {
    const [encoding, callback] = rest;
    const done = typeof encoding === "function" ? encoding : callback;
    writeAll(stream.fd, typeof chunk === "string" ? Buffer.from(chunk, done === encoding ? undefined : encoding) : chunk);
    if (done) process.nextTick(done);
    return true;
  };
}
Object.assign(console, new console.Console({ stdout: process.stdout, stderr: process.stderr, colorMode: false }));
