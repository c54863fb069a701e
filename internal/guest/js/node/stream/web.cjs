// node:stream/web. Each class is loaded when it is first read.
"use strict";

const streams = require("../../web/stream.cjs");

for (const [file, names] of Object.entries({
  stream: Object.keys(streams).filter((name) => /^[A-Z]/.test(name)),
  textstream: ["TextDecoderStream", "TextEncoderStream"],
  compression: ["CompressionStream", "DecompressionStream"],
})) {
  for (const name of names) {
    Object.defineProperty(module.exports, name, { enumerable: true, configurable: true, get: () => require(`../../web/${file}.cjs`)[name] });
  }
}
