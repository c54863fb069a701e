// Blob and File.
"use strict";

const { concat, decode, encode, streamOf, view } = require("./octets.cjs");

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
   * @param {{ type?: string }} [options]
   */
  constructor(parts = [], options) {
    if (typeof parts !== "object") throw new TypeError("The parts of a Blob must be an array");
    this.#bytes = concat([...parts].map((part) => (part instanceof Blob ? bytesOf(part) : (view(part) ?? encode(part)))));
    const type = `${options?.type ?? ""}`;
    this.#type = /[^ -~]/.test(type) ? "" : type.toLowerCase();
  }

  get size() {
    return this.#bytes.length;
  }

  get type() {
    return this.#type;
  }

  /** @type {(start?: number, end?: number, type?: string) => Blob} */
  slice(start, end, type) {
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
    return streamOf(this.#bytes);
  }

  get [Symbol.toStringTag]() {
    return "Blob";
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
  constructor(parts, name, options) {
    super(parts, options);
    this.#name = `${name}`.toWellFormed();
    this.#lastModified = Number(options?.lastModified ?? Date.now());
  }

  get name() {
    return this.#name;
  }

  get lastModified() {
    return this.#lastModified;
  }

  get [Symbol.toStringTag]() {
    return "File";
  }
}

module.exports = { Blob, File, bytesOf };
