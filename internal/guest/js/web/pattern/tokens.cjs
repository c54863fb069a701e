// The tokens of a pattern.
"use strict";

/**
 * @typedef {"char" | "escaped" | "invalid" | "name" | "regexp" | "modifier" | "*" | "{" | "}" | "end"} Kind
 * @typedef {{ kind: Kind, value: string, at: number }} Token
 */

const NAME = /[$_\p{ID_Start}](?:[$\p{ID_Continue}]|\u200c|\u200d)*/uy;
const NAME_PART = /^(?:[$\p{ID_Continue}]|\u200c|\u200d)/u;

/**
 * Gives what is within the parentheses that open at a place, unless it is empty, isn't ASCII, or captures by number.
 * @param {string} text
 * @param {number} open
 */
function groupAt(text, open) {
  if (text[open + 1] === "?") return undefined;
  for (let at = open + 1, depth = 1; at < text.length; at++) {
    if (text[at] === "\\") at++;
    else if (text[at] === "(" && text[at + 1] !== "?") return undefined;
    else if (text[at] === "(") depth++;
    else if (text[at] === ")" && --depth === 0) return text.slice(open + 1, at) || undefined;
    if (text[at] > "\x7f") return undefined;
  }
  return undefined;
}

/** @type {(text: string, at: number) => string} */
const characterAt = (text, at) => String.fromCodePoint(text.codePointAt(at) ?? 0);

/**
 * @param {string} text
 * @param {number} at
 * @returns {[kind: Kind, value: string | undefined, marks: number]} Marks are the characters around the value.
 */
function scan(text, at) {
  const first = characterAt(text, at);
  switch (first) {
    case "*":
    case "{":
    case "}":
      return [first, first, 0];
    case "+":
    case "?":
      return ["modifier", first, 0];
    case "\\":
      return ["escaped", at + 1 < text.length ? characterAt(text, at + 1) : undefined, 1];
    case ":":
      NAME.lastIndex = at + 1;
      return ["name", NAME.exec(text)?.[0], 1];
    case "(":
      return ["regexp", groupAt(text, at), 2];
    default:
      return ["char", first, 0];
  }
}

/**
 * A mark that starts nothing, such as the colon in "https://", is an invalid token.
 * @param {string} text
 */
function tokenize(text) {
  /** @type {Token[]} */
  const tokens = [];
  for (let at = 0; at < text.length; ) {
    const [kind, value, marks] = scan(text, at);
    tokens.push(value === undefined ? { kind: "invalid", value: text[at], at } : { kind, value, at });
    at += value === undefined ? 1 : value.length + marks;
  }
  tokens.push({ kind: "end", value: "", at: text.length });
  return tokens;
}

module.exports = { NAME_PART, tokenize };
