// Values and exceptions, as the messages of results and errors.
"use strict";

const { SourceMap } = require("node:module");
const { inspect, types } = require("node:util");

/** An array or a plain object gets `json` only up to this length. */
const MAX_JSON = 2 << 20;
/** The source maps of this many cells are kept. */
const MAX_MAPS = 256;

/** @type {Map<number, string>} */
const sourceMaps = new Map();

/**
 * @param {number} count
 * @param {string} sourceMap
 */
function keepSourceMap(count, sourceMap) {
  sourceMaps.set(count, sourceMap);
  sourceMaps.delete(count - MAX_MAPS);
}

/** @param {unknown} value */
function asJSON(value) {
  if (typeof value !== "object" || value === null) return undefined;
  if (!Array.isArray(value) && Object.getPrototypeOf(value) !== Object.prototype) return undefined;
  try {
    const text = JSON.stringify(value);
    return text.length <= MAX_JSON ? JSON.parse(text) : undefined;
  } catch {
    return undefined; // it has a cycle, or a BigInt
  }
}

/** @param {unknown} value */
function result(value) {
  const text = typeof value === "string" ? value : inspect(value, { depth: 4 });
  return { type: "result", is_main_result: true, text, json: asJSON(value) };
}

/**
 * Leaves out the kernel's frames, and gives places in TypeScript as they were written.
 * @param {string} stack
 */
function tidy(stack) {
  const lines = stack.split("\n");
  const entry = lines.findIndex((line) => /^\s+at .*\bnode:inspector:/.test(line));
  return lines
    .slice(0, entry < 0 ? undefined : entry)
    .filter((line) => !/^\s+at (.*\()?(hutch:|\[eval\])/.test(line))
    .join("\n")
    .replace(/\bcell-(\d+):(\d+):(\d+)/g, (place, count, line, column) => {
      const text = sourceMaps.get(Number(count));
      if (text === undefined) return place;
      const found = new SourceMap(JSON.parse(text)).findEntry(line - 1, column - 1);
      return "originalLine" in found ? `cell-${count}:${found.originalLine + 1}:${found.originalColumn + 1}` : place;
    });
}

/** @param {unknown} thrown */
function error(thrown) {
  try {
    if (types.isNativeError(thrown) || thrown instanceof Error) {
      const cause = thrown.cause instanceof Error ? `\nCaused by ${tidy(String(thrown.cause.stack))}` : "";
      const traceback = tidy(String(thrown.stack)) + cause;
      return { type: "error", name: String(thrown.name), value: String(thrown.message), traceback };
    }
    const value = typeof thrown === "string" ? thrown : inspect(thrown);
    return { type: "error", name: "Error", value, traceback: `Uncaught ${value}` };
  } catch {
    return { type: "error", name: "Error", value: "a value that cannot be described", traceback: "" };
  }
}

module.exports = { error, keepSourceMap, result };
