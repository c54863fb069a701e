// console. Each call is one write, with nothing held back.
"use strict";

let indent = "";
/** @type {Map<string, number>} */
const counts = new Map();
/** @type {Map<string, number>} */
const timers = new Map();

/**
 * Most calls have only text and numbers, and those load nothing more.
 * @param {unknown[]} args
 * @returns {string}
 */
function format(args) {
  const hasDirectives = args.length > 1 && typeof args[0] === "string" && args[0].includes("%");
  const isSimple = args.every((arg) => typeof arg === "string" || (typeof arg === "number" && !Object.is(arg, -0)));
  return isSimple && !hasDirectives ? args.join(" ") : require("./inspect/format.cjs").format(args);
}

/**
 * @param {number} fd
 * @returns {(...args: unknown[]) => void}
 */
const printer =
  (fd) =>
  (...args) => {
    const text = format(args);
    natives.write(fd, `${indent}${indent ? text.replaceAll("\n", `\n${indent}`) : text}\n`);
  };
const log = printer(1);
const error = printer(2);

/** @param {unknown[]} args */
function group(...args) {
  if (args.length > 0) log(...args);
  indent += "  ";
}

/** @param {number} ms */
function duration(ms) {
  if (ms < 1000) return `${Number(ms.toFixed(3))}ms`;
  if (ms < 60_000) return `${(ms / 1000).toFixed(3)}s`;
  const clock = new Date(ms).toISOString().slice(11, -1);
  return ms < 3_600_000 ? `${clock.slice(3).replace(/^0/, "")} (m:ss.mmm)` : `${clock.replace(/^0/, "")} (h:mm:ss.mmm)`;
}

/** @type {(label?: string, ...args: unknown[]) => void} */
function timeLog(label = "default", ...args) {
  const start = timers.get(`${label}`);
  if (start === undefined) error(`Warning: No such label '${label}' for the console's timers`);
  else log("%s: %s", label, duration(natives.now() - start), ...args);
}

// These are for a terminal or a debugger, and there is neither.
const nothing = () => {};

const console = {
  log,
  info: log,
  debug: log,
  dirxml: log,
  warn: error,
  error,
  group,
  groupCollapsed: group,
  groupEnd: () => void (indent = indent.slice(2)),
  /** @type {(value: unknown, options?: object) => void} */
  dir: (value, options) => log(require("./inspect.cjs").inspect(value, { customInspect: false, ...options })),
  /** @type {(data: unknown, columns?: string[]) => void} */
  table(data, columns) {
    if (!Array.isArray(columns ?? [])) throw require("../node/errors.cjs").invalidArgType("properties", "an array", columns);
    log(typeof data === "object" && data !== null ? require("./inspect/table.cjs").table(data, columns) : data);
  },
  /** @param {unknown[]} args */
  trace: (...args) => error(require("./inspect/outlines.cjs").stackOf(Object.assign(new Error(format(args)), { name: "Trace" }))),
  /** @type {(condition: unknown, ...args: unknown[]) => void} */
  assert(condition, ...args) {
    if (!condition) error(args.length > 0 ? `Assertion failed: ${args[0]}` : "Assertion failed", ...args.slice(1));
  },
  count(label = "default") {
    const count = (counts.get(`${label}`) ?? 0) + 1;
    counts.set(`${label}`, count);
    log(`${label}: ${count}`);
  },
  countReset: (label = "default") => void counts.delete(`${label}`),
  time(label = "default") {
    if (!timers.has(`${label}`)) timers.set(`${label}`, natives.now());
  },
  timeLog,
  timeEnd(label = "default") {
    timeLog(label);
    timers.delete(`${label}`);
  },
  clear: nothing,
  profile: nothing,
  profileEnd: nothing,
  timeStamp: nothing,
};

module.exports = { console };
