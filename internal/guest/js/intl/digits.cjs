// The options on digits that NumberFormat and PluralRules share.
"use strict";

const { inRange, numberOption, stringOption } = require("./options.cjs");

const MAX_FRACTION = 20;
const MAX_SIGNIFICANT = 21;

/** @type {(least: unknown, most: unknown) => DigitOptions} */
function significantDigits(least, most) {
  const minimumSignificantDigits = inRange(least, "minimumSignificantDigits", 1, MAX_SIGNIFICANT) ?? 1;
  const maximumSignificantDigits = inRange(most, "maximumSignificantDigits", minimumSignificantDigits, MAX_SIGNIFICANT);
  return { minimumSignificantDigits, maximumSignificantDigits: maximumSignificantDigits ?? MAX_SIGNIFICANT };
}

/** @type {(least: unknown, most: unknown, usual: { min: number, max: number }) => DigitOptions} */
function fractionDigits(least, most, usual) {
  const givenMin = inRange(least, "minimumFractionDigits", 0, MAX_FRACTION);
  const givenMax = inRange(most, "maximumFractionDigits", 0, MAX_FRACTION);
  const min = givenMin ?? Math.min(usual.min, givenMax ?? usual.min);
  const max = givenMax ?? Math.max(usual.max, min);
  if (min > max) throw new RangeError("maximumFractionDigits value is out of range.");
  return { minimumFractionDigits: min, maximumFractionDigits: max };
}

/**
 * ECMA-402's SetNumberFormatDigitOptions. The counts that don't apply are left out.
 * @param {Record<string, any>} options
 * @param {{ min: number, max: number }} usual The fraction digits of the style.
 * @param {string} notation
 * @returns {{ digits: DigitOptions, roundingPriority: string }}
 */
function readDigits(options, usual, notation) {
  const minimumIntegerDigits = numberOption(options, "minimumIntegerDigits", 1, 21) ?? 1;
  const { minimumFractionDigits, maximumFractionDigits, minimumSignificantDigits, maximumSignificantDigits } = options;
  let roundingPriority = stringOption(options, "roundingPriority", ["auto", "morePrecision", "lessPrecision"], "auto");
  const significant = () => significantDigits(minimumSignificantDigits, maximumSignificantDigits);
  const fraction = () => fractionDigits(minimumFractionDigits, maximumFractionDigits, usual);
  let counts;
  if (roundingPriority !== "auto") {
    counts = { ...significant(), ...fraction() };
  } else if (minimumSignificantDigits !== undefined || maximumSignificantDigits !== undefined) {
    counts = significant();
  } else if (notation !== "compact" || minimumFractionDigits !== undefined || maximumFractionDigits !== undefined) {
    counts = fraction();
  } else {
    counts = { ...significantDigits(1, 2), ...fractionDigits(0, 0, usual) };
    roundingPriority = "morePrecision";
  }
  return { digits: { minimumIntegerDigits, ...counts }, roundingPriority };
}

module.exports = { readDigits };
