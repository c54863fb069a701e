// What Request and Response share: headers, and a body that can be read once.
"use strict";

const { concat, decode, encode, streamOf, view } = require("./octets.cjs");
const { ReadableStream, isDisturbed } = require("./stream.cjs");

/**
 * @typedef {InstanceType<typeof import("./headers.cjs").Headers>} Headers
 * @typedef {object} Content
 * @property {InstanceType<typeof ReadableStream>} stream
 * @property {Uint8Array} [bytes] All of it, if it didn't come as a stream, and so can be sent again.
 * @typedef {{ headers: Headers, content: Content | null }} Message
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

/** @param {Content["stream"]} stream */
function checkUnused(stream) {
  if (stream.locked || isDisturbed(stream)) throw new TypeError("Body is unusable: Body has already been read");
  return stream;
}

/**
 * Makes content of what a script gives as a body, and adds its type to headers that have none.
 * @param {any} init
 * @param {Headers} headers
 * @returns {Content | null}
 */
function extract(init, headers) {
  if (init === undefined || init === null) return null;
  if (init instanceof ReadableStream) return { stream: checkUnused(init) };
  if (init[Symbol.asyncIterator]) return { stream: ReadableStream.from(encoded(init)) };
  const { bytes, type } = serialize(init);
  if (type && !headers.has("content-type")) headers.set("content-type", type);
  return { stream: streamOf(bytes), bytes };
}

/** @param {AsyncIterable<unknown>} chunks */
async function* encoded(chunks) {
  for await (const chunk of chunks) yield view(chunk) ?? encode(chunk);
}

/**
 * Gives a message's content to another, which leaves it used.
 * @param {Message} message
 * @returns {Content | null}
 */
function take({ content }) {
  if (!content) return null;
  const { stream, bytes } = content;
  if (!bytes) return { stream: ReadableStream.from(checkUnused(stream)) };
  checkUnused(stream).getReader().cancel();
  return { stream: streamOf(bytes), bytes };
}

/**
 * Gives a copy of a message's content.
 * @param {Message} message
 * @returns {Content | null}
 */
function split({ content }) {
  if (!content) return null;
  const { stream, bytes } = content;
  checkUnused(stream);
  if (bytes) return { stream: streamOf(bytes), bytes };
  const branches = stream.tee();
  content.stream = branches[0];
  return { stream: branches[1] };
}

class Body {
  #message;

  /** @param {Message} message */
  constructor(message) {
    this.#message = message;
  }

  get headers() {
    return this.#message.headers;
  }

  get body() {
    return this.#message.content?.stream ?? null;
  }

  get bodyUsed() {
    const { content } = this.#message;
    return content !== null && isDisturbed(content.stream);
  }

  async #consume() {
    const { content } = this.#message;
    const chunks = [];
    if (content) {
      const reader = checkUnused(content.stream).getReader();
      for (let next; !(next = await reader.read()).done; ) {
        if (!(next.value instanceof Uint8Array)) throw new TypeError("Received non-Uint8Array chunk");
        chunks.push(next.value);
      }
    }
    return concat(chunks);
  }

  bytes() {
    return this.#consume();
  }

  async arrayBuffer() {
    return (await this.#consume()).buffer;
  }

  async text() {
    return decode(await this.#consume());
  }

  async json() {
    return parse(decode(await this.#consume()));
  }

  async blob() {
    const type = this.headers.get("content-type")?.replace(/\s*;\s*/g, ";");
    return new (require("./blob.cjs").Blob)([await this.#consume()], { type });
  }

  async formData() {
    return require("./multipart.cjs").parse(await this.#consume(), this.headers.get("content-type") ?? "");
  }
}

module.exports = { Body, extract, split, take };
