// Draws what console.table prints.
"use strict";

const { inspect } = require("../inspect.cjs");
const { width } = require("./colors.cjs");
const { isTypedArray } = require("./kind.cjs");

/** @typedef {[heading: string, cells: string[]]} Column */

/** @type {(value: unknown) => boolean} */
const isObject = (value) => (typeof value === "object" && value !== null) || typeof value === "function";

/** @param {any} value */
function cell(value) {
  const isLarge = isObject(value) && !Array.isArray(value) && !isTypedArray(value) && Object.keys(value).length > 2;
  return inspect(value, { depth: isLarge ? -1 : 0, maxArrayLength: 3, breakLength: Infinity });
}

/** @type {(data: any, wanted: string[] | undefined) => Column[]} */
function columnsOf(data, wanted) {
  if (data instanceof Map || data instanceof Set) {
    const values = [...data.values()].map(cell);
    /** @type {Column[]} */
    const keys = data instanceof Map ? [["Key", [...data.keys()].map(cell)]] : [];
    return [["(iteration index)", values.map((_, i) => `${i}`)], ...keys, ["Values", values]];
  }
  const rows = Object.keys(data);
  /** @type {Record<string, string[]>} */
  const named = Object.create(null);
  /** @type {string[]} */
  const bare = [];
  rows.forEach((row, i) => {
    const item = data[row];
    if (!wanted && !isObject(item)) bare[i] = cell(item);
    for (const name of wanted ?? (isObject(item) ? Object.keys(item) : [])) {
      (named[name] ??= [])[i] = isObject(item) && Object.hasOwn(item, name) ? cell(item[name]) : "";
    }
  });
  /** @type {Column[]} */
  const columns = [["(index)", rows], ...Object.entries(named)];
  return bare.length > 0 ? [...columns, ["Values", bare]] : columns;
}

/**
 * @param {object} data
 * @param {string[]} [wanted] The properties that get a column.
 */
function table(data, wanted) {
  const columns = columnsOf(data, wanted).map(([heading, cells]) => [heading, ...cells]);
  const widths = columns.map((cells) => cells.reduce((widest, text = "") => Math.max(widest, width(text)), 0));
  /** @param {string} corners */
  const rule = ([left, middle, right]) => left + widths.map((size) => "─".repeat(size + 2)).join(middle) + right;
  const [head, ...body] = columns[0].map((_, row) => {
    const cells = columns.map(({ [row]: text = "" }, i) => text + " ".repeat(widths[i] - width(text)));
    return `│ ${cells.join(" │ ")} │`;
  });
  return [rule("┌┬┐"), head, rule("├┼┤"), ...body, rule("└┴┘")].join("\n");
}

module.exports = { table };
