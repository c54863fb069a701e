// Deep equality, strict and loose, as Node's assert documents it.
"use strict";

const { isBoxed, kindOf, unbox } = require("../../web/inspect/kind.cjs");

const { propertyIsEnumerable, toString } = Object.prototype;

/** @param {unknown} value */
const isObject = (value) => typeof value === "object" && value !== null;

/** @type {(a: unknown, b: unknown) => boolean} */
const looselyEqual = (a, b) => a == b || Object.is(a, b); // eslint-disable-line eqeqeq

/** @param {any} value An ArrayBuffer, or a view of one. */
const bytesOf = (value) =>
  ArrayBuffer.isView(value) ? new Uint8Array(value.buffer, value.byteOffset, value.byteLength) : new Uint8Array(value);

// Finding a typed array's other properties takes a string for each index, so those of a longer one are not compared.
const MAX_KEYED_VIEW = 50_000;

class Comparison {
  /** @type {Map<object, object[]>} The pairs that are being compared. One that is met inside itself counts as equal. */
  #open = new Map();
  #strict;

  /** @param {{ strict: boolean }} options */
  constructor({ strict }) {
    this.#strict = strict;
  }

  /** @type {(a: any, b: any) => boolean} */
  equal(a, b) {
    if (!isObject(a) || !isObject(b)) return this.#strict ? Object.is(a, b) : !isObject(a) && !isObject(b) && looselyEqual(a, b);
    if (a === b) return true;
    if (this.#strict && Object.getPrototypeOf(a) !== Object.getPrototypeOf(b)) return false;
    const kind = kindOf(a);
    if (kind !== kindOf(b) || toString.call(a) !== toString.call(b)) return false;

    const partners = this.#open.get(a) ?? [];
    if (partners.includes(b)) return true;
    this.#open.set(a, [...partners, b]);
    const same = this.#sameContents(a, b, kind) && this.#sameProperties(a, b);
    if (partners.length > 0) this.#open.set(a, partners);
    else this.#open.delete(a);
    return same;
  }

  /** @type {(a: any, b: any, kind: string) => boolean} Compares what objects hold apart from their enumerable properties. */
  #sameContents(a, b, kind) {
    if (kind === "Array") return a.length === b.length;
    if (kind === "Error" || a instanceof Error) return ["name", "message", "cause", "errors"].every((key) => this.equal(a[key], b[key]));
    if (kind === "Object") return a[Symbol.toStringTag] !== "URL" || a.href === b.href;
    if (kind === "Map" || kind === "Set") return a.size === b.size && this.#sameEntries(a, b);
    if (kind === "RegExp") return a.source === b.source && a.flags === b.flags && a.lastIndex === b.lastIndex;
    if (kind === "Date") return unbox(a, kind) === unbox(b, kind);
    if (isBoxed(kind)) return Object.is(unbox(a, kind), unbox(b, kind));
    if (!this.#strict && kind.startsWith("Float")) return a.length === b.length && Array.from(a).every((item, i) => item === b[i]);
    if (ArrayBuffer.isView(a) || kind.endsWith("ArrayBuffer")) return require("../buffer.cjs").Buffer.compare(bytesOf(a), bytesOf(b)) === 0;
    return true;
  }

  /** @param {any} object */
  #keys(object) {
    /** @type {(string | symbol)[]} */
    let keys = [];
    if (!ArrayBuffer.isView(object)) keys = Object.keys(object);
    else if (object.byteLength <= MAX_KEYED_VIEW) keys = Object.keys(object).slice(Reflect.get(object, "length"));
    return this.#strict ? keys.concat(Object.getOwnPropertySymbols(object).filter((key) => propertyIsEnumerable.call(object, key))) : keys;
  }

  /** @type {(a: any, b: any) => boolean} */
  #sameProperties(a, b) {
    const keys = this.#keys(a);
    return keys.length === this.#keys(b).length && keys.every((key) => propertyIsEnumerable.call(b, key) && this.equal(a[key], b[key]));
  }

  /** @type {(a: Map<unknown, unknown> | Set<unknown>, b: Map<unknown, unknown> | Set<unknown>) => boolean} */
  #sameEntries(a, b) {
    const isMap = kindOf(a) === "Map";
    // Entries under the very same key pair off at once. Each of the others must find a match among those that are left.
    const left = new Map(b.entries());
    const unpaired = [...a.entries()].filter(([key, value]) => !(left.has(key) && this.equal(value, left.get(key)) && left.delete(key)));
    return unpaired.every(([key, value]) => {
      for (const [otherKey, otherValue] of left) {
        if (this.equal(key, otherKey) && (!isMap || this.equal(value, otherValue))) return left.delete(otherKey);
      }
      return false;
    });
  }
}

/** @type {(a: unknown, b: unknown) => boolean} */
const isDeepEqual = (a, b) => new Comparison({ strict: false }).equal(a, b);

/** @type {(a: unknown, b: unknown) => boolean} */
const isDeepStrictEqual = (a, b) => new Comparison({ strict: true }).equal(a, b);

module.exports = { isDeepEqual, isDeepStrictEqual };
