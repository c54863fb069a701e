// FormData.
"use strict";

const { Blob, File } = require("./blob.cjs");
const { expose } = require("./contract.cjs");
const { iterateAsPairs } = require("./pairs.cjs");

/** @typedef {[string, string | InstanceType<typeof File>]} Entry */

/** @type {(value: unknown) => string} */
const text = (value) => `${value}`.toWellFormed();

/** @type {(name: unknown, value: unknown, filename: unknown) => Entry} */
function entry(name, value, filename) {
  if (!(value instanceof Blob)) {
    if (filename !== undefined) throw new TypeError("Only a Blob can be given a file name");
    return [text(name), text(value)];
  }
  if (value instanceof File && filename === undefined) return [text(name), value];
  return [text(name), new File([value], filename ?? "blob", value)];
}

class FormData {
  /** @type {Entry[]} */
  #list = [];

  static {
    iterateAsPairs(this, (form) => form.#list);
  }

  /** @param {unknown} [form] */
  constructor(form = undefined) {
    if (form !== undefined) throw new TypeError("FormData takes no argument; call append for each field");
  }

  /** @type {(name: unknown, value: unknown, filename?: unknown) => void} */
  append(name, value, filename = undefined) {
    if (arguments.length < 2) throw new TypeError("A field needs a name and a value");
    this.#list.push(entry(name, value, filename));
  }

  /** @type {(name: unknown, value: unknown, filename?: unknown) => void} */
  set(name, value, filename = undefined) {
    if (arguments.length < 2) throw new TypeError("A field needs a name and a value");
    const added = entry(name, value, filename);
    const first = this.#list.findIndex(([key]) => key === added[0]);
    this.delete(name);
    this.#list.splice(first < 0 ? this.#list.length : first, 0, added);
  }

  /** @param {unknown} name */
  delete(name) {
    this.#list = this.#list.filter(([key]) => key !== text(name));
  }

  /** @param {unknown} name */
  get(name) {
    return this.getAll(name)[0] ?? null;
  }

  /** @param {unknown} name */
  getAll(name) {
    return this.#list.filter(([key]) => key === text(name)).map(([, value]) => value);
  }

  /** @param {unknown} name */
  has(name) {
    return this.get(name) !== null;
  }

  [Symbol.for("hutch.inspect")]() {
    return Object.fromEntries(this.#list);
  }
}

expose(FormData);

module.exports = { FormData };
