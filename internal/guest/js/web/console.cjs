// console. Each call is one write, with nothing held back.
"use strict";

let indent = "";
/** @type {Map<string, number>} */
const counts = new Map();
/** @type {Map<string, number>} */
const timers = new Map();

/** @param {unknown} value */
const inspect = (value) => require("./inspect.cjs").inspect(value);

/** @param {unknown} value */
const show = (value) => (typeof value === "string" ? value : typeof value === "number" && value !== 0 ? `${value}` : inspect(value));

/** @type {Record<string, (value: any) => string>} */
const DIRECTIVES = {
  s: show,
  d: (value) => show(typeof value === "bigint" ? value : Number(value)),
  i: (value) => show(typeof value === "bigint" ? value : parseInt(value)),
  f: (value) => show(parseFloat(value)),
  j: (value) => JSON.stringify(value),
  o: inspect,
  O: inspect,
  c: () => "",
};

/** @param {unknown[]} args */
function format(args) {
  if (args.length === 0) return "";
  const rest = args.slice(1);
  let first = args[0];
  if (typeof first === "string" && rest.length > 0 && first.includes("%")) {
    first = first.replace(/%([sdifjoOc%])/g, (whole, letter) => {
      if (letter === "%") return "%";
      return rest.length > 0 ? DIRECTIVES[letter](rest.shift()) : whole;
    });
  }
  return [first, ...rest].map(show).join(" ");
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

/** @type {(label?: string, ...args: unknown[]) => void} */
function timeLog(label = "default", ...args) {
  const start = timers.get(label);
  if (start !== undefined) log("%s: %sms", label, (natives.now() - start).toFixed(3), ...args);
}

const console = {
  log,
  info: log,
  debug: log,
  table: log,
  warn: error,
  error,
  group,
  groupCollapsed: group,
  groupEnd: () => void (indent = indent.slice(2)),
  /** @param {unknown} value */
  dir: (value) => log(inspect(value)),
  /** @param {unknown[]} args */
  trace: (...args) => error(`Trace: ${format(args)}\n${new Error().stack?.replace(/^.*\n/, "").trimEnd()}`),
  /** @type {(condition: unknown, ...args: unknown[]) => void} */
  assert(condition, ...args) {
    if (!condition) error(args.length > 0 ? `Assertion failed: ${format(args)}` : "Assertion failed");
  },
  count(label = "default") {
    counts.set(label, (counts.get(label) ?? 0) + 1);
    log(`${label}: ${counts.get(label)}`);
  },
  countReset: (label = "default") => void counts.delete(label),
  time: (label = "default") => void timers.set(label, natives.now()),
  timeLog,
  timeEnd(label = "default") {
    timeLog(label);
    timers.delete(label);
  },
};

module.exports = { console };
