// Intl.Segmenter, for graphemes. They are the same in every locale.
"use strict";

const { asService, canonicalLocales, inexact, isNoLanguage, objectOptions, readMatcher, resolveLocale, stringOption } =
  require("./options.cjs");

const IteratorPrototype = Object.getPrototypeOf(Object.getPrototypeOf([][Symbol.iterator]()));

/**
 * Packages make a segmenter as they load, and may never use it. So Go is first called here.
 * @param {string} text
 */
const endsOf = (text) => new Uint32Array(require("./shared.cjs").go.graphemeEnds(text).buffer);

/** @type {(input: string, ends: Uint32Array, position: number) => object} */
function segmentAt(input, ends, position) {
  const index = position > 0 ? ends[position - 1] : 0;
  return { segment: input.slice(index, ends[position]), index, input };
}

class SegmentIterator {
  #input;
  #ends;
  #position = 0;

  /**
   * @param {string} input
   * @param {Uint32Array} ends
   */
  constructor(input, ends) {
    this.#input = input;
    this.#ends = ends;
  }

  next() {
    if (this.#position === this.#ends.length) return { value: undefined, done: true };
    return { value: segmentAt(this.#input, this.#ends, this.#position++), done: false };
  }
}
Object.setPrototypeOf(SegmentIterator.prototype, IteratorPrototype);
Reflect.defineProperty(SegmentIterator.prototype, Symbol.toStringTag, { value: "Segmenter String Iterator", configurable: true });

class Segments {
  #input;
  #ends;

  /** @param {string} input */
  constructor(input) {
    this.#input = input;
    this.#ends = endsOf(input);
  }

  /** @param {any} index */
  containing(index) {
    const at = Math.trunc(+index) || 0;
    if (at < 0 || at >= this.#input.length) return undefined;
    let low = 0;
    for (let high = this.#ends.length - 1; low < high; ) {
      const middle = (low + high) >>> 1;
      if (this.#ends[middle] > at) high = middle;
      else low = middle + 1;
    }
    return segmentAt(this.#input, this.#ends, low);
  }

  [Symbol.iterator]() {
    return new SegmentIterator(this.#input, this.#ends);
  }
}

/** @param {string} tag */
const isLanguage = (tag) => !isNoLanguage(tag.split("-")[0]);

class Segmenter {
  #locale;

  /**
   * @param {unknown} [locales]
   * @param {unknown} [given]
   */
  constructor(locales = undefined, given = undefined) {
    const requested = canonicalLocales(locales);
    const options = objectOptions(given);
    readMatcher(options);
    const granularity = stringOption(options, "granularity", ["grapheme", "word", "sentence"], "grapheme");
    if (granularity !== "grapheme") throw inexact(`Intl.Segmenter's granularity "${granularity}"`);
    this.#locale = requested.find(isLanguage)?.split(/-.-/)[0] ?? resolveLocale([]).locale;
  }

  resolvedOptions() {
    return { locale: this.#locale, granularity: "grapheme" };
  }

  /** @param {unknown} text */
  segment(text) {
    if (!(#locale in this)) throw new TypeError("An Intl method was called on an incompatible receiver");
    return new Segments(`${text}`);
  }
}
asService(Segmenter, isLanguage);

module.exports = { Segmenter };
