// Intl.PluralRules.
"use strict";

const { readDigits } = require("./digits.cjs");
const { asService, canonicalLocales, coerceOptions, inexact, readMatcher, resolveLocale, stringOption } = require("./options.cjs");
const { go } = require("./shared.cjs");

class PluralRules {
  #resolved;
  #handle;

  /**
   * @param {unknown} [locales]
   * @param {unknown} [given]
   */
  constructor(locales = undefined, given = undefined) {
    const requested = canonicalLocales(locales);
    const options = coerceOptions(given);
    readMatcher(options);
    const type = stringOption(options, "type", ["cardinal", "ordinal"], "cardinal");
    const { locale, data, isDefault } = resolveLocale(requested);
    const { digits, roundingPriority } = readDigits(options, { min: 0, max: 3 }, "standard");
    this.#handle = go.pluralRules({ data, type, ...digits, roundingPriority, roundingMode: "halfExpand" });
    if (digits.maximumSignificantDigits) { // Node then reports no others
      delete digits.minimumFractionDigits;
      delete digits.maximumFractionDigits;
    }
    // The rules belong to a language, so Node drops the rest of a tag.
    this.#resolved = { locale: isDefault ? locale : locale.split("-")[0], type, ...digits };
  }

  resolvedOptions() {
    return { ...this.#resolved, pluralCategories: go.pluralForms(this.#handle) };
  }

  /** @param {any} value */
  select(value) {
    return go.selectPlural(this.#handle, +value);
  }

  selectRange() {
    throw inexact("Intl.PluralRules's selectRange");
  }
}
asService(PluralRules);

module.exports = { PluralRules };
