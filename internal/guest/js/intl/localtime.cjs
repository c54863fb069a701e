// Local time for Date, from the same zone as Intl's. QuickJS's own is an hour off for some hours around each change of the
// clocks, drops the seconds of old offsets, and is UTC where there are no zone files. Here it only ever works in UTC.
"use strict";

const go = natives.builtin("datetime");
const { apply, construct, defineProperty } = Reflect;

const DAY = 864e5;
const MAX_TIME = 8.64e15;
const UNITS = ["FullYear", "Month", "Date", "Hours", "Minutes", "Seconds", "Milliseconds"];

const ISO_DATE = /^(?:\d{4}|[+-]\d{6})(?:-\d\d){0,2}$/;
const ISO_DATE_AND_TIME = /^[\d+-]+T[\d:.,]+$/;
const HAS_ZONE = /:\d\d?(?:[.,]\d+)?\s*(?:[ap]m\s*)?[+-]\d|(?<![a-z])(?:z|utc?|gmt|[ecmp][sd]t|[cew]es?t)(?![a-z])/i;

let period = { start: 0, end: 0, offset: 0 };

/** @param {number} time Not NaN. */
function offsetAt(time) {
  if (time < period.start || time >= period.end) period = go.localPeriod(time);
  return period.offset;
}

/**
 * Gives the time at which local clocks show what UTC's do at wall. One that is skipped or repeated takes the earlier offset.
 * @param {number} wall
 */
function fromWall(wall) {
  if (Number.isNaN(wall)) return NaN;
  const before = offsetAt(wall - DAY);
  const then = offsetAt(wall - before);
  return then !== before && offsetAt(wall - then) === then ? wall - then : wall - before;
}

/** @type {(target: object, name: string, method: Function) => void} */
function replace(target, name, method) {
  defineProperty(method, "name", { value: name });
  defineProperty(method, "length", { value: Reflect.get(target, name).length });
  defineProperty(target, name, { value: method });
}

/**
 * @param {DateConstructor} EngineDate
 * @param {Record<string, Function>} own The engine's methods.
 */
function localizeFields(EngineDate, own) {
  const { prototype } = EngineDate;
  const { getTime, setTime } = own;
  const scratch = new EngineDate(0);
  /** @type {(time: number) => number} */
  const toWall = (time) => (Number.isNaN(time) ? time : time + offsetAt(time));

  for (const unit of [...UNITS, "Day"]) {
    const inUTC = own[`getUTC${unit}`];
    replace(prototype, `get${unit}`, /** @this {Date} */ function () {
      const wall = toWall(getTime.call(this));
      if (wall > MAX_TIME || wall < -MAX_TIME) return own[`get${unit}`].call(this); // no date can hold it
      setTime.call(scratch, wall);
      return inUTC.call(scratch);
    });
  }
  for (const unit of UNITS) {
    const inUTC = own[`setUTC${unit}`];
    replace(prototype, `set${unit}`, /** @this {Date} @param {unknown[]} values */ function (...values) {
      return setTime.call(this, fromWall(apply(inUTC, new EngineDate(toWall(getTime.call(this))), values)));
    });
  }

  const { getFullYear, setFullYear } = prototype;
  replace(prototype, "getYear", /** @this {Date} */ function () {
    return getFullYear.call(this) - 1900;
  });
  replace(prototype, "setYear", /** @this {Date} @param {any} value */ function (value) {
    const year = Math.trunc(+value);
    return setFullYear.call(this, year >= 0 && year < 100 ? 1900 + year : year);
  });
  replace(prototype, "getTimezoneOffset", /** @this {Date} */ function () {
    const time = getTime.call(this);
    return Math.trunc((time - toWall(time)) / 60e3) + 0;
  });
}

/**
 * @param {DateConstructor} EngineDate
 * @param {Record<string, Function>} own The engine's methods.
 */
function localizeText(EngineDate, own) {
  /** @type {(name: string, arrange: (date: string, time: string) => string) => void} */
  const define = (name, arrange) =>
    replace(EngineDate.prototype, name, /** @this {Date} */ function () {
      const time = own.getTime.call(this);
      const wall = Number.isNaN(time) ? NaN : time + offsetAt(time);
      if (!(Math.abs(wall) <= MAX_TIME)) return own[name].call(this);
      const [weekday, day, month, year, clock] = own.toUTCString.call(new EngineDate(wall)).split(/,? /);
      const minutes = Math.trunc(Math.abs(wall - time) / 60e3);
      const offset = (wall < time ? "-" : "+") + `${Math.trunc(minutes / 60) * 100 + (minutes % 60)}`.padStart(4, "0");
      return arrange(`${weekday} ${month} ${day} ${year}`, `${clock} GMT${offset}`);
    });
  define("toString", (date, time) => `${date} ${time}`);
  define("toDateString", (date) => date);
  define("toTimeString", (_, time) => time);
}

/** @param {DateConstructor} EngineDate */
function localConstructor(EngineDate) {
  const { parse: engineParse, UTC } = EngineDate;

  /** @param {unknown} value */
  const parse = (value) => {
    const text = `${value}`;
    const time = engineParse(text);
    if (Number.isNaN(time) || ISO_DATE.test(text) || HAS_ZONE.test(text.replace(/\([^)]*\)?/g, ""))) return time;
    const wall = engineParse(ISO_DATE_AND_TIME.test(text) ? `${text}Z` : `${text} Z`);
    return Number.isNaN(wall) ? time : new EngineDate(fromWall(wall)).getTime();
  };

  /** @param {any} value The only argument of the constructor. */
  function timeOf(value) {
    if (typeof value === "string") return parse(value);
    if (Object(value) !== value || value instanceof EngineDate) return value;
    const custom = value[Symbol.toPrimitive];
    const primitive = custom ? custom.call(value, "default") : EngineDate.prototype[Symbol.toPrimitive].call(value, "number");
    return typeof primitive === "string" ? parse(primitive) : primitive;
  }

  /** @param {any[]} values */
  function Date(...values) {
    if (!new.target) return new EngineDate().toString();
    if (values.length > 0) values = [values.length === 1 ? timeOf(values[0]) : fromWall(apply(UTC, undefined, values))];
    return construct(EngineDate, values, new.target);
  }
  defineProperty(Date, "length", { value: EngineDate.length });
  defineProperty(Date, "prototype", { value: EngineDate.prototype, writable: false });
  for (const [name, value] of Object.entries({ now: EngineDate.now, parse, UTC })) {
    defineProperty(Date, name, { value, writable: true, configurable: true });
  }
  defineProperty(EngineDate.prototype, "constructor", { value: Date });
  return Date;
}

/**
 * Replaces the methods of the engine's prototype, and gives a constructor to go with them.
 * @param {DateConstructor} EngineDate
 */
function localize(EngineDate) {
  /** @type {Record<string, Function>} */
  const own = {};
  for (const name of Object.getOwnPropertyNames(EngineDate.prototype)) {
    if (!name.startsWith("toLocale")) own[name] = Reflect.get(EngineDate.prototype, name); // those load Intl when they are read
  }
  localizeFields(EngineDate, own);
  localizeText(EngineDate, own);
  return localConstructor(EngineDate);
}

module.exports = { localize };
