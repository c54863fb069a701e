// Turns locales and options into a formatter in Go, for Intl.DateTimeFormat and for Date's methods.
"use strict";

const { canonicalLocales, coerceOptions, inRange, inexact, keywordOption, numberingSystem, readMatcher, resolveLocale, stringOption } =
  require("./options.cjs");

const go = natives.builtin("datetime");

/** @type {(letter: string) => Map<unknown, string>} */
const numbers = (letter) => new Map().set("numeric", letter).set("2-digit", letter + letter);
/** @type {(letter: string, widths?: Map<unknown, string>) => Map<unknown, string>} */
const names = (letter, widths = new Map()) =>
  widths.set("short", letter.repeat(3)).set("long", letter.repeat(4)).set("narrow", letter.repeat(5));

/**
 * For each option, in the order of resolvedOptions, the field that each of its values stands for.
 * @type {Record<string, Map<unknown, string>>}
 */
const FIELDS = {
  weekday: names("E"),
  era: names("G"),
  year: numbers("y"),
  month: names("M", numbers("M")),
  day: numbers("d"),
  dayPeriod: names("B"),
  hour: numbers("h"),
  minute: numbers("m"),
  second: numbers("s"),
  fractionalSecondDigits: new Map().set(1, "S").set(2, "SS").set(3, "SSS"),
  timeZoneName: new Map(
    Object.entries({ short: "z", long: "zzzz", shortOffset: "O", longOffset: "OOOO", shortGeneric: "v", longGeneric: "vvvv" }),
  ),
};
const COMPONENTS = Object.keys(FIELDS);
const CYCLES = ["h11", "h12", "h23", "h24"];
const STYLES = ["full", "long", "medium", "short"];

/**
 * @typedef {object} Purpose What a caller is for.
 * @property {RegExp} needs Unless the fields that were asked for match this, the defaults are added.
 * @property {string} defaults
 * @property {"dateStyle" | "timeStyle"} [refuses]
 */

/**
 * @typedef {object} Format
 * @property {string} locale
 * @property {DateRequest} request
 * @property {CompiledDate} compiled
 * @property {string[]} types Those of its parts.
 */

/** Libraries make the same formatter again for each date. @type {Map<string, Format>} */
const cache = new Map();
const CACHED = 1000;

/** @param {any} error From Go. */
const explained = (error) => (error.code === "LACKING" ? inexact(error.message) : error);

/** @param {Record<string, any>} options */
function readFields(options) {
  let fields = "";
  for (let i = 0; i < COMPONENTS.length; i++) {
    const name = COMPONENTS[i];
    const value = options[name];
    if (value === undefined) continue;
    const widths = FIELDS[name];
    const field = widths.get(value) ?? widths.get(name === "fractionalSecondDigits" ? inRange(value, name, 1, 3) : `${value}`);
    if (!field) throw new RangeError(`Value ${value} out of range for Intl.DateTimeFormat options property ${name}`);
    fields += field;
  }
  return fields;
}

/**
 * @param {unknown} locales
 * @param {unknown} given The options.
 * @param {Purpose} purpose
 * @returns {Format}
 */
function formatFor(locales, given, purpose) {
  const requested = canonicalLocales(locales);
  const options = coerceOptions(given);
  readMatcher(options);
  const calendar = keywordOption(options, "calendar");
  const nu = numberingSystem(options);
  const hour12 = options.hour12;
  const clock = hour12 === undefined ? undefined : hour12 ? 12 : 24;
  const hourCycle = stringOption(options, "hourCycle", CYCLES);
  const zone = stringOption(options, "timeZone");
  const asked = readFields(options);
  stringOption(options, "formatMatcher", ["basic", "best fit"]);
  const dateStyle = stringOption(options, "dateStyle", STYLES);
  const timeStyle = stringOption(options, "timeStyle", STYLES);

  const key = `${requested} ${calendar} ${nu.option} ${clock} ${hourCycle} ${asked} ${dateStyle} ${timeStyle} ${purpose.defaults} ${
    purpose.refuses} ${zone === undefined ? "" : `=${zone}`}`;
  const known = cache.get(key);
  if (known) return known;

  if (zone === "") throw new RangeError("Invalid time zone specified: ");
  const styled = dateStyle ?? timeStyle;
  if (styled && asked) throw new TypeError("dateStyle and timeStyle can't be used with options such as year or timeZoneName");
  if (purpose.refuses && { dateStyle, timeStyle }[purpose.refuses]) throw new TypeError(`Invalid option : ${purpose.refuses}`);
  const fields = styled || purpose.needs.test(asked) ? asked : asked + purpose.defaults;

  const ca = { name: "calendar", values: ["gregory", "indian"], option: calendar };
  /** @param {string | null | undefined} option */
  const resolveWith = (option) => resolveLocale(requested, { ca, nu, hc: { name: "hour cycle", values: CYCLES, option } });
  const { data, keywords } = resolveWith(undefined);
  const { ca: calendarName = "gregory", hc: tagCycle } = keywords;
  const request = { locale: data, calendar: calendarName, fields, dateStyle, timeStyle, tagCycle, cycle: hourCycle, clock, zone };
  let compiled;
  try {
    compiled = go.compile(request);
  } catch (error) {
    throw explained(error);
  }
  // The tag keeps its hour cycle unless an option has overruled it.
  const { locale } = resolveWith(clock || hourCycle ? (compiled.cycle ?? null) : undefined);
  const format = { locale, request, compiled, types: compiled.types.split(" ") };
  if (cache.size === CACHED) cache.clear();
  cache.set(key, format);
  return format;
}

/** @type {(format: Format, time: number) => string} */
function textOf(format, time) {
  try {
    return go.format(format.compiled.formatter, time);
  } catch (error) {
    throw explained(error);
  }
}

/** @type {(format: Format, time: number) => { type: string, value: string }[]} */
function partsOf({ compiled, types }, time) {
  /** @type {any[]} */
  let parts;
  try {
    parts = go.parts(compiled.formatter, time).split("\0");
  } catch (error) {
    throw explained(error);
  }
  for (let i = 0; i < parts.length; i++) parts[i] = { type: types[i], value: parts[i] };
  return parts;
}

/**
 * Gives the options that a format's fields stand for. They may differ from those that were asked for.
 * @param {Format} format
 */
function componentsOf({ compiled }) {
  const fields = compiled.fields.replaceAll("L", "M").replaceAll("c", "E").replaceAll("H", "h").split(" ");
  /** @type {Record<string, unknown>} */
  const components = {};
  for (const name of COMPONENTS) {
    for (const [value, field] of FIELDS[name]) if (fields.includes(field)) components[name] = value;
  }
  return components;
}

module.exports = { componentsOf, formatFor, partsOf, textOf };
