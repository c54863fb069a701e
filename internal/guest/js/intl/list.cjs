// Intl.ListFormat.
"use strict";

const { asService, canonicalLocales, objectOptions, readMatcher, resolveLocale, stringOption } = require("./options.cjs");
const { go } = require("./shared.cjs");

/** @param {Iterable<unknown>} [list] */
function strings(list = []) {
  const items = [];
  for (const item of list) {
    if (typeof item !== "string") throw new TypeError(`Iterable yielded ${String(item)} which is not a string`);
    items.push(item);
  }
  return items;
}

class ListFormat {
  #locale;
  #options;

  /**
   * @param {unknown} [locales]
   * @param {unknown} [given]
   */
  constructor(locales = undefined, given = undefined) {
    const requested = canonicalLocales(locales);
    const options = objectOptions(given);
    readMatcher(options);
    const { locale, data } = resolveLocale(requested);
    const type = stringOption(options, "type", ["conjunction", "disjunction", "unit"], "conjunction");
    this.#locale = locale;
    this.#options = { data, type, style: stringOption(options, "style", ["long", "short", "narrow"], "long") };
  }

  resolvedOptions() {
    return { locale: this.#locale, type: this.#options.type, style: this.#options.style };
  }

  /** @param {Iterable<unknown>} [list] */
  format(list) {
    return go.formatList(this.#options, strings(list));
  }

  /** @param {Iterable<unknown>} [list] */
  formatToParts(list) {
    return go.listParts(this.#options, strings(list));
  }
}
asService(ListFormat);

module.exports = { ListFormat };
