// What Request and Response share: a body that can be read once.
"use strict";

const { Content } = require("./content.cjs");
const { decode, encode, view } = require("./octets.cjs");

/**
 * @typedef {InstanceType<typeof import("./headers.cjs").Headers>} Headers
 * @typedef {{ headers: Headers, content: InstanceType<typeof Content> | null }} Message
 */

const { parse } = JSON;

/**
 * @param {any} init
 * @returns {{ bytes: Uint8Array, type?: string }}
 */
function serialize(init) {
  const bytes = view(init)?.slice();
  if (bytes) return { bytes };
  switch (init[Symbol.toStringTag]) { // unlike instanceof, this loads no module
    case "URLSearchParams":
      return { bytes: encode(init), type: "application/x-www-form-urlencoded;charset=UTF-8" };
    case "Blob":
    case "File":
      return { bytes: require("./blob.cjs").bytesOf(init), type: init.type };
    case "FormData":
      return require("./multipart.cjs").serialize(init);
    default:
      return { bytes: encode(init), type: "text/plain;charset=UTF-8" };
  }
}

/**
 * Makes content of what a script gives as a body, and adds its type to headers that have none.
 * @param {any} init
 * @param {Headers} headers
 */
function extract(init, headers) {
  if (init === undefined || init === null) return null;
  if (init[Symbol.asyncIterator]) {
    const { ReadableStream, isReadableStream } = require("./stream/readable.cjs");
    return new Content({ stream: isReadableStream(init) ? init : ReadableStream.from(encoded(init)) }).checkUnused();
  }
  const { bytes, type } = serialize(init);
  if (type && !headers.has("content-type")) headers.set("content-type", type);
  return new Content({ bytes });
}

/** @param {AsyncIterable<unknown>} chunks */
async function* encoded(chunks) {
  for await (const chunk of chunks) yield view(chunk) ?? encode(chunk);
}

/**
 * Gives a class the members that read its body.
 * @template T
 * @param {{ prototype: T }} Class
 * @param {(instance: any) => Message} messageOf
 */
function addBody({ prototype }, messageOf) {
  /** @param {unknown} instance */
  const consume = (instance) => messageOf(instance).content?.readAll() ?? new Uint8Array(0);
  /** @param {unknown} instance */
  const typeOf = (instance) => messageOf(instance).headers.get("content-type") ?? "";
  const members = {
    get body() {
      return messageOf(this).content?.stream ?? null;
    },
    get bodyUsed() {
      return messageOf(this).content?.isUsed ?? false;
    },
    async arrayBuffer() {
      return (await consume(this)).buffer;
    },
    async blob() {
      return new (require("./blob.cjs").Blob)([await consume(this)], { type: require("./mime.cjs").normalize(typeOf(this)) });
    },
    async bytes() {
      return consume(this);
    },
    async formData() {
      return require("./multipart.cjs").parse(await consume(this), typeOf(this));
    },
    async json() {
      return parse(decode(await consume(this)));
    },
    async text() {
      return decode(await consume(this));
    },
  };
  Object.defineProperties(prototype, Object.getOwnPropertyDescriptors(members));
}

module.exports = { addBody, extract };
