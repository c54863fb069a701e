// Node's string_decoder: text from bytes that come in pieces, with no character cut in two.
"use strict";

const { Buffer } = require("./buffer.cjs");
const { codecFor } = require("./buffer/encodings.cjs");

const STATE = Symbol("state");
const NOTHING = new Uint8Array(0);

/** @param {number} lead */
const utf8Length = (lead) => (lead >= 0xf8 ? 1 : lead >= 0xf0 ? 4 : lead >= 0xe0 ? 3 : lead >= 0xc0 ? 2 : 1);

/**
 * Says how many bytes at the end must wait for more.
 * @param {Uint8Array} bytes
 * @param {Codec["name"]} encoding
 */
function unfinished(bytes, encoding) {
  const { length } = bytes;
  if (encoding === "utf8") {
    let count = 1;
    while (count < 3 && bytes[length - count] >> 6 === 2) count++;
    return utf8Length(bytes[length - count]) > count ? count : 0;
  }
  if (encoding === "utf16le") {
    const odd = length % 2;
    return bytes[length - odd - 1] >> 2 === 0xd8 >> 2 ? odd + 2 : odd;
  }
  return encoding.startsWith("base64") ? length % 3 : 0;
}

/** @typedef {{ encoding: string, [STATE]: { codec: Codec, held: Uint8Array } }} Decoder */

/**
 * It is no class, since packages inherit from it with StringDecoder.call(this, encoding).
 * @this {Decoder}
 * @param {unknown} [encoding]
 */
function StringDecoder(encoding) {
  const codec = codecFor(encoding || undefined);
  this.encoding = codec.name;
  Object.defineProperty(this, STATE, { value: { codec, held: NOTHING }, configurable: true });
}

/** @type {(this: Decoder, chunk: unknown) => string} */
StringDecoder.prototype.write = function (chunk) {
  if (typeof chunk === "string") return chunk;
  if (!ArrayBuffer.isView(chunk)) throw require("./errors.cjs").invalidArgType("buf", "a Buffer, a TypedArray or a DataView", chunk);
  const state = this[STATE];
  const given = new Uint8Array(chunk.buffer, chunk.byteOffset, chunk.byteLength);
  const bytes = state.held.length > 0 ? Buffer.concat([state.held, given]) : given;
  const ready = bytes.length - unfinished(bytes, state.codec.name);
  state.held = ready < bytes.length ? new Uint8Array(bytes.subarray(ready)) : NOTHING;
  return state.codec.decode(bytes.subarray(0, ready));
};

/** @type {(this: Decoder & { write(chunk: unknown): string }, chunk?: unknown) => string} */
StringDecoder.prototype.end = function (chunk) {
  const text = chunk === undefined ? "" : this.write(chunk);
  const { codec, held } = this[STATE];
  this[STATE].held = NOTHING;
  return held.length > 0 ? text + codec.decode(held) : text;
};

/** @param {Decoder} decoder */
function lastTotal({ [STATE]: { codec, held } }) {
  if (held.length === 0) return 0;
  return codec.name === "utf8" ? utf8Length(held[0]) : codec.name === "utf16le" ? (held.length > 1 ? 4 : 2) : 3;
}

// Node doesn't document these, but packages read them to learn whether a character is unfinished.
for (const [name, read] of /** @type {[string, (decoder: Decoder) => unknown][]} */ ([
  ["lastChar", (decoder) => Buffer.concat([decoder[STATE].held], 4)],
  ["lastNeed", (decoder) => lastTotal(decoder) - decoder[STATE].held.length],
  ["lastTotal", lastTotal],
])) {
  Object.defineProperty(StringDecoder.prototype, name, {
    configurable: true,
    get() {
      return read(this);
    },
  });
}

module.exports = { StringDecoder };
