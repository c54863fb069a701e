// What each class of node:zlib does. Its functions are named after the classes.
"use strict";

/** @type {Record<string, import("./options.cjs").Mode>} */
module.exports = {
  BrotliCompress: { kind: "encoder", format: "brotli" },
  BrotliDecompress: { kind: "decoder", format: "brotli" },
  Deflate: { kind: "encoder", format: "zlib" },
  DeflateRaw: { kind: "encoder", format: "raw" },
  Gunzip: { kind: "decoder", format: "gzip" },
  Gzip: { kind: "encoder", format: "gzip" },
  Inflate: { kind: "decoder", format: "zlib" },
  InflateRaw: { kind: "decoder", format: "raw" },
  Unzip: { kind: "decoder", format: "either" },
};
