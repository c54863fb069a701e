// URLSearchParams.
"use strict";

const { checkCount, coded, expose, isObject } = require("./contract.cjs");
const { iterateAsPairs } = require("./pairs.cjs");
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
    iterateAsPairs(this, (params) => params.#list);
    attach = (params, onChange) => {
      params.#onChange = onChange;
      return (query) => void (params.#list = parse(query));
    };
  }

  /** @param {any} init */
  constructor(init = "") {
    if (!isObject(init)) {
      this.#list = parse(text(init).replace(/^\?/, ""));
      return;
    }
    const iterate = init[Symbol.iterator] ?? undefined;
    if (iterate !== undefined && typeof iterate !== "function") {
      throw coded(TypeError, "ERR_ARG_NOT_ITERABLE", "Query pairs must be iterable");
    }
    for (const field of iterate ? /** @type {any} */ (init) : Object.entries(init)) {
      const pair = isObject(field) && Symbol.iterator in field ? Array.from(/** @type {any} */ (field)) : [];
      if (pair.length !== 2) throw coded(TypeError, "ERR_INVALID_TUPLE", "Each query pair must have a name and a value");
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
    checkCount(arguments.length, 2);
    this.#list.push([text(name), text(value)]);
    this.#changed();
  }

  /** @type {(name: unknown, value?: unknown) => void} */
  delete(name, value = undefined) {
    checkCount(arguments.length, 1);
    const matches = this.#matcher(name, value);
    this.#list = this.#list.filter((pair) => !matches(pair));
    this.#changed();
  }

  /** @param {unknown} name */
  get(name) {
    checkCount(arguments.length, 1);
    return this.#list.find(this.#matcher(name))?.[1] ?? null;
  }

  /** @param {unknown} name */
  getAll(name) {
    checkCount(arguments.length, 1);
    return this.#list.filter(this.#matcher(name)).map((pair) => pair[1]);
  }

  /** @type {(name: unknown, value?: unknown) => boolean} */
  has(name, value = undefined) {
    checkCount(arguments.length, 1);
    return this.#list.some(this.#matcher(name, value));
  }

  /** @type {(name: unknown, value: unknown) => void} */
  set(name, value) {
    checkCount(arguments.length, 2);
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

  toString() {
    const fields = this.#list.map((pair) => pair.map((part) => percent.encode(part, /[^\w*.\- ]+/g)).join("="));
    return fields.join("&").replaceAll(" ", "+");
  }
}

expose(URLSearchParams);

module.exports = { URLSearchParams, attach, parse };
