// node:stream. Many packages import it and never make a stream, so each member is loaded when it is first read, and
// the classes load their workings when the first instance is made.
"use strict";

const { Stream } = require("./stream/base.cjs");

for (const [file, names] of Object.entries({
  base: "Stream getDefaultHighWaterMark setDefaultHighWaterMark",
  compose: "compose",
  duplex: "Duplex PassThrough Transform duplexPair",
  finished: "addAbortSignal finished",
  pipeline: "pipeline",
  promises: "promises",
  readable: "Readable",
  status: "destroy isDestroyed isDisturbed isErrored isReadable isWritable",
  writable: "Writable",
})) {
  for (const name of names.split(" ")) {
    /** @type {(target: object, value: unknown) => unknown} */
    const settle = (target, value) => (Reflect.defineProperty(target, name, { value, writable: true, configurable: true, enumerable: true }), value);
    Object.defineProperty(Stream, name, {
      configurable: true,
      enumerable: true,
      get() {
        const loaded = require(`./stream/${file}.cjs`);
        return settle(Stream, name === "promises" ? loaded : loaded[name]);
      },
      set(value) {
        settle(this, value);
      },
    });
  }
}

module.exports = Stream;
