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
 * @this {object}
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

/** @type {{ locales: unknown, state: State } | undefined} */
let plain;

/**
 * Is toLocaleString. The last format without options is kept, since a script often calls this in a loop.
 * @type {(value: number | bigint, locales: unknown, options: unknown) => string}
 */
function formatOnce(value, locales, options) {
  const isPlain = options === undefined && (locales === undefined || typeof locales === "string");
  const state = isPlain && plain && plain.locales === locales ? plain.state : newState(locales, options);
  if (isPlain) plain = { locales, state };
  return formatWith(go.formatNumber, state.handle, value);
}

module.exports = { NumberFormat, formatOnce };
