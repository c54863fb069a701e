// What the constructors of Intl share: they read options, and choose among the locales that are exact here.
"use strict";

// A script that names no locale, or a plain one, never loads this.
const tags = () => require("./tag.cjs");

/**
 * For each tag that is exact, the name of its data.
 * @type {Record<string, string | undefined>}
 */
const EXACT = Object.setPrototypeOf(
  {
    en: "en", "en-US": "en", "en-GB": "en-GB", "en-CA": "en-CA", "en-AU": "en-AU", "en-IN": "en-IN",
    de: "de", "de-DE": "de", fr: "fr", "fr-FR": "fr", es: "es", "es-ES": "es", it: "it", "it-IT": "it",
    pt: "pt", "pt-BR": "pt", nl: "nl", "nl-NL": "nl", sv: "sv", "sv-SE": "sv", ja: "ja", "ja-JP": "ja",
    zh: "zh", "zh-CN": "zh", "zh-Hans": "zh", "zh-Hans-CN": "zh",
  },
  null,
);
const EXACT_LIST = "en-US, en-GB, en-CA, en-AU, en-IN, de-DE, fr-FR, es-ES, it-IT, pt-BR, nl-NL, sv-SE, ja-JP and zh-CN";

/**
 * Makes the error for what Node has, and we can't give exactly.
 * @param {string} what Such as `the calendar "hebrew"`.
 * @param {string} [cure] What to do, other than to change the runtime.
 */
const inexact = (what, cure) => new RangeError(`the embedded runtime lacks ${what}; ${cure ? `${cure}, or ` : ""}${natives.useNode()}`);

/**
 * ECMA-402's CanonicalizeLocaleList.
 * @param {any} locales
 * @returns {string[]}
 */
function canonicalLocales(locales) {
  if (locales === undefined) return [];
  if (locales === null) throw new TypeError("Incorrect locale information provided");
  if (typeof locales === "string" && EXACT[locales]) return [locales];
  const { localeTags, parseTag, tagText } = tags();
  const list = typeof locales === "string" || localeTags.has(locales) ? [locales] : Object(locales);
  const found = new Set();
  Array.prototype.forEach.call(list, (locale) => {
    if (typeof locale !== "string" && Object(locale) !== locale) throw new TypeError("Language ID should be string or object.");
    found.add(tagText(localeTags.get(locale) ?? parseTag(`${locale}`)));
  });
  return [...found];
}

/** @type {string | undefined} */
let ambient;

/**
 * Gives the locale that the sandbox's variables name, if that is exact. They come from the host, whose own language
 * must not break a script that names none, so the default is otherwise en-US, and resolvedOptions says so.
 */
function defaultLocale() {
  if (ambient) return ambient;
  const entries = natives.environ().split("\0");
  const [value = ""] = ["LC_ALL=", "LC_MESSAGES=", "LANG="]
    .map((start) => entries.find((entry) => entry.startsWith(start))?.slice(start.length))
    .filter(Boolean);
  const tag = value.split(/[.@]/)[0].replaceAll("_", "-");
  return (ambient = EXACT[tag] ? tag : "en-US");
}

/**
 * Says whether no runtime has the language, so that the next choice is taken. People write "default" for this.
 * @param {string} language
 */
const isNoLanguage = (language) => language === "und" || language.length > 3;

/**
 * @typedef {object} Keyword A key of the -u- extension that a constructor heeds.
 * @property {string} name What an error calls it, such as "numbering system".
 * @property {string[]} values Those that are exact. Any other throws.
 * @property {string | null} [option] The option that overrides it. Null drops the keyword, as hour12 does to hc.
 */

/**
 * ECMA-402's ResolveLocale. The first locale that Node would take must be exact: a later one would be another answer.
 * @param {string[]} requested From canonicalLocales.
 * @param {Record<string, Keyword>} [relevant] By key, such as nu.
 * @returns {{ locale: string, data: string, keywords: Record<string, string | undefined>, isDefault: boolean }}
 *   The locale is for resolvedOptions. The data is one of en, en-GB, en-CA, en-AU, en-IN, de, fr, es, it, pt, nl, sv, ja and zh.
 *   A keyword is undefined unless the tag or its option sets it, and "true" if it stands alone.
 */
function resolveLocale(requested, relevant = {}) {
  const named = firstLocale(requested);
  const { base, given } = named ?? { base: defaultLocale() };
  /** @type {Record<string, string | undefined>} */
  const keywords = {};
  let extension = "";
  for (const key of Object.keys(relevant).sort()) {
    const { name, values, option } = relevant[key];
    const inTag = given?.get(key) === "" ? "true" : given?.get(key);
    const value = (keywords[key] = option === null ? undefined : (option ?? inTag));
    if (value === undefined) continue;
    if (!values.includes(value)) throw inexact(`the ${name} "${value}"`);
    if (value === inTag) extension += value === "true" ? `-${key}` : `-${key}-${value}`;
  }
  const data = /** @type {string} */ (EXACT[base]);
  return { locale: extension ? `${base}-u${extension}` : base, data, keywords, isDefault: !named };
}

