// FormData.
"use strict";

const { Blob, File } = require("./blob.cjs");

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

  /** @type {(name: unknown, value: unknown, filename?: unknown) => void} */
  append(name, value, filename) {
    this.#list.push(entry(name, value, filename));
  }

  /** @type {(name: unknown, value: unknown, filename?: unknown) => void} */
  set(name, value, filename) {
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

  /** @type {(callback: Function, receiver?: unknown) => void} */
  forEach(callback, receiver) {
    for (const [name, value] of this) callback.call(receiver, value, name, this);
  }

  /** @returns {Generator<Entry>} */
  *entries() {
    for (let i = 0; i < this.#list.length; i++) yield [...this.#list[i]];
  }

  *keys() {
    for (const [name] of this) yield name;
  }

  *values() {
    for (const [, value] of this) yield value;
  }

  [Symbol.iterator]() {
    return this.entries();
  }

  get [Symbol.toStringTag]() {
    return "FormData";
  }

  [Symbol.for("hutch.inspect")]() {
    return Object.fromEntries(this);
  }
}

module.exports = { FormData };
