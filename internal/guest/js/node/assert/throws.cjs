// The assertions about what a function throws, or a promise rejects with.
"use strict";

const { checkType, coded, describe, invalidArgType, invalidArgValue } = require("../errors.cjs");

/** @typedef {{ error: any } | undefined} Outcome Undefined if nothing was thrown. */

const failure = () => require("./error.cjs");
/** @param {unknown} value */
const inspect = (value) => require("../../web/inspect.cjs").inspect(value);

/** @type {(action: Function) => Outcome} */
function attempt(action) {
  checkType(action, "fn", "function");
  try {
    action();
  } catch (error) {
    return { error };
  }
  return undefined;
}

/** @type {(action: any) => Promise<Outcome>} */
async function attemptAsync(action) {
  const promise = typeof action === "function" ? action() : action;
  if (typeof promise?.then !== "function" || typeof promise.catch !== "function") {
    if (promise === action) throw invalidArgType("promiseFn", "a function or a Promise", action);
    throw coded(TypeError, "ERR_INVALID_RETURN_VALUE", `The "promiseFn" function must return a Promise. Received ${describe(promise)}`);
  }
  try {
    await promise;
  } catch (error) {
    return { error };
  }
  return undefined;
}

/** @type {(error: any, expected: any) => string | undefined} Names the first property that is not as expected. */
function wrongProperty(error, expected) {
  const keys = [...Object.keys(expected), ...(expected instanceof Error ? ["name", "message"] : [])];
  if (keys.length === 0) throw invalidArgValue("error", expected, "may not be an empty object");
  if (typeof error !== "object" || error === null) return `Expected an object to be thrown, and got ${inspect(error)}`;
  const key = keys.find((key) => {
    if (expected[key] instanceof RegExp && typeof error[key] === "string" && expected[key].test(error[key])) return false;
    return !(key in error && require("../util/equal.cjs").isDeepStrictEqual(error[key], expected[key]));
  });
  return key === undefined ? undefined : `Expected the error's "${key}" to be ${inspect(expected[key])}, and it is ${inspect(error[key])}`;
}

/**
 * Says how an error falls short of a pattern, a class, a function that validates it, or an object of its properties.
 * @type {(error: any, expected: any) => string | undefined}
 */
function mismatch(error, expected) {
  if (expected instanceof RegExp) {
    return expected.test(String(error)) ? undefined : `The error did not match the regular expression ${expected}: ${inspect(String(error))}`;
  }
  if (typeof expected !== "function") return wrongProperty(error, expected);
  if (expected.prototype !== undefined && error instanceof expected) return undefined;
  if (expected === Error || expected.prototype instanceof Error) {
    return `The error is expected to be an instance of "${expected.name}". Received ${describe(error)}: ${failure().brief(error)}`;
  }
  const verdict = expected.call({}, error);
  return verdict === true ? undefined : `The validation function gave ${inspect(verdict)}, and not true, for: ${failure().brief(error)}`;
}

/** @type {(operator: "throws" | "rejects", outcome: Outcome, args: any[]) => void} */
function demand(operator, outcome, args) {
  const [expected, message] = typeof args[0] === "string" && args.length === 1 ? [undefined, args[0]] : args;
  if (expected !== undefined && typeof expected !== "object" && typeof expected !== "function") {
    throw invalidArgType("error", "a function, an Error, a RegExp or an object", expected);
  }
  if (!outcome) {
    const what = `${operator === "throws" ? "exception" : "rejection"}${expected?.name ? ` (${expected.name})` : ""}`;
    return failure().raise({ expected, operator, message: `Missing expected ${what}${message ? `: ${message}` : "."}` });
  }
  const { error } = outcome;
  if (typeof args[0] === "string" && args[0] === (error?.message ?? error)) {
    throw coded(TypeError, "ERR_AMBIGUOUS_ARGUMENT", "A string is the assertion's message, and is not compared; pass { message } for that");
  }
  const explanation = expected ? mismatch(error, expected) : undefined;
  if (explanation) failure().raise({ actual: error, expected, operator, message }, explanation);
}

/** @type {(operator: "doesNotThrow" | "doesNotReject", outcome: Outcome, args: any[]) => void} */
function forbid(operator, outcome, args) {
  if (!outcome) return;
  const { error } = outcome;
  const [expected, message] = typeof args[0] === "string" ? [undefined, args[0]] : args;
  if (expected && typeof expected !== "function" && !(expected instanceof RegExp)) {
    throw invalidArgType("expected", "a function or a RegExp", expected);
  }
  if (expected && mismatch(error, expected)) throw error;
  const what = `${operator === "doesNotThrow" ? "exception" : "rejection"}${message ? `: ${message}` : "."}`;
  failure().raise({ actual: error, expected, operator, message: `Got unwanted ${what}\nActual message: "${error?.message}"` });
}

/** @type {Record<string, (action: any, ...expectedAndMessage: unknown[]) => unknown>} */
module.exports = {
  throws: (action, ...args) => demand("throws", attempt(action), args),
  doesNotThrow: (action, ...args) => forbid("doesNotThrow", attempt(action), args),
  rejects: async (action, ...args) => demand("rejects", await attemptAsync(action), args),
  doesNotReject: async (action, ...args) => forbid("doesNotReject", await attemptAsync(action), args),
};
