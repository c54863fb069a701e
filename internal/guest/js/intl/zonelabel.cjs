// The name of the zone, in brackets, that ends a date's toString on Node.
"use strict";

const { resolveLocale } = require("./options.cjs");

const go = natives.builtin("datetime");

function defaultData() {
  try {
    return resolveLocale([]).data;
  } catch {
    return ""; // the default locale isn't exact
  }
}
const data = defaultData();

/**
 * The name is optional by the standard, so one that isn't known is left out: toString must not throw.
 * @type {(text: string, time: number) => string}
 */
function labeled(text, time) {
  const name = Number.isNaN(time) ? "" : go.localName(data, time);
  return name ? `${text} (${name})` : text;
}

module.exports = { labeled };
