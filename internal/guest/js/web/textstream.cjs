// TextEncoderStream and TextDecoderStream.
"use strict";

const { expose, wrongType } = require("./contract.cjs");
const { TextDecoder } = require("./encoding.cjs");
const { encode } = require("./octets.cjs");
const { TransformStream } = require("./stream/transform.cjs");

/**
 * Makes a stream that passes on what two functions give, unless that is empty.
 * @param {(chunk: unknown) => string | Uint8Array} convert
 * @param {() => string | Uint8Array} finish
 */
function converter(convert, finish) {
  /** @typedef {{ enqueue(chunk: unknown): void }} Controller */
  /** @type {(controller: Controller, output: string | Uint8Array) => unknown} */
  const emit = (controller, output) => output.length > 0 && controller.enqueue(output);
  return new TransformStream({
    transform: (/** @type {unknown} */ chunk, /** @type {Controller} */ controller) => emit(controller, convert(chunk)),
    flush: (/** @type {Controller} */ controller) => emit(controller, finish()),
  });
}

class TextEncoderStream {
  /** The first half of a surrogate pair, which ended the last chunk. */
  #held = "";
  #stream = converter(
    (chunk) => {
      const text = `${this.#held}${chunk}`;
      this.#held = /[\ud800-\udbff]/.test(text.slice(-1)) ? text.slice(-1) : "";
      return encode(this.#held ? text.slice(0, -1) : text);
    },
    () => encode(this.#held),
  );

  get encoding() {
    return "utf-8";
  }

  get readable() {
    return this.#stream.readable;
  }

  get writable() {
    return this.#stream.writable;
  }
}

class TextDecoderStream {
  #decoder;
  #stream = converter(
    (chunk) => {
      if (chunk === undefined) throw wrongType("chunk", "an ArrayBuffer or a view of one");
      return this.#decoder.decode(chunk, { stream: true });
    },
    () => this.#decoder.decode(),
  );

  /** @param {{ fatal?: boolean, ignoreBOM?: boolean }} [options] */
  constructor(label = "utf-8", options = undefined) {
    this.#decoder = new TextDecoder(label, options);
  }

  get encoding() {
    return this.#decoder.encoding;
  }

  get fatal() {
    return this.#decoder.fatal;
  }

  get ignoreBOM() {
    return this.#decoder.ignoreBOM;
  }

  get readable() {
    return this.#stream.readable;
  }

  get writable() {
    return this.#stream.writable;
  }
}

expose(TextDecoderStream, TextEncoderStream);

module.exports = { TextDecoderStream, TextEncoderStream };
