// Turns an engine's stack trace into one that names the user's own files.
"use strict";

const { calleeAt, settle } = require("./column.cjs");
const { original } = require("./sourcemap.cjs");

const MAX_FRAMES = 24;

/** @typedef {{ name: string, file: string, line: number, column: number, library: boolean, callee?: string }} Frame */

/**
 * Splits "name (file:line:column)" or "file:line:column".
 * @param {string} text
 * @param {Map<string, Unit>} units
 */
function parseFrame(text, units) {
  const match = /^\s+at (.*):(\d+):(\d+)(\)?)$/.exec(text);
  if (!match) return undefined;
  const [, head, line, column, bracket] = match;
  const split = bracket ? head.indexOf(" (") : -1;
  let file = split < 0 ? head.replace(/^async /, "") : head.slice(split + 2);
  if (file.startsWith("file://")) {
    file = decodeURIComponent(file.slice("file://".length));
    if (!units.has(file) && units.has(file.slice(1))) file = file.slice(1); // Bun makes a URL of any name
  }
  // Engines decorate names with the receiver's type, and each in its own way.
  const name = head.slice(0, Math.max(split, 0)).replace(/ \[as .*\]$/, "").replace(/^.*[ .]/, "");
  return { name: /^(<.*>|body)$/.test(name) ? "" : name, file, line: Number(line), column: Number(column) };
}

/**
 * Lists the lines of a stack that can be frames.
 * @param {any} error
 * @returns {string[]}
 */
function frameLines(error) {
  const { stack, message } = error;
  if (typeof stack !== "string") return [];
  // Node puts the place of a syntax error first, with a caret under the line.
  const caret = /^(hutch:bundle-\d+):(\d+)\n.*\n( *)\^/.exec(stack);
  if (caret) return [`    at ${caret[1]}:${caret[2]}:${caret[3].length + 1}`];
  // A message may quote another error's frames.
  const quoted = typeof message === "string" && message.includes("\n");
  return (quoted ? stack.replace(message, "") : stack).split("\n", 10 * MAX_FRAMES);
}

/**
 * Gives the frames of what was thrown, innermost first, without the guest's own.
 * @param {any} error
 * @param {Map<string, Unit>} units
 * @param {Platform["engine"]} engine
 * @returns {Frame[]}
 */
function frames(error, units, engine) {
  if (typeof error !== "object" || error === null) return [];
  // Only V8 leaves out the constructors of the error itself.
  const constructors = new Set();
  for (let p = Object.getPrototypeOf(error); p && constructors.size < MAX_FRAMES; p = Object.getPrototypeOf(p)) {
    constructors.add(p.constructor?.name || p);
  }

  /** @type {Frame[]} */
  const out = [];
  /** @type {Map<Unit, string[]>} */
  const lines = new Map();
  const all = frameLines(error);
  for (const text of all) {
    const frame = parseFrame(text, units);
    if (!frame || (out.length === 0 && constructors.has(frame.name))) continue;
    const unit = units.get(frame.file);
    if (!unit) {
      if (frame.file.includes("/node_modules/")) out.push({ ...frame, library: true });
    } else {
      const code = lines.get(unit) ?? unit.code.split("\n");
      lines.set(unit, code);
      const { line, column } = settle(code, frame, engine, out.length === 0 && error.name === "ReferenceError");
      const shift = line === 1 ? unit.shift : 0;
      const own = Math.max(column - shift, 1);
      const place = unit.bundle
        ? original(unit.bundle, line, own, code[line - 1]?.slice(shift) ?? "")
        : { file: frame.file, line, column: own, library: false };
      const callee = text === all[0] ? calleeAt(code[line - 1] ?? "", column) : undefined;
      if (place) out.push({ name: frame.name, ...place, callee });
    }
    if (out.length >= MAX_FRAMES) break;
  }
  return out;
}

/**
 * @param {string | undefined} name
 * @param {string} message
 * @param {Frame[]} trace
 */
function format(name, message, trace) {
  const lines = trace.map((frame) => {
    const place = `${frame.file}:${frame.line}:${frame.column}`;
    return frame.name ? `    at ${frame.name} (${place})` : `    at ${place}`;
  });
  return [name ? `${name}: ${message}` : message, ...lines].join("\n");
}

module.exports = { frames, format };
