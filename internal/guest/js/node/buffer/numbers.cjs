// Buffer's methods that read and write numbers, and that change their byte order.
"use strict";

const errors = () => require("../errors.cjs");

/** @type {Record<string, (this: Uint8Array, ...args: any[]) => unknown>} */
const methods = {};

/**
 * Throws for an offset at which so many bytes don't fit.
 * @param {Uint8Array} bytes
 * @param {unknown} offset
 * @param {number} size
 * @returns {never}
 */
function refuse(bytes, offset, size) {
  const { checkType, coded, outOfRange } = errors();
  checkType(offset, "offset", "number");
  if (Math.floor(Number(offset)) !== offset) throw outOfRange("offset", "an integer", offset);
  if (bytes.length < size) throw coded(RangeError, "ERR_BUFFER_OUT_OF_BOUNDS", "Attempt to access memory outside buffer bounds");
  throw outOfRange("offset", `>= 0 and <= ${bytes.length - size}`, offset);
}

// Parsers call these for every field, so each is one closure, which checks its offset by what indexing gives.

/**
 * Makes the methods for integers of one size and byte order.
 * @param {"Int" | "UInt"} kind
 * @param {number} size
 * @param {string} order
 */
function integer(kind, size, order) {
  const last = size - 1;
  const [lowest, highest, step] = order === "BE" ? [last, 0, -1] : [0, last, 1];
  const span = 2 ** (8 * size);
  const [min, max] = kind === "Int" ? [-span / 2, span / 2 - 1] : [0, span - 1];
  return {
    /** @this {Uint8Array} */
    read(offset = 0) {
      if (typeof offset !== "number" || this[offset] === undefined || this[offset + last] === undefined) refuse(this, offset, size);
      let value = this[offset + highest];
      for (let i = highest; i !== lowest; ) value = value * 256 + this[offset + (i -= step)];
      return value > max ? value - span : value;
    },
    /** @this {Uint8Array} @param {number} value */
    write(value, offset = 0) {
      value = +value;
      if (size === 1 && typeof offset !== "number") refuse(this, offset, size); // only here does Node check it first
      if (value < min || value > max) throw errors().outOfRange("value", `>= ${min} and <= ${max}`, value);
      if (typeof offset !== "number" || this[offset] === undefined || this[offset + last] === undefined) refuse(this, offset, size);
      for (let n = 0, i = offset + lowest, rest = value | 0; n < size; n++, i += step) {
        this[i] = rest;
        rest = n === 3 ? Math.floor(value / 2 ** 32) : rest >> 8;
      }
      return offset + size;
    },
  };
}

const scratch = new Uint8Array(8);

/**
 * Makes the methods for a number that passes through a typed array. Every machine that hutch runs on is little-endian.
 * @param {Float32ArrayConstructor | Float64ArrayConstructor | BigInt64ArrayConstructor | BigUint64ArrayConstructor} Type
 * @param {string} order
 */
function wide(Type, order) {
  const cell = new Type(scratch.buffer);
  const size = Type.BYTES_PER_ELEMENT;
  const last = size - 1;
  const flip = order === "BE" ? last : 0;
  const isBigInt = typeof cell[0] === "bigint";
  const [min, max] = Type === BigInt64Array ? [-(2n ** 63n), 2n ** 63n - 1n] : [0n, 2n ** 64n - 1n];
  return {
    /** @this {Uint8Array} */
    read(offset = 0) {
      if (typeof offset !== "number" || this[offset] === undefined || this[offset + last] === undefined) refuse(this, offset, size);
      for (let i = 0; i < size; i++) scratch[i ^ flip] = this[offset + i];
      return cell[0];
    },
    /** @this {Uint8Array} @param {any} value */
    write(value, offset = 0) {
      if (isBigInt && (value < min || value > max)) throw errors().outOfRange("value", `>= ${min}n and <= ${max}n`, value);
      if (typeof offset !== "number" || this[offset] === undefined || this[offset + last] === undefined) refuse(this, offset, size);
      cell[0] = value;
      for (let i = 0; i < size; i++) this[offset + i] = scratch[i ^ flip];
      return offset + size;
    },
  };
}

/**
 * Makes the methods whose last argument is the integer's size.
 * @param {"Int" | "UInt"} kind
 * @param {string} order
 */
function sized(kind, order) {
  /** @type {ReturnType<typeof integer>[]} */
  const bySize = [];
  /** @param {number} size */
  const pick = (size) =>
    (typeof size === "number" && bySize[size]) || (bySize[errors().checkInteger(size, "byteLength", 1, 6)] = integer(kind, size, order));
  return {
    /** @this {Uint8Array} @param {any} offset @param {number} size */
    read(offset, size) {
      return pick(size).read.call(this, offset ?? null); // here the offset has no default
    },
    /** @this {Uint8Array} @param {number} value @param {any} offset @param {number} size */
    write(value, offset, size) {
      return pick(size).write.call(this, value, offset ?? null);
    },
  };
}

/** @type {(type: string, pair: Record<"read" | "write", (typeof methods)[string]>) => void} */
function add(type, { read, write }) {
  for (const name of [type, type.replace("UInt", "Uint")]) [methods[`read${name}`], methods[`write${name}`]] = [read, write];
}

for (const kind of /** @type {const} */ (["Int", "UInt"])) {
  add(`${kind}8`, integer(kind, 1, "LE"));
  for (const order of ["LE", "BE"]) {
    add(`${kind}${order}`, sized(kind, order));
    add(`${kind}16${order}`, integer(kind, 2, order));
    add(`${kind}32${order}`, integer(kind, 4, order));
    add(`Big${kind}64${order}`, wide(kind === "Int" ? BigInt64Array : BigUint64Array, order));
  }
}
for (const order of ["LE", "BE"]) {
  add(`Float${order}`, wide(Float32Array, order));
  add(`Double${order}`, wide(Float64Array, order));
}
for (const bits of [16, 32, 64]) {
  methods[`swap${bits}`] = function () {
    if (this.length % (bits / 8) !== 0) {
      throw errors().coded(RangeError, "ERR_INVALID_BUFFER_SIZE", `Buffer size must be a multiple of ${bits}-bits`);
    }
    require("./encodings.cjs").go().swap(this, bits / 8);
    return this;
  };
}

module.exports = methods;
