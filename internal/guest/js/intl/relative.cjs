// Intl.RelativeTimeFormat.
"use strict";

const { asService, canonicalLocales, coerceOptions, numberingSystem, readMatcher, resolveLocale, stringOption } = require("./options.cjs");

const UNITS = ["second", "minute", "hour", "day", "week", "month", "quarter", "year"];

class RelativeTimeFormat {
  #options;
  #data;
  /** @type {Map<string, RelativePhrases>} */
  #phrases = new Map();
  /** @type {Intl.NumberFormat | undefined} */
  #numbers;

  constructor(locales = undefined, given = undefined) {
    const requested = canonicalLocales(locales);
    const options = coerceOptions(given);
    readMatcher(options);
    const { locale, data } = resolveLocale(requested, { nu: numberingSystem(options) });
    const style = stringOption(options, "style", ["long", "short", "narrow"], "long");
    const numeric = stringOption(options, "numeric", ["always", "auto"], "always");
    this.#options = { locale, style, numeric, numberingSystem: "latn" };
    this.#data = data;
  }

  resolvedOptions() {
    return { ...this.#options };
  }

  /** @type {(value: unknown, unit: unknown) => string} */
  format(value, unit) {
    const { phrase, amount } = this.#choose(value, unit);
    return amount === undefined ? phrase : phrase.replace("#", this.#numberFormat().format(amount));
  }

  /** @type {(value: unknown, unit: unknown) => { type: string, value: string, unit?: string }[]} */
  formatToParts(value, givenUnit) {
    const { phrase, amount, unit } = this.#choose(value, givenUnit);
    const [before, after] = phrase.split("#");
    const number = amount === undefined ? [] : this.#numberFormat().formatToParts(amount);
    const parts = [{ type: "literal", value: before }, ...number.map((part) => ({ ...part, unit })), { type: "literal", value: after }];
    return parts.filter((part) => part.value);
  }

  /** @returns {Intl.NumberFormat} */
  #numberFormat() {
    if (this.#numbers) return this.#numbers;
    const { NumberFormat } = /** @type {any} */ (require("./number.cjs"));
    return (this.#numbers = new NumberFormat(this.#data, { roundingMode: "halfEven" }));
  }

  /**
   * @param {any} givenValue
   * @param {unknown} givenUnit
   * @returns {{ phrase: string, unit: string, amount?: number }} The amount goes in place of #. A phrase such as "today" has none.
   */
  #choose(givenValue, givenUnit) {
    const value = +givenValue;
    const name = `${givenUnit}`;
    const unit = name.endsWith("s") ? name.slice(0, -1) : name;
    if (!Number.isFinite(value)) throw new RangeError(`Invalid value ${value} for Intl.RelativeTimeFormat`);
    if (!UNITS.includes(unit)) throw new RangeError(`Invalid unit argument for format() '${name}'`);
    let phrases = this.#phrases.get(unit);
    if (!phrases) this.#phrases.set(unit, (phrases = natives.builtin("datetime").relative(this.#data, unit, this.#options.style)));

    const amount = Math.abs(value);
    if (this.#options.numeric === "auto") {
      const prefix = `${(Math.sign(value) * Math.round(amount * 100)) / 100} `; // within half a hundredth is near enough
      const named = phrases.named.find((entry) => entry.startsWith(prefix));
      if (named) return { phrase: named.slice(prefix.length), unit };
    }
    // What counts is the number as it is shown, to three places.
    const isSingular = phrases.singularBelowTwo ? amount < 1.9995 : amount >= 0.9995 && amount <= 1.0005;
    const isPast = value < 0 || Object.is(value, -0);
    return { phrase: phrases.counted[(isPast ? 2 : 0) + (isSingular ? 0 : 1)], unit, amount };
  }
}
asService(RelativeTimeFormat);

module.exports = { RelativeTimeFormat };
