// Intl.PluralRules.
"use strict";

const { readDigits } = require("./digits.cjs");
const { asService, canonicalLocales, coerceOptions, inexact, isNoLanguage, readMatcher, resolveLocale, stringOption } =
  require("./options.cjs");
const { go } = require("./shared.cjs");

/**
 * The rules belong to a language, so Node drops the rest of a tag. Only Portugal has its own.
 * @param {string} tag
 */
const languageOf = (tag) => (/^pt-PT(-|$)/.test(tag) ? "pt-PT" : tag.split("-")[0]);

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
    const named = requested.map(languageOf).find((language) => language === "pt-PT" || !isNoLanguage(language));
    const locale = named ?? resolveLocale([]).locale;
    const language = languageOf(locale);
    if (!go.hasPlurals(language)) throw inexact(`the plural rules of "${language}"`);
    const { digits, roundingPriority } = readDigits(options, { min: 0, max: 3 }, "standard");
    this.#handle = go.pluralRules({ language, type, ...digits, roundingPriority, roundingMode: "halfExpand" });
    if (digits.maximumSignificantDigits) { // Node then reports no others
      delete digits.minimumFractionDigits;
      delete digits.maximumFractionDigits;
    }
    this.#resolved = { locale, type, ...digits };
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
asService(PluralRules, (tag) => go.hasPlurals(languageOf(tag)));

module.exports = { PluralRules };
