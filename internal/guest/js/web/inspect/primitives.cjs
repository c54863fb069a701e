// Shows strings, numbers and the other values that are no objects.
"use strict";

/** @type {Record<string, string>} */
const ESCAPES = { "\b": "\\b", "\t": "\\t", "\n": "\\n", "\f": "\\f", "\r": "\\r", "\\": "\\\\" };

/** @param {string} character */
function escapeOne(character) {
  const code = character.charCodeAt(0).toString(16);
  return ESCAPES[character] ?? (code.length > 2 ? `\\u${code}` : `\\x${code.toUpperCase().padStart(2, "0")}`);
}

/** @param {string} text */
const escape = (text) => text.replace(/[\0-\x1f\\\x7f-\x9f\ud800-\udfff]/gu, escapeOne); // eslint-disable-line no-control-regex

/**
 * Puts text in the first kind of quotes that it doesn't hold.
 * @param {string} text
 */
function quote(text) {
  const escaped = escape(text);
  if (!text.includes("'")) return `'${escaped}'`;
  if (!text.includes('"')) return `"${escaped}"`;
  return text.includes("`") || text.includes("${") ? `'${escaped.replaceAll("'", "\\'")}'` : `\`${escaped}\``;
}

/** @type {(count: number, noun: string) => string} */
const counted = (count, noun) => `${count} ${noun}${count === 1 ? "" : "s"}`;

/**
 * A string that is too long for its line is broken after each of its own newlines.
 * @type {(text: string, settings: InspectSettings, indent: number) => string}
 */
function showString(text, { maxStringLength, breakLength, compact, stylize }, indent) {
  const kept = text.slice(0, maxStringLength);
  const rest = kept.length < text.length ? `... ${counted(text.length - kept.length, "more character")}` : "";
  if (compact === true || kept.length <= Math.max(breakLength - indent - 4, 16)) return stylize(quote(kept), "string") + rest;
  const lines = kept.match(/[^\n]*\n|[^\n]+/g) ?? [];
  return lines.map((line) => stylize(quote(line), "string")).join(" +\n  ") + rest;
}

/** @param {string} number */
function separateDigits(number) {
  if (/[eN]/.test(number)) return number;
  const [whole, fraction] = number.split(".");
  return whole.replace(/\B(?=(\d{3})+$)/g, "_") + (fraction ? `.${fraction.replace(/\d{3}(?!$)/g, "$&_")}` : "");
}

/** @type {(value: unknown, settings: InspectSettings, indent: number) => string} */
function showPrimitive(value, settings, indent) {
  if (typeof value === "string") return showString(value, settings, indent);
  const type = value === null ? "null" : typeof value;
  let text = Object.is(value, -0) ? "-0" : String(value);
  if (settings.numericSeparator && (type === "number" || type === "bigint")) text = separateDigits(text);
  return settings.stylize(type === "bigint" ? `${text}n` : text, type);
}

module.exports = { counted, escape, quote, showPrimitive };
