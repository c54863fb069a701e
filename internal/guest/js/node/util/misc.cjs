// The small functions of node:util that few scripts call.
"use strict";

const { checkType, invalidArgType, invalidArgValue } = require("../errors.cjs");
const { kindOf } = require("../../web/inspect/kind.cjs");

const terminal = () => require("../../web/inspect/colors.cjs");

/**
 * Says whether NODE_DEBUG names a section. It is a list with commas, in which * stands for anything.
 * @param {string} section
 */
function isDebugged(section) {
  const wanted = require("../../web/process.cjs").process.env.NODE_DEBUG;
  if (!wanted) return false;
  const pattern = wanted.replace(/[^\w,*]/g, "\\$&").replaceAll("*", ".*").replaceAll(",", "|");
  return new RegExp(`^(${pattern})$`, "i").test(section);
}

/** @param {string} text */
function stripVTControlCharacters(text) {
  checkType(text, "str", "string");
  return terminal().stripControls(text);
}

/** @type {(format: string | string[], text: string) => string} */
function styleText(format, text) {
  checkType(text, "text", "string");
  const { colors, paint } = terminal();
  return [format].flat().reduceRight((styled, name) => {
    if (name !== "none" && !colors[name]) throw invalidArgValue("format", name, "must be a key of util.inspect.colors");
    return paint(styled, colors[name]);
  }, text);
}

/** @type {(signal: AbortSignal, resource: object) => Promise<unknown>} */
async function aborted(signal, resource) {
  if (typeof signal?.aborted !== "boolean") throw invalidArgType("signal", "an AbortSignal", signal);
  if (Object(resource) !== resource) throw invalidArgType("resource", "of type object", resource);
  return signal.aborted ? undefined : new Promise((resolve) => signal.addEventListener("abort", resolve, { once: true }));
}

/** @param {unknown[]} args */
function log(...args) {
  const [, month, day, , time] = `${new Date()}`.split(" ");
  require("../../web/console.cjs").console.log(`${Number(day)} ${month} ${time} - ${require("../util.cjs").format(...args)}`);
}

/** @type {Record<string, (value: unknown) => boolean>} */
const legacyTests = {
  isBoolean: (value) => typeof value === "boolean",
  isBuffer: (value) => require("../buffer.cjs").Buffer.isBuffer(value),
  isDate: (value) => kindOf(value) === "Date",
  isError: (value) => Object.prototype.toString.call(value) === "[object Error]" || value instanceof Error,
  isFunction: (value) => typeof value === "function",
  isNull: (value) => value === null,
  isNullOrUndefined: (value) => value === null || value === undefined,
  isNumber: (value) => typeof value === "number",
  isObject: (value) => typeof value === "object" && value !== null,
  isPrimitive: (value) => Object(value) !== value,
  isRegExp: (value) => kindOf(value) === "RegExp",
  isString: (value) => typeof value === "string",
  isSymbol: (value) => typeof value === "symbol",
  isUndefined: (value) => value === undefined,
};

module.exports = {
  ...legacyTests,
  /** @type {(target: object, source: unknown) => object} */
  _extend: (target, source) => (typeof source === "object" ? Object.assign(target, source) : target),
  aborted,
  isDebugged,
  log,
  stripVTControlCharacters,
  styleText,
  /** @param {unknown} text */
  toUSVString: (text) => `${text}`.toWellFormed(),
};
