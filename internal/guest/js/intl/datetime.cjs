// Intl.DateTimeFormat.
"use strict";

const { componentsOf, formatFor, partsOf, textOf } = require("./dateformat.cjs");
const { asService, inexact } = require("./options.cjs");

/** @typedef {import("./dateformat.cjs").Format} Format */

const PURPOSE = { needs: /[EyMdBhmsS]/, defaults: "yMd" };
const MAX_TIME = 8.64e15;

/** @type {WeakMap<object, { format: Format, bound?: (date?: unknown) => string }>} */
const states = new WeakMap();
/** @type {WeakMap<Format, object>} */
const resolved = new WeakMap();

/** @type {(receiver: any, method: string) => { format: Format, bound?: (date?: unknown) => string }} */
function stateOf(receiver, method) {
  const state = states.get(receiver);
  if (!state) throw new TypeError(`Method Intl.DateTimeFormat.prototype.${method} called on an incompatible receiver`);
  return state;
}

/** @param {any} date */
function timeOf(date) {
  const time = date === undefined ? Date.now() : +date;
  if (!(time >= -MAX_TIME && time <= MAX_TIME)) throw new RangeError("Invalid time value");
  return Math.trunc(time);
}

/** @param {Format} format */
function optionsOf(format) {
  const { locale, request, compiled } = format;
  const { dateStyle, timeStyle } = request;
  return {
    locale,
    calendar: request.calendar,
    numberingSystem: "latn",
    timeZone: compiled.zone,
    ...(compiled.cycle && { hourCycle: compiled.cycle, hour12: compiled.cycle < "h23" }),
    ...(dateStyle || timeStyle ? { ...(dateStyle && { dateStyle }), ...(timeStyle && { timeStyle }) } : componentsOf(format)),
  };
}

/**
 * It isn't a class, since it may be called without new.
 * @this {object}
 * @param {unknown} [locales]
 * @param {unknown} [options]
 */
function DateTimeFormat(locales = undefined, options = undefined) {
  const self = new.target ? this : Object.create(DateTimeFormat.prototype);
  states.set(self, { format: formatFor(locales, options, PURPOSE) });
  return self;
}

const noRanges = () => inexact("formatRange and formatRangeToParts of dates", "format the two dates apart");

const methods = {
  resolvedOptions() {
    const { format } = stateOf(this, "resolvedOptions");
    if (!resolved.has(format)) resolved.set(format, optionsOf(format));
    return { ...resolved.get(format) };
  },
  /** @param {unknown} date */
  formatToParts(date) {
    return partsOf(stateOf(this, "formatToParts").format, timeOf(date));
  },
  get format() {
    const state = stateOf(this, "format");
    return (state.bound ??= (date) => textOf(state.format, timeOf(date)));
  },
  formatRange() {
    throw noRanges();
  },
  formatRangeToParts() {
    throw noRanges();
  },
};
for (const [name, descriptor] of Object.entries(Object.getOwnPropertyDescriptors(methods))) {
  Reflect.defineProperty(DateTimeFormat.prototype, name, { ...descriptor, enumerable: false });
}
Reflect.defineProperty(DateTimeFormat, "prototype", { writable: false });
asService(DateTimeFormat);

module.exports = { DateTimeFormat };