/** @type {(requested: string[]) => { base: string, given?: Map<string, string> } | undefined} */
function firstLocale(requested) {
  for (const text of requested) {
    if (EXACT[text]) return { base: text };
    const tag = tags().parseTag(text);
    if (isNoLanguage(tag.language)) continue;
    const base = tags().baseName(tag);
    if (!EXACT[base] || tag.keywords.has("va")) throw inexact(`the locale "${text}"`, `use one of ${EXACT_LIST}`);
    return { base, given: tag.keywords };
  }
  return undefined;
}

/** @param {string} text */
const isExact = (text) => Boolean(EXACT[text] ?? EXACT[tags().baseName(tags().parseTag(text))]);

/**
 * For the older constructors, which take any value but null as options.
 * @param {unknown} options
 * @returns {Record<string, any>}
 */
function coerceOptions(options) {
  if (options === null) throw new TypeError("Intl options must not be null");
  return options === undefined ? Object.create(null) : Object(options);
}

/**
 * For the newer constructors, which take only an object.
 * @param {unknown} options
 */
function objectOptions(options) {
  if (options !== undefined && Object(options) !== options) throw new TypeError("Intl options must be an object");
  return coerceOptions(options);
}

/**
 * @template {string | undefined} Fallback
 * @param {Record<string, any>} options
 * @param {string} name
 * @param {string[]} [allowed] Without it, any string is.
 * @param {Fallback} [fallback]
 * @returns {string | Fallback}
 */
function stringOption(options, name, allowed, fallback) {
  const value = options[name];
  if (value === undefined) return /** @type {Fallback} */ (fallback);
  const text = `${value}`;
  if (allowed && !allowed.includes(text)) throw new RangeError(`Value ${text} out of range for Intl options property ${name}`);
  return text;
}

/** @type {(options: Record<string, any>, name: string) => boolean | undefined} */
function booleanOption(options, name) {
  const value = options[name];
  return value === undefined ? undefined : Boolean(value);
}

/**
 * Gives an integer within the range, or undefined for undefined.
 * @param {any} value
 * @param {string} name
 * @param {number} min
 * @param {number} max
 */
function inRange(value, name, min, max) {
  if (value === undefined) return undefined;
  const number = +value;
  if (!(number >= min && number <= max)) throw new RangeError(`${name} value is out of range.`);
  return Math.floor(number) + 0;
}

/** @type {(options: Record<string, any>, name: string, min: number, max: number) => number | undefined} */
const numberOption = (options, name, min, max) => inRange(options[name], name, min, max);

/**
 * Reads an option that is also a keyword's value: calendar, collation or numberingSystem.
 * @type {(options: Record<string, any>, name: string) => string | undefined}
 */
function keywordOption(options, name) {
  const value = stringOption(options, name);
  if (value !== undefined && !/^[a-z\d]{3,8}(-[a-z\d]{3,8})*$/i.test(value)) throw new RangeError(`Invalid ${name} : ${value}`);
  return value;
}

/**
 * Both matchers choose alike, so the option is only checked.
 * @param {Record<string, any>} options
 */
const readMatcher = (options) => void stringOption(options, "localeMatcher", ["lookup", "best fit"]);

/**
 * Reads numberingSystem, for the key nu of resolveLocale.
 * @type {(options: Record<string, any>) => Keyword}
 */
const numberingSystem = (options) => ({ name: "numbering system", values: ["latn"], option: keywordOption(options, "numberingSystem") });

/**
 * Gives a constructor its supportedLocalesOf, and its prototype its Symbol.toStringTag.
 * @param {Function} constructor
 * @param {(tag: string) => boolean} [supports]
 */
function asService(constructor, supports = isExact) {
  /** @type {(locales: unknown, options?: unknown) => string[]} */
  const supportedLocalesOf = (locales, options = undefined) => {
    const requested = canonicalLocales(locales);
    readMatcher(coerceOptions(options));
    return requested.filter(supports);
  };
  Reflect.defineProperty(constructor, "supportedLocalesOf", { value: supportedLocalesOf, writable: true, configurable: true });
  Reflect.defineProperty(constructor.prototype, Symbol.toStringTag, { value: `Intl.${constructor.name}`, configurable: true });
}

module.exports = {
  asService,
  booleanOption,
  canonicalLocales,
  coerceOptions,
  inRange,
  inexact,
  isNoLanguage,
  keywordOption,
  numberOption,
  numberingSystem,
  objectOptions,
  readMatcher,
  resolveLocale,
  stringOption,
};
