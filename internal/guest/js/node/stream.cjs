// node:stream. Many packages import it and never make a stream, so each member is loaded when it is first read, and
// the classes load their workings when the first instance is made.
"use strict";

const { Stream } = require("./stream/base.cjs");

/** @type {(target: object, name: string, value: unknown) => unknown} */
function settle(target, name, value) {
  Reflect.defineProperty(target, name, { value, writable: true, configurable: true, enumerable: true });
  return value;
}

// Unlike those of lazy.cjs these are enumerable, since TypeScript's "import * as" copies only such.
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
    Object.defineProperty(Stream, name, {
      configurable: true,
      enumerable: true,
      get() {
        const loaded = require(`./stream/${file}.cjs`);
        return settle(Stream, name, name === "promises" ? loaded : loaded[name]);
      },
      set(value) {
        settle(this, name, value);
      },
    });
  }
}

module.exports = Stream;
