// Node's assert module. Until an assertion fails, or looks deep, it loads nothing else.
"use strict";

const { deferCalls, deferValues } = require("./lazy.cjs");

const deep = () => require("./util/equal.cjs");
const errors = () => require("./errors.cjs");

/** @type {(details: { actual?: unknown, expected?: unknown, operator: string, message?: unknown }) => never} */
const raise = (details) => require("./assert/error.cjs").raise(details);

/** @param {unknown[]} args The value, and a message. */
function ok(...args) {
  if (!args[0]) raise({ actual: args[0], expected: true, operator: "==", message: args[1] });
}

/** @type {(a: unknown, b: unknown) => boolean} */
const looselyEqual = (a, b) => a == b || Object.is(a, b); // eslint-disable-line eqeqeq

/**
 * Makes an assertion about two values.
 * @param {string} operator
 * @param {(actual: unknown, expected: unknown) => boolean} holds
 * @returns {(...args: unknown[]) => void}
 */
const comparing =
  (operator, holds) =>
  (...args) => {
    if (args.length < 2) throw errors().missingArgs("actual", "expected");
    const [actual, expected, message] = args;
    if (!holds(actual, expected)) raise({ actual, expected, operator, message });
  };

/**
 * @param {"match" | "doesNotMatch"} operator
 * @returns {(text: unknown, pattern: unknown, message?: unknown) => void}
 */
const matching = (operator) => (text, pattern, message) => {
  if (!(pattern instanceof RegExp)) throw errors().invalidArgType("regexp", "a RegExp", pattern);
  const holds = typeof text === "string" && pattern.test(text) === (operator === "match");
  if (!holds) raise({ actual: text, expected: pattern, operator, message });
};

/** @param {any[]} args A message, or in the old form: actual, expected, message and operator. */
function fail(...args) {
  if (args.length < 2) raise({ operator: "fail", message: args[0] });
  raise({ actual: args[0], expected: args[1], message: args[2], operator: args[3] ?? (args.length === 2 ? "!=" : "fail") });
}

/** @param {unknown} value */
function ifError(value) {
  if (value === null || value === undefined) return;
  const message = `ifError got unwanted exception: ${require("./assert/error.cjs").brief(value)}`;
  raise({ actual: value, expected: null, operator: "ifError", message });
}

const assert = Object.assign(ok, {
  ok,
  fail,
  ifError,
  equal: comparing("==", looselyEqual),
  notEqual: comparing("!=", (a, b) => !looselyEqual(a, b)),
  strictEqual: comparing("strictEqual", Object.is),
  notStrictEqual: comparing("notStrictEqual", (a, b) => !Object.is(a, b)),
  deepEqual: comparing("deepEqual", (a, b) => deep().isDeepEqual(a, b)),
  notDeepEqual: comparing("notDeepEqual", (a, b) => !deep().isDeepEqual(a, b)),
  deepStrictEqual: comparing("deepStrictEqual", (a, b) => deep().isDeepStrictEqual(a, b)),
  notDeepStrictEqual: comparing("notDeepStrictEqual", (a, b) => !deep().isDeepStrictEqual(a, b)),
  match: matching("match"),
  doesNotMatch: matching("doesNotMatch"),
  CallTracker: function () {
    throw errors().unsupported("assert.CallTracker");
  },
});
deferCalls(assert, ["throws", "doesNotThrow", "rejects", "doesNotReject"], () => require("./assert/throws.cjs"));

const strict = Object.assign((/** @type {unknown[]} */ ...args) => ok(...args), assert, {
  equal: assert.strictEqual,
  notEqual: assert.notStrictEqual,
  deepEqual: assert.deepStrictEqual,
  notDeepEqual: assert.notDeepStrictEqual,
});
for (const mode of [assert, strict]) deferValues(mode, ["AssertionError"], () => require("./assert/error.cjs"));

module.exports = Object.assign(assert, { strict: Object.assign(strict, { strict }) });
