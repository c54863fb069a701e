// Headers.
"use strict";

const { expose, isObject } = require("./contract.cjs");
const { iterateAsPairs } = require("./pairs.cjs");

/** What a method, or the name of a header, must be. */
const TOKEN = /^[\w!#$%&'*+.^`|~-]+$/;

/** @param {unknown} name */
function checkName(name) {
  if (!TOKEN.test(`${name}`)) throw new TypeError(`"${name}" is an invalid header name.`);
  return `${name}`.toLowerCase();
}

/**
 * The error leaves the value out, since it may be a credential.
 * @param {string} name
 * @param {unknown} value
 */
function checkValue(name, value) {
  const text = `${value}`.replace(/^[\t\n\r ]+|[\t\n\r ]+$/g, "");
  if (/[\0\r\n\u0100-\uffff]/.test(text)) {
    throw new TypeError(`The header "${name}" has an invalid value: it must be one line of Latin-1.`);
  }
  return text;
}

/** @type {(headers: Headers) => Headers} Makes headers read-only. */
let freeze;
/** @type {(headers: Headers) => Headers} Copies headers, and whether they are read-only. */
let copy;

class Headers {
  /** @type {Map<string, string[]>} */
  #fields = new Map();
  /** @type {[string, string][] | undefined} The fields in order, until one changes. */
  #sorted;
  #frozen = false;

  static {
    iterateAsPairs(this, (headers) => (headers.#sorted ??= headers.#sort()));
    freeze = (headers) => {
      headers.#frozen = true;
      return headers;
    };
    copy = (headers) => (headers.#frozen ? freeze(new Headers(headers)) : new Headers(headers));
  }

  /** @param {any} init */
  constructor(init = []) {
    if (!isObject(init)) throw new TypeError("Headers must be an object, or a list of pairs");
    for (const field of Symbol.iterator in init ? /** @type {any} */ (init) : Object.entries(init)) {
      const pair = typeof field === "string" ? [] : [...field];
      if (pair.length !== 2) throw new TypeError("Each header must be a pair of a name and a value");
      this.append(pair[0], pair[1]);
    }
  }

  #writable() {
    if (this.#frozen) throw new TypeError("These headers are immutable; copy them with new Headers()");
    this.#sorted = undefined;
    return this.#fields;
  }

  /** @returns {[string, string][]} */
  #sort() {
    return [...this.#fields.keys()].sort().flatMap((name) => {
      const values = name === "set-cookie" ? this.getSetCookie() : [this.#joined(name) ?? ""];
      return values.map((value) => /** @type {[string, string]} */ ([name, value]));
    });
  }

  /** @param {string} key */
  #joined(key) {
    return this.#fields.get(key)?.join(key === "cookie" ? "; " : ", ") ?? null;
  }

  /** @type {(name: unknown, value: unknown) => void} */
  append(name, value) {
    if (arguments.length < 2) throw new TypeError("A header needs a name and a value");
    const key = checkName(name);
    this.#writable().set(key, [...(this.#fields.get(key) ?? []), checkValue(key, value)]);
  }

  /** @type {(name: unknown, value: unknown) => void} */
  set(name, value) {
    if (arguments.length < 2) throw new TypeError("A header needs a name and a value");
    const key = checkName(name);
    this.#writable().set(key, [checkValue(key, value)]);
  }

  /** @param {unknown} name */
  delete(name) {
    this.#writable().delete(checkName(name));
  }

  /** @param {unknown} name */
  get(name) {
    return this.#joined(checkName(name));
  }

  /** @param {unknown} name */
  has(name) {
    return this.#fields.has(checkName(name));
  }

  getSetCookie() {
    return [...(this.#fields.get("set-cookie") ?? [])];
  }

  [Symbol.for("hutch.inspect")]() {
    return Object.fromEntries(this.#sort().map(([name]) => [name, this.#joined(name)]));
  }
}

expose(Headers);

module.exports = { Headers, TOKEN, copy, freeze };
