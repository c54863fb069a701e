// Checks the options of node:zlib, and turns them into a coder's.
"use strict";

const { coded, invalidArgType, outOfRange, unsupported } = require("../errors.cjs");
const { flushes } = require("./coder.cjs");
const { constants } = require("./constants.cjs");

/**
 * @typedef {{ kind: "encoder" | "decoder", format: CoderOptions["format"] }} Mode
 * @typedef {ReturnType<typeof settingsOf>} Settings
 */

/**
 * Gives a number that lies in a range, or the usual one if there is none.
 * @type {(value: unknown, name: string, range: [least: number, usual: number, most: number]) => number}
 */
function within(value, name, [least, usual, most]) {
  if (value === undefined || Number.isNaN(value)) return usual;
  if (typeof value !== "number") throw invalidArgType(name, "of type number", value);
  if (!Number.isFinite(value) || value < least || value > most) throw outOfRange(name, `>= ${least} and <= ${most}`, value);
  return Math.trunc(value);
}

/** @type {(level: unknown, strategy: unknown, prefix: string) => number} */
function levelOf(level, strategy, prefix) {
  const huffmanOnly = -2; // in Go. The other strategies are only hints.
  const checked = within(level, `${prefix}level`, [-1, -1, 9]);
  return within(strategy, `${prefix}strategy`, [0, 0, 4]) === constants.Z_HUFFMAN_ONLY && checked !== 0 ? huffmanOnly : checked;
}

/** @type {(mode: Mode, options: any) => CoderOptions} */
function forDeflate({ kind, format }, options) {
  const fromHeader = kind === "decoder" && format !== "raw" && (options.windowBits === 0 || options.windowBits === null);
  const least = kind === "encoder" && format === "gzip" ? 9 : 8;
  const windowBits = fromHeader ? 15 : Math.max(within(options.windowBits, "options.windowBits", [least, 15, 15]), 9);
  const level = levelOf(options.level, options.strategy, "options.");
  within(options.memLevel, "options.memLevel", [1, 8, 9]);
  const { dictionary } = options;
  if (dictionary !== undefined && !ArrayBuffer.isView(dictionary) && !(dictionary instanceof ArrayBuffer)) {
    throw invalidArgType("options.dictionary", "a Buffer, a TypedArray, a DataView or an ArrayBuffer", dictionary);
  }
  return { format, level, windowBits, dictionary };
}

/** @type {(mode: Mode, options: any) => CoderOptions} */
function forBrotli({ kind }, options) {
  const params = options.params ?? {};
  for (const [key, value] of Object.entries(params)) {
    if (!/^[0-8]$/.test(key)) throw coded(RangeError, "ERR_BROTLI_INVALID_PARAM", `${key} is not a valid Brotli parameter`);
    if (typeof value !== "number" && typeof value !== "boolean") throw invalidArgType("options.params[key]", "of type number", value);
  }
  if (params[kind === "encoder" ? constants.BROTLI_PARAM_LARGE_WINDOW : constants.BROTLI_DECODER_PARAM_LARGE_WINDOW]) {
    throw unsupported("Brotli's large windows");
  }
  if (options.dictionary !== undefined) throw unsupported("dictionaries for Brotli");
  /** @type {(key: number, range: [number, number, number]) => number} */
  const clamped = (key, [least, usual, most]) => Math.min(Math.max(params[key] ?? usual, least), most) | 0;
  return {
    format: "brotli",
    level: clamped(constants.BROTLI_PARAM_QUALITY, [0, 11, 11]),
    windowBits: clamped(constants.BROTLI_PARAM_LGWIN, [10, 22, 24]),
  };
}

/**
 * @param {Mode} mode
 * @param {any} options
 */
function settingsOf(mode, options) {
  options ??= {};
  const { none, sync, full, finish, cut } = flushes;
  const isBrotli = mode.format === "brotli";
  /** By a script's number for a flush. */
  const kinds = isBrotli ? [none, sync, finish, sync] : [none, sync, sync, full, finish, sync];
  /** @type {(value: unknown, name: string, usual: number) => number} */
  const flushOf = (value, name, usual) => kinds[within(value, name, [0, kinds.indexOf(usual), kinds.length - 1])];
  const last = flushOf(options.finishFlush, "options.finishFlush", finish);
  const most = require("../buffer.cjs").kMaxLength;
  return {
    kind: mode.kind,
    coder: (isBrotli ? forBrotli : forDeflate)(mode, options),
    chunkSize: within(options.chunkSize, "options.chunkSize", [64, constants.Z_DEFAULT_CHUNK, Infinity]),
    maxOutputLength: within(options.maxOutputLength, "options.maxOutputLength", [1, most, Number.MAX_SAFE_INTEGER]),
    flush: flushOf(options.flush, "options.flush", none),
    finishFlush: mode.kind === "decoder" && last !== finish ? cut : last,
    /** @param {unknown} kind An argument of a stream's flush method. */
    flushOf: (kind) => flushOf(kind, "kind", isBrotli ? sync : full),
  };
}

module.exports = { levelOf, settingsOf };
