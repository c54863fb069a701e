// Engines blame different tokens of one expression. For `new Error("x")` V8
// points at `new`, and the others at `(`; for `a.b`, V8 points at `b`, and the
// others at `.`. This moves a position to the token that V8 would choose.
"use strict";

// How far back a callee is looked for. It keeps minified lines cheap.
const WINDOW = 256;

const NAME = /[\w$#\u0080-\uffff]+\s*$/;
const CONSTRUCTION = /\bnew\s+[\w$#.\u0080-\uffff]+\s*$/;
const KEYWORD = /^(await|case|else|in|of|return|throw|typeof|void|yield)\s*$/;

/**
 * QuickJS merges a call with the return of its result, and blames the `return`.
 * This finds that call's bracket, as the last outermost one on the line.
 * @param {string} statement
 */
function tailCall(statement) {
  let [depth, call] = [0, 0];
  for (const { 0: token, index } of statement.matchAll(/(["'`])(?:\\.|(?!\1)[^\\])*\1|\/\/|[()[\]{};]/g)) {
    if (token === "(" && depth === 0) call = index;
    if ("([{".includes(token)) depth++;
    if (")]}".includes(token)) depth--;
    if (depth < 0 || token === "//" || (token === ";" && depth === 0)) break;
  }
  return call;
}

/**
 * @param {string[]} lines The code that the engine ran.
 * @param {{ line: number, column: number }} position Both start at 1.
 * @param {Platform["engine"]} engine
 * @param {boolean} unbound Whether the error is about a variable at this position.
 * @returns {{ line: number, column: number }} The column is in UTF-16 units.
 */
function settle(lines, { line, column }, engine, unbound) {
  const text = lines[line - 1] ?? "";
  let at = column - 1;
  if (engine === "quickjs") {
    at = [...text.slice(0, 2 * at)].slice(0, at).join("").length; // it counts code points
    if (/^return\b/.test(text.slice(at, at + 7))) at += tailCall(text.slice(at, at + WINDOW));
  }

  const before = text.slice(Math.max(at - WINDOW, 0), at);
  const after = text.slice(at, at + WINDOW);
  const word = NAME.exec(before)?.[0] ?? "";
  const name = KEYWORD.test(word) ? "" : word;
  const member = /^\s*\??\.(?![.\d([])\s*/.exec(after);

  if (unbound && engine === "jsc" && !after.startsWith("(")) {
    at -= name.length; // it points past the variable
  } else if (member) {
    at += member[0].length;
  } else if (after.startsWith("(")) {
    at -= (CONSTRUCTION.exec(before)?.[0] ?? name).length;
  } else if (/^=(?![=>])/.test(after)) {
    at -= name.length;
  } else if (after.trim() === "" && /^\s*\??\./.test(lines[line] ?? "")) {
    return settle(lines, { line: line + 1, column: 1 }, engine, false); // a chain that goes on below
  }
  return { line, column: at + 1 };
}

/**
 * Gives the dotted name that is called at a settled column, if that is the place of a call.
 * @param {string} text
 * @param {number} column
 */
function calleeAt(text, column) {
  const constructed = /^new ([\w$.]+)/.exec(text.slice(column - 1, column - 1 + WINDOW))?.[1];
  if (constructed) return constructed;
  const before = text.slice(Math.max(column - 1 - WINDOW, 0), column - 1);
  if (text[column - 1] === "(") return /\(0, ?([\w$.]+)\)$/.exec(before)?.[1]; // how a bundle calls what was imported by name
  const name = /^[\w$]+(?=\s*\()/.exec(text.slice(column - 1, column - 1 + WINDOW))?.[0];
  const owner = /(?:[\w$]+\??\.)*$/.exec(before)?.[0];
  return name && owner + name;
}

module.exports = { calleeAt, settle };
