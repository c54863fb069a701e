// The blobs that URL.createObjectURL has named.
"use strict";

const { Blob } = require("./blob.cjs");
const { wrongType } = require("./contract.cjs");

/** @type {Map<string, InstanceType<typeof Blob>>} */
const blobs = new Map();

/** @param {unknown} blob */
function register(blob) {
  if (!(blob instanceof Blob)) throw wrongType("object", "a Blob");
  const random = new Uint8Array(16);
  natives.randomize(random.buffer);
  const url = `blob:nodedata:${random.toHex().replace(/(.{8})(.{4}).(.{3}).(.{3})/, "$1-$2-4$3-8$4-")}`;
  blobs.set(url, blob);
  return url;
}

module.exports = { blobs, register };
