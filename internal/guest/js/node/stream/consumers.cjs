// node:stream/consumers. Each reads all of a stream of either kind, or of an async iterable.
"use strict";

/** @typedef {AsyncIterable<any>} Source */

/** @param {Source} source */
async function blob(source) {
  const chunks = [];
  for await (const chunk of source) chunks.push(chunk);
  return new (require("../../web/blob.cjs").Blob)(chunks);
}

/** @param {Source} source */
const arrayBuffer = async (source) => (await blob(source)).arrayBuffer();

/** @param {Source} source */
const buffer = async (source) => require("../buffer.cjs").Buffer.from(await arrayBuffer(source));

/** @param {Source} source */
async function text(source) {
  const decoder = new (require("../../web/encoding.cjs").TextDecoder)();
  let all = "";
  for await (const chunk of source) all += typeof chunk === "string" ? chunk : decoder.decode(chunk, { stream: true });
  return all + decoder.decode();
}

/** @param {Source} source */
const json = async (source) => JSON.parse(await text(source));

module.exports = { arrayBuffer, blob, buffer, json, text };
