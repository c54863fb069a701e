// TextEncoder, and TextDecoder for UTF-8.
"use strict";

class TextEncoder {
  get encoding() {
    return "utf-8";
  }

  encode(input = "") {
    return new Uint8Array(natives.encode(`${input}`.toWellFormed()));
  }

  /**
   * @param {string} source
   * @param {Uint8Array} destination
   */
  encodeInto(source, destination) {
    const bytes = this.encode(source);
    let written = Math.min(bytes.length, destination.length);
    while (written < bytes.length && bytes[written] >> 6 === 2) written--; // no half characters
    const fitting = bytes.slice(0, written);
    destination.set(fitting);
    return { read: natives.decode(fitting.buffer)?.length, written };
  }
}

/**
 * Measures the sequence that starts at a byte.
 * @param {Uint8Array} bytes
 * @param {number} start
 * @returns {{ valid: number, needed: number }} How many bytes fit it, and how many it takes.
 */
function measure(bytes, start) {
  const lead = bytes[start];
  if (lead < 0x80) return { valid: 1, needed: 1 };
  if (lead < 0xc2 || lead > 0xf4) return { valid: 1, needed: 0 };
  const needed = lead < 0xe0 ? 2 : lead < 0xf0 ? 3 : 4;
  // The second byte's range rules out overlong forms, surrogates and all past U+10FFFF.
  let low = lead === 0xe0 ? 0xa0 : lead === 0xf0 ? 0x90 : 0x80;
  let high = lead === 0xed ? 0x9f : lead === 0xf4 ? 0x8f : 0xbf;
  let valid = 1;
  for (; valid < needed && bytes[start + valid] >= low && bytes[start + valid] <= high; valid++) [low, high] = [0x80, 0xbf];
  return { valid, needed };
}

class TextDecoder {
  #fatal;
  #ignoreBOM;
  #atStart = true;
  #held = new Uint8Array(0);

  /** @param {{ fatal?: boolean, ignoreBOM?: boolean }} [options] */
  constructor(label = "utf-8", options) {
    if (!/^\s*(unicode-1-1-)?utf-?8\s*$/i.test(label)) {
      throw new RangeError(`the embedded runtime decodes only UTF-8, not "${label}"; ${natives.useNode()}`);
    }
    this.#fatal = Boolean(options?.fatal);
    this.#ignoreBOM = Boolean(options?.ignoreBOM);
  }

  get encoding() {
    return "utf-8";
  }

  get fatal() {
    return this.#fatal;
  }

  get ignoreBOM() {
    return this.#ignoreBOM;
  }

  /**
   * @param {ArrayBuffer | ArrayBufferView} input
   * @param {{ stream?: boolean }} [options]
   */
  decode(input = new ArrayBuffer(0), options) {
    const isView = ArrayBuffer.isView(input);
    if (!isView && !(input instanceof ArrayBuffer)) throw new TypeError("The input must be an ArrayBuffer or a view of one");
    const bytes = new Uint8Array(this.#held.length + input.byteLength);
    bytes.set(this.#held);
    bytes.set(isView ? new Uint8Array(input.buffer, input.byteOffset, input.byteLength) : new Uint8Array(input), this.#held.length);
    this.#held = new Uint8Array(0);

    const stream = Boolean(options?.stream);
    const text = natives.decode(bytes.buffer) ?? this.#repair(bytes, stream);
    const skip = this.#atStart && !this.#ignoreBOM && text.startsWith("\ufeff");
    this.#atStart = !stream || (this.#atStart && text === "");
    return skip ? text.slice(1) : text;
  }

  /**
   * Decodes bytes that aren't all UTF-8, or that stop within a character.
   * @param {Uint8Array} bytes
   * @param {boolean} stream
   */
  #repair(bytes, stream) {
    let text = "";
    let run = 0;
    for (let i = 0; i < bytes.length; ) {
      const { valid, needed } = measure(bytes, i);
      if (valid !== needed) {
        text += natives.decode(bytes.slice(run, i).buffer);
        run = i + valid;
        if (stream && needed > 0 && run === bytes.length) this.#held = bytes.slice(i);
        else if (this.#fatal) throw new TypeError("The data is not valid UTF-8");
        else text += "\ufffd";
      }
      i += valid;
    }
    return text + natives.decode(bytes.slice(run).buffer);
  }
}

module.exports = { TextEncoder, TextDecoder };
