// AssertionError, and the messages of assertions that were given none.
"use strict";

const { checkType } = require("../errors.cjs");
const { inspect } = require("../../web/inspect.cjs");

// How many lines a message shows around those that differ, and at most of each side.
const CONTEXT = 5;
const MAX_LINES = 25;

/** @typedef {{ actual?: any, expected?: any, operator?: string, message?: unknown }} Details */

/** @type {Record<string, string>} */
const HEADLINES = {
  strictEqual: "Expected values to be strictly equal",
  deepStrictEqual: "Expected values to be strictly deep-equal",
  deepEqual: "Expected values to be loosely deep-equal",
  notStrictEqual: 'Expected "actual" to be strictly unequal to',
  notDeepStrictEqual: 'Expected "actual" not to be strictly deep-equal to',
  notDeepEqual: 'Expected "actual" not to be loosely deep-equal to',
};

/** @param {unknown} value Gets a line for each of its members, in an order that two values share. */
const linesOf = (value) =>
  inspect(value, { compact: false, sorted: true, depth: 100, maxArrayLength: Infinity, customInspect: false, getters: true }).split("\n");

/** @type {(lines: string[], mark: string) => string[]} */
const marked = (lines, mark) => [...lines.slice(0, MAX_LINES), ...(lines.length > MAX_LINES ? ["..."] : [])].map((line) => mark + line);

/** @type {(actual: string[], expected: string[]) => string} Shows the lines from the first that differs to the last. */
function difference(actual, expected) {
  const shorter = Math.min(actual.length, expected.length);
  let [head, tail] = [0, 0];
  while (head < shorter && actual[head] === expected[head]) head++;
  while (head + tail < shorter && actual.at(-1 - tail) === expected.at(-1 - tail)) tail++;
  const end = actual.length - tail;
  return [
    "+ actual - expected\n",
    ...(head > CONTEXT ? ["..."] : []),
    ...marked(actual.slice(Math.max(head - CONTEXT, 0), head), "  "),
    ...marked(actual.slice(head, end), "+ "),
    ...marked(expected.slice(head, expected.length - tail), "- "),
    ...marked(actual.slice(end, end + CONTEXT), "  "),
    ...(tail > CONTEXT ? ["..."] : []),
  ].join("\n");
}

/** @param {any} value An error is told by its message. */
const brief = (value) => (typeof value?.message === "string" ? value.message || `${value.constructor?.name}` : inspect(value));

/** @param {Details} details */
function explain({ actual, expected, operator = "" }) {
  if (operator === "fail") return "Failed";
  if (operator === "==" && expected === true && !actual) return `The expression evaluated to a falsy value: ${inspect(actual)}`;
  if (operator === "match" || operator === "doesNotMatch") {
    const problem = typeof actual !== "string" ? "is no string to test with" : operator === "match" ? "did not match" : "must not match";
    return `The input ${problem} the regular expression ${expected}. Input:\n\n${inspect(actual)}\n`;
  }
  if (!Object.hasOwn(HEADLINES, operator)) return `${inspect(actual)} ${operator} ${inspect(expected)}`;
  const headline = HEADLINES[operator];
  const [ours, theirs] = [linesOf(actual), linesOf(expected)];
  const whole = marked(ours, "").join("\n");
  if (operator.startsWith("not")) return `${headline}:\n\n${whole}\n`;
  if (ours.join() === theirs.join()) return `${headline}, and they only look alike:\n\n${whole}\n`;
  if (ours.length + theirs.length === 2 && whole.length + theirs[0].length <= 40) return `${headline}:\n\n${whole} !== ${theirs[0]}\n`;
  return `${headline}:\n${difference(ours, theirs)}\n`;
}

class AssertionError extends Error {
  /** @param {Details} options */
  constructor(options) {
    checkType(options, "options", "object");
    const { actual, expected, operator, message } = options;
    super(String(message ?? explain(options)));
    Object.assign(this, { generatedMessage: !message, code: "ERR_ASSERTION", actual, expected, operator });
  }

  toString() {
    return `${this.name} [ERR_ASSERTION]: ${this.message}`;
  }
}
Object.defineProperty(AssertionError.prototype, "name", { value: "AssertionError", writable: true, configurable: true });

/**
 * Fails an assertion. A message that is an error is thrown as it is.
 * @param {Details} details
 * @param {string} [explanation] For want of a message.
 * @returns {never}
 */
function raise(details, explanation) {
  const { message } = details;
  if (message instanceof Error) throw message;
  throw Object.assign(new AssertionError({ ...details, message: message ?? explanation }), { generatedMessage: !message });
}

module.exports = { AssertionError, brief, raise };
