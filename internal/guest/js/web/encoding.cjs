// TextEncoder and TextDecoder.
"use strict";

const { coded, dictionary, expose, wrongType } = require("./contract.cjs");
const { charset, concat, decodeValid, encode, view } = require("./octets.cjs");

const NOTHING = new Uint8Array(0);

class TextEncoder {
  get encoding() {
    return "utf-8";
  }

  encode(input = "") {
    return encode(input);
  }

  /**
   * @param {string} source
   * @param {Uint8Array} destination
   */
  encodeInto(source, destination) {
    if (typeof source !== "string") throw wrongType("source", "a string");
    if (!(destination instanceof Uint8Array)) throw wrongType("destination", "a Uint8Array");
    // No code unit takes less than a byte. Half a pair at the cut becomes three, which can't fit.
    const bytes = encode(source.slice(0, destination.length));
    let written = Math.min(bytes.length, destination.length);
    while (written < bytes.length && bytes[written] >> 6 === 2) written--; // no half characters
    const fitting = bytes.subarray(0, written);
    destination.set(fitting);
    return { read: bytes.length === written && source.length <= destination.length ? source.length : decodeValid(fitting)?.length, written };
  }
}

/** @param {string} label */
function encodingOf(label) {
  const tidy = label.replace(/^[\t\n\f\r ]+|[\t\n\f\r ]+$/g, "").replace(/[A-Z]+/g, (letters) => letters.toLowerCase());
  const name = tidy === "utf-8" || tidy === "utf8" ? "utf-8" : charset().nameOf(tidy);
  if (!name) throw coded(RangeError, "ERR_ENCODING_NOT_SUPPORTED", `The "${label}" encoding is not supported`);
  return name;
}

class TextDecoder {
  #encoding;
  #fatal;
  #ignoreBOM;
  /** @type {{ held: Uint8Array, state?: object, started: boolean } | undefined} What a call with `stream` left for the next. */
  #carried;

  /** @param {{ fatal?: boolean, ignoreBOM?: boolean }} [options] */
  constructor(label = "utf-8", options = undefined) {
    const { fatal, ignoreBOM } = dictionary(options, "options");
    this.#encoding = label === "utf-8" ? label : encodingOf(`${label}`);
    this.#fatal = Boolean(fatal);
    this.#ignoreBOM = Boolean(ignoreBOM);
  }

  get encoding() {
    return this.#encoding;
  }

  get fatal() {
    return this.#fatal;
  }

  get ignoreBOM() {
    return this.#ignoreBOM;
  }

  /**
   * @param {unknown} input
   * @param {{ stream?: boolean }} [options]
   */
  decode(input = NOTHING, options = undefined) {
    const given = view(input);
    if (!given) throw wrongType("input", "an ArrayBuffer or a view of one");
    const stream = Boolean(options !== undefined && dictionary(options, "options").stream);
    const before = this.#carried;
    this.#carried = undefined;
    const bytes = before?.held.length ? concat([before.held, given]) : given;

    const valid = this.#encoding === "utf-8" ? decodeValid(bytes) : undefined;
    const { text, read, state } =
      valid === undefined
        ? charset().decode(this.#encoding, bytes, { fatal: this.#fatal, stream, state: before?.state })
        : { text: valid, read: bytes.length, state: undefined };
    if (stream) this.#carried = { held: bytes.slice(read), state, started: before?.started || text !== "" };
    const hasBOM = text[0] === "\ufeff" && !before?.started && this.#encoding.startsWith("utf-");
    return hasBOM && !this.#ignoreBOM ? text.slice(1) : text;
  }

  [Symbol.for("hutch.inspect")]() {
    return { encoding: this.encoding, fatal: this.fatal, ignoreBOM: this.ignoreBOM };
  }
}

expose(TextDecoder, TextEncoder);

module.exports = { TextEncoder, TextDecoder };
