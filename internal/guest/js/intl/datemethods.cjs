// The methods of Date that depend on a locale.
"use strict";

const { formatFor, textOf } = require("./dateformat.cjs");

/** @typedef {import("./dateformat.cjs").Purpose} Purpose */

const { getTime } = Date.prototype;

/** @type {Purpose} */
const BOTH = { needs: /[EyMdBhmsS]/, defaults: "yMdhms" };
/** @type {Purpose} */
const DATE = { needs: /[EyMd]/, defaults: "yMd", refuses: "timeStyle" };
/** @type {Purpose} */
const TIME = { needs: /[BhmsS]/, defaults: "hms", refuses: "dateStyle" };

/** @type {(date: unknown, locales: unknown, options: unknown, purpose: Purpose) => string} */
function localized(date, locales, options, purpose) {
  const time = getTime.call(date);
  return Number.isNaN(time) ? "Invalid Date" : textOf(formatFor(locales, options, purpose), time);
}

module.exports = {
  Date: {
    toLocaleString(locales = undefined, options = undefined) {
      return localized(this, locales, options, BOTH);
    },
    toLocaleDateString(locales = undefined, options = undefined) {
      return localized(this, locales, options, DATE);
    },
    toLocaleTimeString(locales = undefined, options = undefined) {
      return localized(this, locales, options, TIME);
    },
  },
};
