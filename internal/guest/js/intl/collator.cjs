// Intl.Collator.
"use strict";

const { asService, booleanOption, canonicalLocales, coerceOptions, inexact, keywordOption, readMatcher, resolveLocale, stringOption } =
  require("./options.cjs");
const { States, go, withMembers } = require("./shared.cjs");

/** @typedef {(a: unknown, b: unknown) => number} Compare */
/** @typedef {{ resolved: object, compare: Compare }} State */

/** @type {import("./shared.cjs").States<State>} */
const states = new States();
const CASE_ORDERS = ["upper", "lower", "false"];

// A sort meets each string many times, and a call to Go costs far more than a look-up. So short strings are compared by keys.
// The keys of one collator are kept at a time, up to a total length.
const LONGEST_KEYED = 256;
const KEY_BUDGET = 8 << 20;
const ENTRY_COST = 100;
/** @type {(() => void) | undefined} */
let forgetKeys;
let keysCost = 0;

/** @type {(handle: LocaleHandle) => Compare} */
function comparing(handle) {
  /** @type {Record<string, string>} QuickJS finds a property sooner than an entry of a Map. */
  let keys = Object.create(null);
  const forget = () => void (keys = Object.create(null));

  /** @param {string} text */
  function newKey(text) {
    if (text.length > LONGEST_KEYED) return "";
    if (forgetKeys !== forget || keysCost > KEY_BUDGET) {
      forgetKeys?.();
      forgetKeys = forget;
      keysCost = 0;
    }
    const key = (keys[text] = go.sortKey(handle, text));
    keysCost += key.length + ENTRY_COST;
    return key;
  }

  return (/** @type {any} */ a, /** @type {any} */ b) => {
    if (typeof a !== "string") a = `${a}`;
    if (typeof b !== "string") b = `${b}`;
    const x = keys[a] ?? newKey(a);
    const y = x && (keys[b] ?? newKey(b));
    if (!y) return go.compare(handle, a, b);
    return x < y ? -1 : x === y ? 0 : 1;
  };
}

/** @type {(locales: unknown, given: unknown) => State} */
function newState(locales, given) {
  const requested = canonicalLocales(locales);
  const options = coerceOptions(given);
  const usage = stringOption(options, "usage", ["sort", "search"], "sort");
  readMatcher(options);
  const collation = keywordOption(options, "collation");
  // Node leaves these two keywords in the locale even if an option overrides them.
  const numeric = booleanOption(options, "numeric");
  const caseFirst = stringOption(options, "caseFirst", CASE_ORDERS);
  const relevant = {
    co: { name: "collation", values: ["phonebk"], option: collation },
    kn: { name: "numeric order", values: ["true", "false"] },
    kf: { name: "case order", values: CASE_ORDERS },
  };
  let chosen = resolveLocale(requested, relevant);
  // We lack the order of pinyin, and the host's language must not break a script that names none.
  if (chosen.isDefault && chosen.data === "zh") chosen = resolveLocale(["en-US"], relevant);
  const { locale, data, keywords, isDefault } = chosen;
  if (keywords.co && (data !== "de" || usage === "search")) throw inexact(`the collation "${keywords.co}" except for sorting German`);
  const resolved = {
    // Node names the locale that has the rules.
    locale: isDefault ? locale : locale.replace(/^(?!en-US|zh)(..)-[A-Z]{2}/, "$1"),
    usage,
    sensitivity: stringOption(options, "sensitivity", ["base", "accent", "case", "variant"], "variant"),
    ignorePunctuation: booleanOption(options, "ignorePunctuation") ?? false,
    collation: keywords.co ?? "default",
    numeric: numeric ?? keywords.kn === "true",
    caseFirst: caseFirst ?? keywords.kf ?? "false",
  };
  return { resolved, compare: comparing(go.collator({ ...resolved, language: data.slice(0, 2), useNode: natives.useNode() })) };
}

/**
 * @constructor
 * @param {unknown} [locales]
 * @param {unknown} [options]
 * @returns {any}
 */
function Collator(locales = undefined, options = undefined) {
  const instance = new.target ? this : Object.create(Collator.prototype);
  states.set(instance, newState(locales, options));
  return instance;
}

withMembers(
  Collator,
  class {
    resolvedOptions() {
      return { ...states.of(this).resolved };
    }

    get compare() {
      return states.of(this).compare;
    }
  },
);
asService(Collator);

/** @type {{ locales: unknown, options: Record<string, unknown>, compare: Compare } | undefined} */
let last;

/**
 * Gives the function for localeCompare. A sort passes the same arguments for every pair, so the last one is kept.
 * @type {(locales: unknown, given?: any) => Compare}
 */
function compareFor(locales, given = {}) {
  const { usage, localeMatcher, collation, numeric, caseFirst, sensitivity, ignorePunctuation } = given;
  const tag = Array.isArray(locales) && locales.length <= 1 ? (locales.length === 0 ? undefined : (locales[0] ?? locales)) : locales;
  if (last && last.locales === tag) {
    const was = last.options;
    const sameOrder = was.numeric === numeric && was.sensitivity === sensitivity && was.caseFirst === caseFirst;
    const sameRules = was.usage === usage && was.collation === collation && was.localeMatcher === localeMatcher;
    if (sameOrder && sameRules && was.ignorePunctuation === ignorePunctuation) return last.compare;
  }
  const options = { usage, localeMatcher, collation, numeric, caseFirst, sensitivity, ignorePunctuation };
  const { compare } = newState(locales, options);
  // An object may read differently the next time.
  if ([tag, ...Object.values(options)].every((value) => Object(value) !== value)) last = { locales: tag, options, compare };
  return compare;
}

module.exports = { Collator, compareFor };
