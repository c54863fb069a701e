// Comparing Buffers, and searching them.
"use strict";

const { checkOffset, range } = require("./core.cjs");
const { codecFor, codecs, go } = require("./encodings.cjs");

// Up to here, a loop costs about as much as a call to Go.
const SHORT = 64;

const { indexOf, lastIndexOf } = Uint8Array.prototype;

/** @type {(value: unknown, name: string) => Uint8Array} */
function checkBytes(value, name) {
  if (value instanceof Uint8Array) return value;
  throw require("../errors.cjs").invalidArgType(name, "a Buffer or a Uint8Array", value);
}

/** @type {(a: Uint8Array, b: Uint8Array) => number} */
function order(a, b) {
  const shared = a.length < b.length ? a.length : b.length;
  if (shared > SHORT) return go().compare(a, b);
  for (let i = 0; i < shared; i++) {
    if (a[i] !== b[i]) return a[i] < b[i] ? -1 : 1;
  }
  return Math.sign(a.length - b.length);
}

/** @type {(bytes: Uint8Array, start: unknown, end: unknown, name: string) => Uint8Array} */
function part(bytes, start = 0, end = bytes.length, name) {
  const first = checkOffset(start, `${name}Start`);
  const last = checkOffset(end, `${name}End`, bytes.length);
  return range(bytes, first < last ? first : last, last);
}

/** @type {(haystack: Uint8Array, value: unknown, offset: unknown, encoding: unknown, direction: 1 | -1) => number} */
function search(haystack, value, offset, encoding, direction) {
  if (typeof offset === "string") [offset, encoding] = [undefined, offset];
  const backwards = direction < 0;
  const { length } = haystack;
  let from = Math.trunc(Number(offset));
  if (Number.isNaN(from)) from = backwards ? length : 0;
  if (from < 0) from += length;

  let needle;
  if (typeof value === "number") needle = [value & 255];
  else if (typeof value === "string") needle = new Uint8Array(codecFor(encoding).encode(value));
  else if (value instanceof Uint8Array) needle = value;
  else throw require("../errors.cjs").invalidArgType("value", "a number, a string, a Buffer or a Uint8Array", value);

  if (needle.length > 0 && from < 0 && backwards) return -1;
  from = Math.max(Math.min(from, length), 0);
  if (needle.length === 0) return from;
  const step = typeof value !== "number" && encoding && codecs[`${encoding}`.toLowerCase()] === codecs.utf16le ? 2 : 1;
  if (needle.length === 1 && step === 1) return (backwards ? lastIndexOf : indexOf).call(haystack, needle[0], from);
  return go().search(haystack, /** @type {Uint8Array} */ (needle), { from, step, backwards });
}

/** @type {Record<string, (this: Uint8Array, ...args: unknown[]) => unknown>} */
const methods = {
  compare(target, targetStart, targetEnd, sourceStart, sourceEnd) {
    const other = part(checkBytes(target, "target"), targetStart, targetEnd, "target");
    return order(part(this, sourceStart, sourceEnd, "source"), other);
  },
  equals(other) {
    const bytes = checkBytes(other, "otherBuffer");
    return this.length === bytes.length && order(this, bytes) === 0;
  },
  includes(value, offset, encoding) {
    return search(this, value, offset, encoding, 1) >= 0;
  },
  indexOf(value, offset, encoding) {
    return search(this, value, offset, encoding, 1);
  },
  lastIndexOf(value, offset, encoding) {
    return search(this, value, offset, encoding, -1);
  },
};

/** @type {(a: unknown, b: unknown) => number} */
const compare = (a, b) => order(checkBytes(a, "buf1"), checkBytes(b, "buf2"));

module.exports = { methods, statics: { compare } };
