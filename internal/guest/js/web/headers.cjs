// Headers.
"use strict";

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
  #frozen = false;

  static {
    freeze = (headers) => {
      headers.#frozen = true;
      return headers;
    };
    copy = (headers) => (headers.#frozen ? freeze(new Headers(headers)) : new Headers(headers));
  }

  /** @param {any} init */
  constructor(init = []) {
    if (typeof init !== "object" || init === null) throw new TypeError("Headers must be an object, or a list of pairs");
    for (const field of Symbol.iterator in init ? init : Object.entries(init)) {
      const pair = typeof field === "string" ? [] : [...field];
      if (pair.length !== 2) throw new TypeError("Each header must be a pair of a name and a value");
      this.append(pair[0], pair[1]);
    }
  }

  #writable() {
    if (this.#frozen) throw new TypeError("These headers are immutable; copy them with new Headers()");
    return this.#fields;
  }

  /** @type {(name: unknown, value: unknown) => void} */
  append(name, value) {
    const key = checkName(name);
    this.#writable().set(key, [...(this.#fields.get(key) ?? []), checkValue(key, value)]);
  }

  /** @type {(name: unknown, value: unknown) => void} */
  set(name, value) {
    const key = checkName(name);
    this.#writable().set(key, [checkValue(key, value)]);
  }

  /** @param {unknown} name */
  delete(name) {
    this.#writable().delete(checkName(name));
  }

  /** @param {unknown} name */
  get(name) {
    const key = checkName(name);
    return this.#fields.get(key)?.join(key === "cookie" ? "; " : ", ") ?? null;
  }

  /** @param {unknown} name */
  has(name) {
    return this.#fields.has(checkName(name));
  }

  getSetCookie() {
    return [...(this.#fields.get("set-cookie") ?? [])];
  }

  /** @type {(callback: Function, receiver?: unknown) => void} */
  forEach(callback, receiver) {
    for (const [name, value] of this) callback.call(receiver, value, name, this);
  }

  *entries() {
    for (const name of [...this.#fields.keys()].sort()) {
      for (const value of name === "set-cookie" ? this.getSetCookie() : [this.get(name)]) {
        if (value !== null) yield [name, value];
      }
    }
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
    return "Headers";
  }

  [Symbol.for("hutch.inspect")]() {
    return Object.fromEntries([...this.keys()].map((name) => [name, this.get(name)]));
  }
}

module.exports = { Headers, TOKEN, copy, freeze };
