// The methods of numbers, arrays and strings that take a locale. globals.cjs puts them on the prototypes.
"use strict";

const { apply } = Reflect;
const { valueOf: numberOf } = Number.prototype;
const { valueOf: bigintOf } = BigInt.prototype;
const { toLowerCase, toUpperCase } = String.prototype;
const { at: typedArrayAt } = Uint8Array.prototype;

/** @type {typeof import("./number.cjs") | undefined} */
let numbers;
/** @type {typeof import("./collator.cjs") | undefined} */
let collators;
/** @type {import("./collator.cjs").Compare | undefined} */
let defaultCompare;

/** @type {(value: number | bigint, locales: unknown, options: unknown) => string} */
const formatNumber = (value, locales, options) => (numbers ??= require("./number.cjs")).formatOnce(value, locales, options);

/** @type {(locales: unknown, options: unknown) => import("./collator.cjs").Compare} */
const compareFor = (locales, options) => (collators ??= require("./collator.cjs")).compareFor(locales, options);

/** @type {(value: unknown, method: string) => string} */
function textOf(value, method) {
  if (value === undefined || value === null) throw new TypeError(`String.prototype.${method} called on null or undefined`);
  return `${value}`;
}

/**
 * Throws for the few languages that have their own rules of case. So a default locale that isn't exact seldom matters here.
 * @param {unknown} locales
 */
function checkCasing(locales) {
  const { canonicalLocales, inexact } = require("./options.cjs");
  const [tag = ""] = canonicalLocales(locales);
  if (/^(az|el|lt|tr)(-|$)/.test(tag)) throw inexact(`the rules of case for "${tag}"`, 'name a locale such as "en-US"');
}

/**
 * The arrays that are being joined. One that holds itself gives "" there, as in Node.
 * @type {Set<unknown>}
 */
const joining = new Set();

/** @type {(list: any, locales: unknown, options: unknown) => string} */
function joinLocally(list, locales, options) {
  if (joining.has(list)) return "";
  joining.add(list);
  try {
    let text = "";
    for (let i = 0, length = Math.trunc(list.length); i < length; i++) {
      const item = list[i];
      text += `${i > 0 ? "," : ""}${item === undefined || item === null ? "" : item.toLocaleString(locales, options)}`;
    }
    return text;
  } finally {
    joining.delete(list);
  }
}

/** @typedef {Record<string, (this: any, ...args: any[]) => unknown>} Methods */

/** @type {Record<string, Methods>} */
module.exports = {
  Number: {
    toLocaleString(locales = undefined, options = undefined) {
      return formatNumber(apply(numberOf, this, []), locales, options);
    },
  },
  BigInt: {
    toLocaleString(locales = undefined, options = undefined) {
      return formatNumber(apply(bigintOf, this, []), locales, options);
    },
  },
  Array: {
    toLocaleString(locales = undefined, options = undefined) {
      if (this === undefined || this === null) throw new TypeError("Array.prototype.toLocaleString called on null or undefined");
      return joinLocally(Object(this), locales, options);
    },
  },
  TypedArray: {
    toLocaleString(locales = undefined, options = undefined) {
      apply(typedArrayAt, this, [0]); // throws for anything but a typed array
      return joinLocally(this, locales, options);
    },
  },
  String: {
    localeCompare(that, locales, options) {
      const text = typeof this === "string" ? this : textOf(this, "localeCompare");
      if (locales === undefined && options === undefined) return (defaultCompare ??= compareFor(undefined, undefined))(text, that);
      return compareFor(locales, options)(text, that);
    },
    toLocaleLowerCase(locales = undefined) {
      const text = textOf(this, "toLocaleLowerCase");
      checkCasing(locales);
      return apply(toLowerCase, text, []);
    },
    toLocaleUpperCase(locales = undefined) {
      const text = textOf(this, "toLocaleUpperCase");
      checkCasing(locales);
      return apply(toUpperCase, text, []);
    },
  },
};
// Default parameters would give it this length too, and slow every sort.
Reflect.defineProperty(module.exports.String.localeCompare, "length", { value: 1 });
