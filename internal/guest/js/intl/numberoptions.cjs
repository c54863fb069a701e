// Reads the options of a NumberFormat, in the order that Node does.
"use strict";

const { readDigits } = require("./digits.cjs");
const { canonicalLocales, coerceOptions, numberOption, numberingSystem, readMatcher, resolveLocale, stringOption } =
  require("./options.cjs");
const { go } = require("./shared.cjs");

const UNITS =
  "acre bit byte celsius centimeter day degree fahrenheit fluid-ounce foot gallon gigabit gigabyte gram hectare hour inch kilobit" +
  " kilobyte kilogram kilometer liter megabit megabyte meter microsecond mile mile-scandinavian milliliter millimeter millisecond" +
  " minute month nanosecond ounce percent petabyte pound second stone terabit terabyte week yard year";
const INCREMENTS = [1, 2, 5, 10, 20, 25, 50, 100, 200, 250, 500, 1000, 2000, 2500, 5000];
const ROUNDING_MODES = ["ceil", "floor", "expand", "trunc", "halfCeil", "halfFloor", "halfExpand", "halfTrunc", "halfEven"];

/** @param {string} unit */
function isUnit(unit) {
  const halves = unit.split("-per-");
  return halves.length <= 2 && halves.every((half) => !half.includes(" ") && ` ${UNITS} `.includes(` ${half} `));
}

/**
 * Gives the style, and those of its options that apply. The others are checked all the same.
 * @type {(options: Record<string, any>) => { style: string, currency?: string } & Record<string, unknown>}
 */
function readStyle(options) {
  const style = stringOption(options, "style", ["decimal", "percent", "currency", "unit"], "decimal");
  const currency = stringOption(options, "currency");
  if (currency === undefined && style === "currency") throw new TypeError("Currency code is required with currency style.");
  if (currency !== undefined && !/^[a-z]{3}$/i.test(currency)) throw new RangeError(`Invalid currency code : ${currency}`);
  const currencyDisplay = stringOption(options, "currencyDisplay", ["code", "symbol", "narrowSymbol", "name"], "symbol");
  const currencySign = stringOption(options, "currencySign", ["standard", "accounting"], "standard");
  const unit = stringOption(options, "unit");
  if (unit === undefined && style === "unit") throw new TypeError("Unit is required with unit style.");
  if (unit !== undefined && !isUnit(unit)) throw new RangeError(`Invalid unit argument for Intl.NumberFormat() '${unit}'`);
  const unitDisplay = stringOption(options, "unitDisplay", ["short", "narrow", "long"], "short");
  if (style === "currency") return { style, currency: currency?.toUpperCase(), currencyDisplay, currencySign };
  return style === "unit" ? { style, unit, unitDisplay } : { style };
}

/** @type {(options: Record<string, any>, usual: string) => string | false} */
function readGrouping({ useGrouping }, usual) {
  if (useGrouping === undefined) return usual;
  if (useGrouping === true) return "always";
  if (!useGrouping) return false;
  const value = stringOption({ useGrouping }, "useGrouping", ["min2", "auto", "always", "true", "false"], usual);
  return value === "true" || value === "false" ? usual : value;
}

/**
 * @param {unknown} locales
 * @param {unknown} given
 * @returns {{ data: string, resolved: Record<string, unknown> }} What resolvedOptions gives, and the name of the locale's data.
 */
function readNumberOptions(locales, given) {
  const requested = canonicalLocales(locales);
  const options = coerceOptions(given);
  readMatcher(options);
  const { locale, data } = resolveLocale(requested, { nu: numberingSystem(options) });
  const style = readStyle(options);

  const roundingIncrement = numberOption(options, "roundingIncrement", 1, 5000) ?? 1;
  if (!INCREMENTS.includes(roundingIncrement)) throw new RangeError("roundingIncrement value is out of range.");
  const min = style.currency ? go.currencyDigits(style.currency) : 0;
  const max = style.style === "currency" || style.style === "percent" || roundingIncrement !== 1 ? min : 3;
  const notation = stringOption(options, "notation", ["standard", "scientific", "engineering", "compact"], "standard");
  const { digits, roundingPriority } = readDigits(options, { min, max }, notation);
  if (roundingIncrement !== 1) {
    if (digits.maximumSignificantDigits) throw new TypeError("roundingIncrement needs rounding by fraction digits alone");
    if (digits.minimumFractionDigits !== digits.maximumFractionDigits) throw new RangeError("maximumFractionDigits value is out of range.");
  }
  const trailingZeroDisplay = stringOption(options, "trailingZeroDisplay", ["auto", "stripIfInteger"], "auto");
  const compactDisplay = stringOption(options, "compactDisplay", ["short", "long"], "short");

  const resolved = {
    locale,
    numberingSystem: "latn",
    ...style,
    ...digits,
    useGrouping: readGrouping(options, notation === "compact" ? "min2" : "auto"),
    notation,
    ...(notation === "compact" && { compactDisplay }),
    signDisplay: stringOption(options, "signDisplay", ["auto", "never", "always", "exceptZero", "negative"], "auto"),
    roundingMode: stringOption(options, "roundingMode", ROUNDING_MODES, "halfExpand"),
    roundingIncrement,
    trailingZeroDisplay,
    roundingPriority,
  };
  // Without a sign, Node doesn't take the layout for accounts.
  if (style.currency && resolved.signDisplay === "never") Object.assign(resolved, { currencySign: "standard" });
  return { data, resolved };
}

module.exports = { readNumberOptions };
