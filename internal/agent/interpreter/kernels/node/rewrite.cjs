// Makes a script of a cell that may be written as a module. No line moves.
//
// Node exposes no parser. So patterns find the candidates, and V8 says which of them are code: text that compiles
// by itself cannot end inside a string, a comment or a block.
"use strict";

const { Script } = require("node:vm");

/** The global that stands for import(). It is as long, so that no column moves. */
const IMPORT = "$mport";

const NAME = String.raw`[\p{ID_Continue}$]+`;
const STRING = String.raw`"[^"\n]*"|'[^'\n]*'`;
const CLAUSE = String.raw`(?:(?<main>${NAME})\s*,?\s*)?(?:\*\s*as\s+(?<all>${NAME})|\{(?<names>[^}]*)\})?`;
const STATEMENT = new RegExp(
  String.raw`(?<![\p{ID_Continue}$.])(?:` +
    String.raw`import\b\s*(?:${CLAUSE}\s*from\s*)?(?<from>${STRING})(?:\s*with\s*(?<attributes>\{[^}]*\}))?` +
    String.raw`|export\s*\{[^}]*\}(?!\s*from\b)` +
    String.raw`|export\s+(?:default\b|(?=(?:const|let|var|function|async|class)\b))` +
    String.raw`|const(?=[\s[{]))`,
  "gu",
);

/** @param {string} code */
function compiles(code) {
  try {
    new Script(`(async () => {${code}\n})`);
    return true;
  } catch {
    return false;
  }
}

/**
 * Says whether a statement could start at the top level after code. A line comment would take the last test's "@".
 * @param {string} code
 */
function endsAtTopLevel(code) {
  return code.trim() === "" || (compiles(code) && !compiles(`${code}@`));
}

/** @param {Record<string, string | undefined>} parts */
function importing({ main, all, names, from, attributes }) {
  const module = `await ${IMPORT}(${from}${attributes ? `, { with: ${attributes} }` : ""})`;
  const bindings = [];
  if (main) bindings.push(`{ default: ${main} } = ${module}`);
  if (all) bindings.push(`${all} = ${module}`);
  if (names) bindings.push(`{${names.replace(/\/\/.*/g, "").replace(/\s+as\s+/g, ": ")}} = ${module}`);
  return (bindings.length > 0 ? `let ${bindings.join(", ")};` : `void (${module});`).replaceAll("\n", " ");
}

/**
 * Imports become declarations, and exports plain ones. Constants become variables, since V8 lets a later cell
 * declare a name again only with the same keyword.
 * @param {string} code
 */
function rewriteStatements(code) {
  let done = "";
  let rest = 0; // where the code starts that is not in done
  let open = ""; // the start of the statement that is open there
  for (const match of code.matchAll(STATEMENT)) {
    const [text] = match;
    const between = code.slice(rest, match.index);
    if (!endsAtTopLevel(open + between)) continue;
    const lines = text.replace(/[^\n]/g, "");
    if (text === "const") open = "let  ";
    else if (text.startsWith("import")) open = importing(match.groups ?? {}) + lines;
    else open = text.replace(/[^\n]/g, " ");
    done += between + open;
    rest = match.index + text.length;
  }
  return done + code.slice(rest);
}

/** @param {string} code */
function rewriteImportCalls(code) {
  return code.replace(/(?<![\p{ID_Continue}$.])import(?=\s*\()/gu, (word, /** @type {number} */ at) => {
    const fits = (/** @type {string} */ other) => compiles(code.slice(0, at) + other + code.slice(at + word.length));
    return fits("(0)") && !fits("@") ? IMPORT : word; // neither a method's name nor text
  });
}

/** @param {string} code */
function rewrite(code) {
  if (/^\s*\{[^]*\}\s*$/.test(code) && compiles(`(${code}\n)`)) code = `(${code}\n)`; // an object, and no block
  return rewriteImportCalls(rewriteStatements(code));
}

module.exports = { IMPORT, rewrite };
