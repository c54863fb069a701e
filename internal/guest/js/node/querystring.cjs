// node:querystring.
"use strict";

/** @typedef {(text: string) => string} Coder */

/** @param {unknown} value */
function escape(value) {
  try {
    return encodeURIComponent(`${value}`);
  } catch (error) {
    throw error instanceof URIError ? require("./errors.cjs").coded(URIError, "ERR_INVALID_URI", "URI malformed") : error;
  }
}

/**
 * Decodes what it can: a stray % stays, and bytes that aren't UTF-8 become U+FFFD.
 * @param {string} text
 */
function unescape(text) {
  try {
    return decodeURIComponent(text);
  } catch {
    return require("../web/percent.cjs").decode(text);
  }
}

/** @param {unknown} value */
function textOf(value) {
  const hasText = typeof value === "string" || typeof value === "boolean" || typeof value === "bigint" || Number.isFinite(value);
  return hasText ? `${value}` : "";
}

/** @type {(fields: any, sep?: string, eq?: string, options?: { encodeURIComponent?: Coder }) => string} */
function stringify(fields, sep, eq, options) {
  if (typeof fields !== "object" || fields === null) return "";
  const encode = typeof options?.encodeURIComponent === "function" ? options.encodeURIComponent : querystring.escape;
  const pairs = Object.entries(fields).flatMap(([name, held]) => {
    const start = `${encode(name)}${eq || "="}`;
    return Array.from(Array.isArray(held) ? held : [held], (value) => start + encode(textOf(value)));
  });
  return pairs.join(sep || "&");
}

/** @type {(query: unknown, sep?: string, eq?: string, options?: { maxKeys?: number, decodeURIComponent?: Coder }) => object} */
function parse(query, sep, eq, options) {
  /** @type {Record<string, string | string[]>} */
  const fields = Object.create(null);
  if (typeof query !== "string") return fields;
  const maxKeys = typeof options?.maxKeys === "number" ? options.maxKeys : 1000;
  const decoder = typeof options?.decodeURIComponent === "function" ? options.decodeURIComponent : querystring.unescape;
  const equals = `${eq || "="}`;

  /** @type {Coder} */
  function decode(text) {
    if (decoder === unescape) return text.includes("%") ? unescape(text.replaceAll("+", " ")) : text.replaceAll("+", " ");
    const escaped = text.replaceAll("+", "%20");
    try {
      return escaped && decoder(escaped);
    } catch {
      return unescape(escaped);
    }
  }

  for (const pair of query.split(`${sep || "&"}`, maxKeys > 0 && maxKeys < 2 ** 32 ? maxKeys : undefined)) {
    if (pair === "") continue;
    const at = pair.indexOf(equals);
    const name = decode(at < 0 ? pair : pair.slice(0, at));
    const value = at < 0 ? "" : decode(pair.slice(at + equals.length));
    const held = fields[name];
    if (Array.isArray(held)) held.push(value);
    else fields[name] = held === undefined ? value : [held, value];
  }
  return fields;
}

// A script may replace escape and unescape, and the others then use its own.
const querystring = { unescape, escape, stringify, encode: stringify, parse, decode: parse };

module.exports = querystring;
