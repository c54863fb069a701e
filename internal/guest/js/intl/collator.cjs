// Intl.Collator.
"use strict";

const { asService, booleanOption, canonicalLocales, coerceOptions, inexact, keywordOption, readMatcher, resolveLocale, stringOption } =
  require("./options.cjs");
const { States, go, withMembers } = require("./shared.cjs");

/** @typedef {{ resolved: object, handle: LocaleHandle, bound?: (a: unknown, b: unknown) => number }} State */

/** @type {import("./shared.cjs").States<State>} */
const states = new States();
const CASE_ORDERS = ["upper", "lower", "false"];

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
  const { locale, data, keywords, isDefault } = resolveLocale(requested, {
    co: { name: "collation", values: ["phonebk"], option: collation },
    kn: { name: "numeric order", values: ["true", "false"] },
    kf: { name: "case order", values: CASE_ORDERS },
  });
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
  return { resolved, handle: go.collator({ ...resolved, language: data.slice(0, 2), useNode: natives.useNode() }) };
}

/**
 * @this {object}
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
      const state = states.of(this);
      const { handle } = state;
      return (state.bound ??= (a, b) => go.compare(handle, `${a}`, `${b}`));
    }
  },
);
asService(Collator);

/** @type {{ locales: unknown, options: Record<string, unknown>, handle: LocaleHandle } | undefined} */
let last;

/**
 * Gives a collator for localeCompare. A sort passes the same arguments for every pair, so the last one is kept.
 * @type {(locales: unknown, given?: any) => LocaleHandle}
 */
function collatorFor(locales, given = {}) {
  const { usage, localeMatcher, collation, numeric, caseFirst, sensitivity, ignorePunctuation } = given;
  const tag = Array.isArray(locales) && locales.length <= 1 ? (locales.length === 0 ? undefined : (locales[0] ?? locales)) : locales;
  if (last && last.locales === tag) {
    const was = last.options;
    const sameOrder = was.numeric === numeric && was.sensitivity === sensitivity && was.caseFirst === caseFirst;
    const sameRules = was.usage === usage && was.collation === collation && was.localeMatcher === localeMatcher;
    if (sameOrder && sameRules && was.ignorePunctuation === ignorePunctuation) return last.handle;
  }
  const options = { usage, localeMatcher, collation, numeric, caseFirst, sensitivity, ignorePunctuation };
  const { handle } = newState(locales, options);
  // An object may read differently the next time.
  if ([tag, ...Object.values(options)].every((value) => Object(value) !== value)) last = { locales: tag, options, handle };
  return handle;
}

module.exports = { Collator, collatorFor, compare: go.compare };
