// Random bytes and numbers.
"use strict";

const web = require("../../web/crypto.cjs");
const { view } = require("../../web/crypto/go.cjs");
const { checkType, invalidArgType, outOfRange } = require("../errors.cjs");
const { MAX_INT32, toBuffer, withCallback, withOptionalCallback } = require("./values.cjs");

/** randomInt draws this many values at a time: six bytes' worth. */
const DRAW = 2 ** 48;

/**
 * Reads a size or an offset. Node drops its fraction.
 * @param {any} value
 * @param {string} name
 * @param {number} max
 */
function count(value, name, max, unit = 1) {
  checkType(value, name, "number");
  if (!(value >= 0 && value * unit <= max)) throw outOfRange(name, `>= 0 && <= ${max / unit}`, value);
  return Math.trunc(value * unit);
}

const randomBytes = withOptionalCallback((size) => toBuffer(web.randomBytes(count(size, "size", MAX_INT32))));

/**
 * @param {any} target
 * @param {unknown} offset In elements, as the size is.
 * @param {unknown} [size]
 */
function randomFillSync(target, offset = 0, size = undefined) {
  const bytes = view(target);
  if (!bytes) throw invalidArgType("buf", "an instance of ArrayBuffer or ArrayBufferView", target);
  const unit = target.BYTES_PER_ELEMENT ?? 1;
  const start = count(offset, "offset", bytes.length, unit);
  const rest = bytes.length - start;
  bytes.set(web.randomBytes(size === undefined ? rest : count(size, "size", rest, unit)), start);
  return target;
}

/** @type {(min: number, max: number) => number} */
function intBetween(min, max) {
  if (!Number.isSafeInteger(min)) throw invalidArgType("min", "a safe integer", min);
  if (!Number.isSafeInteger(max)) throw invalidArgType("max", "a safe integer", max);
  const range = max - min;
  if (range <= 0) throw outOfRange("max", `greater than the value of "min" (${min})`, max);
  if (range >= DRAW) throw outOfRange("max - min", `<= ${DRAW - 1}`, range);
  // A draw from the last, partial run of the range would favour the low values.
  for (const fair = DRAW - (DRAW % range); ; ) {
    const drawn = parseInt(web.randomBytes(6).toHex(), 16);
    if (drawn < fair) return min + (drawn % range);
  }
}

const drawInt = withOptionalCallback(intBetween);

/** @param {unknown[]} args The minimum may be left out. */
const randomInt = (...args) => (args[1] === undefined || typeof args[1] === "function" ? drawInt(0, ...args) : drawInt(...args));

module.exports = {
  /** @param {ArrayBufferView} array */
  getRandomValues: (array) => web.crypto.getRandomValues(array),
  pseudoRandomBytes: randomBytes,
  randomBytes,
  randomFill: withCallback(randomFillSync),
  randomFillSync,
  randomInt,
  randomUUID: () => web.crypto.randomUUID(),
};
