// Turns the arguments of console.log or util.format into text.
"use strict";

/** @type {(value: unknown, options?: object) => string} */
const inspect = (value, options) => require("../inspect.cjs").inspect(value, options);

/** @type {(value: unknown, options?: object) => string} Numbers get no colour from a directive. */
const showNumber = (value, options) =>
  options || !value || typeof value === "bigint" ? inspect(value, { ...options, colors: false }) : `${value}`;

/**
 * Says whether an object was given a way to become a string by its author, and not by the language.
 * @param {any} value
 */
function statesItsText(value) {
  for (let holder = value; holder; holder = Object.getPrototypeOf(holder)) {
    if (Object.hasOwn(holder, "toString") || Object.hasOwn(holder, Symbol.toPrimitive)) {
      const name = Object.hasOwn(holder, "constructor") ? holder.constructor?.name : "";
      return !/^(Object|Array|TypedArray|Error|Date|RegExp|Boolean|Number|BigInt|String|Symbol)$/.test(name);
    }
  }
  return false;
}

/** @param {unknown} value */
function toJSON(value) {
  try {
    return JSON.stringify(value);
  } catch (error) {
    if (error instanceof TypeError && error.message === "circular reference") return "[Circular]";
    throw error;
  }
}

/** @type {Record<string, (value: any, options?: object) => string>} */
const DIRECTIVES = {
  s(value, options) {
    if (typeof value === "number" || typeof value === "bigint") return showNumber(value, options);
    if (typeof value !== "object" || value === null || statesItsText(value)) return String(value);
    return inspect(value, { ...options, depth: 0, colors: false, compact: 3 });
  },
  d: (value, options) => showNumber(typeof value === "bigint" ? value : typeof value === "symbol" ? NaN : Number(value), options),
  i: (value, options) => showNumber(typeof value === "bigint" ? value : typeof value === "symbol" ? NaN : parseInt(value), options),
  f: (value, options) => showNumber(typeof value === "symbol" ? NaN : parseFloat(value), options),
  j: toJSON,
  o: (value, options) => inspect(value, { ...options, showHidden: true, depth: 4 }),
  O: inspect,
  c: () => "",
};

/**
 * @param {unknown[]} args
 * @param {object} [options] Those of inspect.
 */
function format(args, options) {
  const parts = [];
  let next = 0;
  if (typeof args[0] === "string" && args.length > 1) {
    next = 1;
    parts.push(
      args[0].replace(/%([sdifjoOc%])/g, (whole, letter) => {
        if (letter === "%") return "%";
        return next < args.length ? DIRECTIVES[letter](args[next++], options) : whole;
      }),
    );
  }
  for (const value of args.slice(next)) parts.push(typeof value === "string" ? value : inspect(value, options));
  return parts.join(" ");
}

module.exports = { format };
