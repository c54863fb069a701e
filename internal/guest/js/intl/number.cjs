// Intl.NumberFormat.
"use strict";

const { readNumberOptions } = require("./numberoptions.cjs");
const { asService, inexact } = require("./options.cjs");
const { States, go, withMembers } = require("./shared.cjs");

/** @typedef {{ resolved: Record<string, unknown>, handle: LocaleHandle, bound?: (value: unknown) => string }} State */

/** @type {import("./shared.cjs").States<State>} */
const states = new States();

/** @type {(locales: unknown, options: unknown) => State} */
function newState(locales, options) {
  const { data, resolved } = readNumberOptions(locales, options);
  return { resolved, handle: go.numberFormat({ ...resolved, data, useGrouping: `${resolved.useGrouping}`, useNode: natives.useNode() }) };
}

/** @param {any} value */
function toPrimitive(value) {
  if (Object(value) !== value) return value;
  // Date's method is the ordinary conversion, and works on any object.
  return (value[Symbol.toPrimitive] ?? Date.prototype[Symbol.toPrimitive]).call(value, "number");
}

/**
 * Passes a value to Go: as a number, or as decimal text if it may have more digits than a number holds.
 * @template Result
 * @param {(handle: LocaleHandle, number: number, exact: string) => Result} format
 * @param {LocaleHandle} handle
 * @param {unknown} given
 */
function formatWith(format, handle, given) {
  if (typeof given === "number") return format(handle, given, "");
  const value = toPrimitive(given);
  if (typeof value === "bigint") return format(handle, 0, `${value}`);
  const number = +value;
  if (typeof value !== "string" || !Number.isFinite(number)) return format(handle, number, "");
  const text = value.trim();
  return format(handle, number, /^0[box]/i.test(text) ? `${BigInt(text)}` : text);
}

/**
 * @constructor
 * @param {unknown} [locales]
 * @param {unknown} [options]
 * @returns {any}
 */
function NumberFormat(locales = undefined, options = undefined) {
  const instance = new.target ? this : Object.create(NumberFormat.prototype);
  states.set(instance, newState(locales, options));
  return instance;
}

withMembers(
  NumberFormat,
  class {
    resolvedOptions() {
      return { ...states.of(this).resolved };
    }

    /** @param {unknown} value */
    formatToParts(value) {
      return formatWith(go.numberParts, states.of(this).handle, value);
    }

    get format() {
      const state = states.of(this);
      return (state.bound ??= (value) => formatWith(go.formatNumber, state.handle, value));
    }

    formatRange() {
      throw inexact("Intl.NumberFormat's formatRange");
    }

    formatRangeToParts() {
      throw inexact("Intl.NumberFormat's formatRangeToParts");
    }
  },
);
asService(NumberFormat);

/**
 * Spells out arguments that are plain data. It gives undefined for others, which may read differently the next time.
 * @type {(locales: unknown, options: any) => string | undefined}
 */
function signature(locales, options) {
  if (locales !== undefined && typeof locales !== "string") return undefined;
  let text = `${typeof locales} ${locales}`;
  if (options === undefined) return text;
  if (options === null || Object.getPrototypeOf(options) !== Object.prototype) return undefined;
  for (const name of Object.getOwnPropertyNames(options)) {
    const value = options[name];
    if (Object(value) === value) return undefined;
    text += `\0${name} ${typeof value} ${String(value)}`;
  }
  return text;
}

const MAX_RECENT = 32;
/** @type {Map<string | undefined, LocaleHandle>} */
const recent = new Map();

/**
 * Is toLocaleString. Recent formats are kept, since a script often calls this in a loop.
 * @type {(value: number | bigint, locales: unknown, options: unknown) => string}
 */
function formatOnce(value, locales, options) {
  const key = signature(locales, options);
  let handle = recent.get(key);
  if (!handle) {
    ({ handle } = newState(locales, options));
    if (recent.size === MAX_RECENT) recent.clear();
    if (key !== undefined) recent.set(key, handle);
  }
  return formatWith(go.formatNumber, handle, value);
}

module.exports = { NumberFormat: /** @type {typeof Intl.NumberFormat} */ (/** @type {unknown} */ (NumberFormat)), formatOnce };
