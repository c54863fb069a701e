// URLSearchParams.
"use strict";

const percent = require("./percent.cjs");

/** @type {(value: unknown) => string} */
const text = (value) => `${value}`.toWellFormed();

/**
 * @param {string} query
 * @returns {[string, string][]}
 */
function parse(query) {
  return query
    .split("&")
    .filter(Boolean)
    .map((field) => {
      const [name, ...value] = field.replaceAll("+", " ").split("=");
      return [percent.decode(name), percent.decode(value.join("="))];
    });
}

/**
 * Ties a URL's parameters to it. The function that it gives loads a new query.
 * @type {(params: URLSearchParams, onChange: (query: string) => void) => (query: string) => void}
 */
let attach;

class URLSearchParams {
  /** @type {[string, string][]} */
  #list = [];
  /** @type {((query: string) => void) | undefined} */
  #onChange;

  static {
    attach = (params, onChange) => {
      params.#onChange = onChange;
      return (query) => void (params.#list = parse(query));
    };
  }

  /** @param {any} init */
  constructor(init = "") {
    if (typeof init !== "object" || init === null) {
      this.#list = parse(text(init).replace(/^\?/, ""));
      return;
    }
    for (const [...pair] of Symbol.iterator in init ? init : Object.entries(init)) {
      if (pair.length !== 2) throw new TypeError("Each query pair must have a name and a value");
      this.#list.push([text(pair[0]), text(pair[1])]);
    }
  }

  #changed() {
    this.#onChange?.(this.toString());
  }

  /** @type {(name: unknown, value?: unknown) => (pair: string[]) => boolean} */
  #matcher(name, value) {
    const [wantedName, wantedValue] = [text(name), text(value)];
    return (pair) => pair[0] === wantedName && (value === undefined || pair[1] === wantedValue);
  }

  get size() {
    return this.#list.length;
  }

  /** @type {(name: unknown, value: unknown) => void} */
  append(name, value) {
    this.#list.push([text(name), text(value)]);
    this.#changed();
  }

  /** @type {(name: unknown, value?: unknown) => void} */
  delete(name, value) {
    const matches = this.#matcher(name, value);
    this.#list = this.#list.filter((pair) => !matches(pair));
    this.#changed();
  }

  /** @param {unknown} name */
  get(name) {
    return this.#list.find(this.#matcher(name))?.[1] ?? null;
  }

  /** @param {unknown} name */
  getAll(name) {
    return this.#list.filter(this.#matcher(name)).map((pair) => pair[1]);
  }

  /** @type {(name: unknown, value?: unknown) => boolean} */
  has(name, value) {
    return this.#list.some(this.#matcher(name, value));
  }

  /** @type {(name: unknown, value: unknown) => void} */
  set(name, value) {
    const matches = this.#matcher(name);
    const first = this.#list.find(matches);
    if (!first) return this.append(name, value);
    first[1] = text(value);
    this.#list = this.#list.filter((pair) => pair === first || !matches(pair));
    this.#changed();
  }

  sort() {
    this.#list.sort(([a], [b]) => Number(a > b) - Number(a < b));
    this.#changed();
  }

  /** @type {(callback: Function, receiver?: unknown) => void} */
  forEach(callback, receiver) {
    for (const [name, value] of this) callback.call(receiver, value, name, this);
  }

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
    return "URLSearchParams";
  }

  toString() {
    const fields = this.#list.map((pair) => pair.map((part) => percent.encode(part, /[^\w*.\- ]+/g)).join("="));
    return fields.join("&").replaceAll(" ", "+");
  }
}

module.exports = { URLSearchParams, attach };
