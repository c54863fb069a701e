// The byte stream of a body or a blob.
"use strict";

const { ByteSource } = require("./bytes.cjs");
const { streamOf } = require("./readable.cjs");

/** @param {import("../octets.cjs").Feed} feed */
function streamFrom(feed) {
  async function pull() {
    let piece = await feed.next();
    while (piece?.length === 0) piece = await feed.next();
    if (!source.isOpen) return;
    if (piece) source.adopt(piece);
    else source.end();
  }
  const source = new ByteSource({ pull, cancel: feed.cancel }, 0);
  return streamOf(source.start());
}

module.exports = { streamFrom };
