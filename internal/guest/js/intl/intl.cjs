// The Intl object. Each constructor is loaded when it is first read. Those that we lack are absent, so that packages can test for them.
"use strict";

const { defineProperty } = Reflect;

/** @param {unknown} locales */
const getCanonicalLocales = (locales) => require("./options.cjs").canonicalLocales(locales);

const Intl = {};
/** @type {(name: string, value: unknown) => unknown} */
const settle = (name, value) => (defineProperty(Intl, name, { value, writable: true, configurable: true }), value);

defineProperty(Intl, Symbol.toStringTag, { value: "Intl", configurable: true });
settle("getCanonicalLocales", getCanonicalLocales);
for (const [name, file] of Object.entries({
  DateTimeFormat: "datetime",
  NumberFormat: "number",
  Collator: "collator",
  PluralRules: "plural",
  RelativeTimeFormat: "relative",
  ListFormat: "list",
  Locale: "locale",
  Segmenter: "segmenter",
})) {
  defineProperty(Intl, name, {
    configurable: true,
    get: () => settle(name, require(`./${file}.cjs`)[name]),
    set: (value) => void settle(name, value),
  });
}

module.exports = { Intl };
