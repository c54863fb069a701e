// Errors with Node's codes, and the checks of arguments that throw them.
"use strict";

/**
 * @param {new (message: string) => Error} Type
 * @param {string} code
 * @param {string} message
 */
const coded = (Type, code, message) => Object.assign(new Type(message), { code });

/**
 * Names a value briefly, for a message.
 * @param {any} value
 */
function describe(value) {
  if (value === null || value === undefined) return `${value}`;
  if (typeof value === "function") return `function ${value.name}`;
  if (typeof value === "object") return `an instance of ${value.constructor?.name || "Object"}`;
  if (typeof value === "string") return `type string ('${value.length > 28 ? `${value.slice(0, 25)}...` : value}')`;
  return `type ${typeof value} (${String(value)}${typeof value === "bigint" ? "n" : ""})`;
}

/** @param {string} name */
const subject = (name) => `"${name}" ${name.includes(".") ? "property" : "argument"}`;

/**
 * @param {string} name
 * @param {string} expected What follows "must be": "of type string", "a Buffer or a Uint8Array".
 * @param {unknown} actual
 */
const invalidArgType = (name, expected, actual) =>
  coded(TypeError, "ERR_INVALID_ARG_TYPE", `The ${subject(name)} must be ${expected}. Received ${describe(actual)}`);

/**
 * @param {string} name
 * @param {unknown} actual
 */
const invalidArgValue = (name, actual, reason = "is invalid") =>
  coded(TypeError, "ERR_INVALID_ARG_VALUE", `The ${subject(name)} ${reason}. Received ${describe(actual)}`);

/**
 * @param {string} name
 * @param {string} range What follows "must be": "an integer", ">= 0 and <= 9".
 * @param {unknown} actual
 */
const outOfRange = (name, range, actual) =>
  coded(RangeError, "ERR_OUT_OF_RANGE", `The value of "${name}" is out of range. It must be ${range}. Received ${String(actual)}`);

/** @param {string[]} names */
const missingArgs = (...names) =>
  coded(TypeError, "ERR_MISSING_ARGS", `The "${names.join('" and "')}" argument${names.length > 1 ? "s" : ""} must be specified`);

/** @param {unknown} encoding */
const unknownEncoding = (encoding) => coded(TypeError, "ERR_UNKNOWN_ENCODING", `Unknown encoding: ${String(encoding)}`);

/** @param {string} what What Node has and this runtime lacks, such as "util.getSystemErrorMap". */
const unsupported = (what) => coded(Error, "ERR_FEATURE_UNAVAILABLE_ON_PLATFORM", `the embedded runtime lacks ${what}; ${natives.useNode()}`);

/**
 * Throws unless typeof gives a type. Null is no object here.
 * @param {unknown} value
 * @param {string} name
 * @param {"bigint" | "boolean" | "function" | "number" | "object" | "string"} type
 */
function checkType(value, name, type) {
  if (typeof value !== type || value === null) throw invalidArgType(name, `of type ${type}`, value);
}

/**
 * Gives the value, if it is an integer from min to max.
 * @param {unknown} value
 * @param {string} name
 */
function checkInteger(value, name, min = Number.MIN_SAFE_INTEGER, max = Number.MAX_SAFE_INTEGER) {
  if (typeof value !== "number") throw invalidArgType(name, "of type number", value);
  if (!Number.isInteger(value)) throw outOfRange(name, "an integer", value);
  if (value < min || value > max) throw outOfRange(name, `>= ${min} and <= ${max}`, value);
  return value;
}

module.exports = {
  checkInteger,
  checkType,
  coded,
  describe,
  invalidArgType,
  invalidArgValue,
  missingArgs,
  outOfRange,
  unknownEncoding,
  unsupported,
};
