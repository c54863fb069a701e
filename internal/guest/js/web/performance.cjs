// performance, with marks and measures.
"use strict";

const { EventTarget, INTERNAL, checkInit, checkInternal, domException, nameClasses, typeError } = require("./events.cjs");

const timeOrigin = Date.now() - natives.now();

class PerformanceEntry {
  #fields;

  /**
   * @param {symbol} key
   * @param {{ name: string, entryType: string, startTime: number, duration: number, detail: unknown }} fields
   */
  constructor(key, fields) {
    checkInternal(key);
    const { detail = null } = fields;
    this.#fields = { ...fields, detail: detail === null ? null : require("./clone.cjs").structuredClone(detail) };
  }

  get name() { return this.#fields.name; }
  get entryType() { return this.#fields.entryType; }
  get startTime() { return this.#fields.startTime; }
  get duration() { return this.#fields.duration; }
  get detail() { return this.#fields.detail; }

  toJSON() {
    return { ...this.#fields };
  }
}

class PerformanceMark extends PerformanceEntry {
  /**
   * @param {string} name
   * @param {{ startTime?: number, detail?: unknown }} [options]
   */
  constructor(name, options) {
    if (arguments.length === 0) throw typeError("ERR_MISSING_ARGS", "A mark needs a name");
    const { startTime = natives.now(), detail } = checkInit(options);
    super(INTERNAL, { name: `${name}`, entryType: "mark", startTime: checkTime(startTime), duration: 0, detail });
  }
}

class PerformanceMeasure extends PerformanceEntry {}

/** @param {unknown} time */
function checkTime(time) {
  if (typeof time !== "number") throw typeError("ERR_INVALID_ARG_TYPE", "A time must be a number");
  if (time < 0) throw typeError("ERR_PERFORMANCE_INVALID_TIMESTAMP", `${time} is not a valid time`);
  return time;
}

/** @type {PerformanceEntry[]} In the order in which they were made. */
let entries = [];

/** @type {(entry: PerformanceEntry, type: string | undefined, name: string | undefined) => boolean} */
const matches = (entry, type, name) =>
  (type === undefined || entry.entryType === `${type}`) && (name === undefined || entry.name === `${name}`);

/** @type {(type?: string, name?: string) => PerformanceEntry[]} */
const find = (type, name) => entries.filter((entry) => matches(entry, type, name)).sort((a, b) => a.startTime - b.startTime);

/** @param {unknown} mark A time, or the name of a mark. */
function timeOf(mark) {
  if (typeof mark === "number") return checkTime(mark);
  const found = entries.findLast((entry) => matches(entry, "mark", `${mark}`));
  if (!found) throw domException(`There is no mark "${mark}"`, "SyntaxError");
  return found.startTime;
}

/** @typedef {{ start?: string | number, end?: string | number, duration?: number, detail?: unknown }} MeasureOptions */

/** @param {MeasureOptions} options */
function span({ start, end, duration }) {
  if (duration === undefined) return [start === undefined ? 0 : timeOf(start), end === undefined ? natives.now() : timeOf(end)];
  if ((start === undefined) === (end === undefined)) {
    throw typeError("ERR_PERFORMANCE_MEASURE_INVALID_OPTIONS", "A duration goes with either a start or an end");
  }
  return end === undefined ? [timeOf(start), timeOf(start) + checkTime(duration)] : [timeOf(end) - checkTime(duration), timeOf(end)];
}

class Performance extends EventTarget {
  /** @param {symbol} [key] */
  constructor(key) {
    checkInternal(key);
    super();
  }

  get timeOrigin() {
    return timeOrigin;
  }

  now() {
    return natives.now();
  }

  /** @param {ConstructorParameters<typeof PerformanceMark>} args */
  mark(...args) {
    const mark = new PerformanceMark(...args);
    entries.push(mark);
    return mark;
  }

  /**
   * @param {string} name
   * @param {MeasureOptions | string | null} [from]
   * @param {string} [endMark]
   */
  measure(name, from, endMark) {
    if (arguments.length === 0) throw typeError("ERR_MISSING_ARGS", "A measure needs a name");
    const options = typeof from === "object" ? (from ?? {}) : { start: from };
    if (typeof from === "object" && (options.start ?? options.end) !== undefined && endMark !== undefined) {
      throw typeError("ERR_PERFORMANCE_MEASURE_INVALID_OPTIONS", "An end mark can't follow options that have a start or an end");
    }
    const [startTime, endTime] = span({ ...options, end: endMark ?? options.end });
    const fields = { name: `${name}`, entryType: "measure", startTime, duration: endTime - startTime, detail: options.detail };
    const measure = new PerformanceMeasure(INTERNAL, fields);
    entries.push(measure);
    return measure;
  }

  getEntries() {
    return find();
  }

  /** @param {string} type */
  getEntriesByType(type) {
    return find(`${type}`);
  }

  /** @type {(name: string, type?: string) => PerformanceEntry[]} */
  getEntriesByName(name, type) {
    return find(type, `${name}`);
  }

  /** @param {string} [name] */
  clearMarks(name) {
    entries = entries.filter((entry) => !matches(entry, "mark", name));
  }

  /** @param {string} [name] */
  clearMeasures(name) {
    entries = entries.filter((entry) => !matches(entry, "measure", name));
  }

  toJSON() {
    return { timeOrigin };
  }
}

nameClasses(Performance, PerformanceEntry, PerformanceMark, PerformanceMeasure);

module.exports = { Performance, PerformanceEntry, PerformanceMark, PerformanceMeasure, performance: new Performance(INTERNAL) };
