// Blob and File.
"use strict";

const { checkCount, dictionary, expose, isObject, wrongType, wrongValue } = require("./contract.cjs");
const { concat, decode, encode, feedOf, view } = require("./octets.cjs");

/** @type {(blob: Blob) => Uint8Array} Gives a blob's own bytes, which must not be changed. */
let bytesOf;

class Blob {
  #bytes;
  #type;

  static {
    bytesOf = (blob) => blob.#bytes;
  }

  /**
   * @param {Iterable<unknown>} parts
   * @param {{ type?: string, endings?: string }} [options]
   */
  constructor(parts = [], options = undefined) {
    if (!isObject(parts) || !(Symbol.iterator in parts)) throw wrongType("parts", "an array");
    const { endings = "transparent", type: given = "" } = dictionary(options, "options");
    if (endings !== "transparent" && endings !== "native") throw wrongValue("options.endings", '"transparent" or "native"');
    /** @param {unknown} part */
    const text = (part) => (endings === "native" ? `${part}`.replace(/\r?\n/g, natives.platform() === "win32" ? "\r\n" : "\n") : part);
    this.#bytes = concat([...parts].map((part) => (part instanceof Blob ? bytesOf(part) : (view(part) ?? encode(text(part))))));
    const type = `${given}`;
    this.#type = /[^ -~]/.test(type) ? "" : type.toLowerCase();
  }

  get size() {
    return this.#bytes.length;
  }

  get type() {
    return this.#type;
  }

  /** @type {(start?: number, end?: number, type?: string) => Blob} */
  slice(start = 0, end = undefined, type = "") {
    return new Blob([this.#bytes.subarray(start, end)], { type });
  }

  async arrayBuffer() {
    return this.#bytes.slice().buffer;
  }

  async bytes() {
    return this.#bytes.slice();
  }

  async text() {
    return decode(this.#bytes);
  }

  stream() {
    return require("./stream/feed.cjs").streamFrom(feedOf(this.#bytes));
  }

  [Symbol.for("hutch.inspect")]() {
    return { size: this.size, type: this.type };
  }
}

class File extends Blob {
  #name;
  #lastModified;

  /**
   * @param {Iterable<unknown>} parts
   * @param {unknown} name
   * @param {{ type?: string, lastModified?: number }} [options]
   */
  constructor(parts, name, options = undefined) {
    checkCount(arguments.length, 2);
    super(parts, options);
    this.#name = `${name}`.toWellFormed();
    this.#lastModified = Number(options?.lastModified ?? Date.now()) || 0;
  }

  get name() {
    return this.#name;
  }

  get lastModified() {
    return this.#lastModified;
  }

  [Symbol.for("hutch.inspect")]() {
    return { size: this.size, type: this.type, name: this.name, lastModified: this.lastModified };
  }
}

expose(Blob, File);

module.exports = { Blob, File, bytesOf };
