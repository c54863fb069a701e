// The pattern for one component of a URL: its parts, the expression that matches them, and its normal spelling.
"use strict";

const { NAME_PART, tokenize } = require("./tokens.cjs");

/**
 * @typedef {object} Part Fixed text, which is all in prefix, or else a group with the text around it.
 * @property {string} prefix
 * @property {string} [name] A group that was given none has a number.
 * @property {string} source The expression of a group.
 * @property {string} suffix
 * @property {string} modifier
 *
 * @typedef {object} Syntax
 * @property {(text: string) => string} canonical Spells fixed text as a URL would.
 * @property {string} [delimiter] What a named group stops at.
 * @property {string} [prefix] The character that belongs to the group after it, and is optional or repeated with it.
 * @property {boolean} [ignoreCase]
 */

const ANYTHING = ".*";

/** @type {(text: string) => string} */
const escapeRegExp = (text) => text.replace(/[.+*?^${}()[\]|/\\]/g, "\\$&");
/** @type {(text: string) => string} */
const escapePattern = (text) => text.replace(/[+*?:{}()\\]/g, "\\$&");
/** @type {(syntax: Syntax) => string} */
const segmentOf = ({ delimiter = "" }) => `[^${escapeRegExp(delimiter)}]+?`;
/** @type {(part: Part) => boolean} */
const isNumbered = ({ name = "" }) => /^\d/.test(name);

/** @type {(pattern: string, syntax: Syntax) => Part[]} */
function parse(pattern, syntax) {
  const tokens = tokenize(pattern);
  /** @type {Part[]} */
  const parts = [];
  let [next, numbered, fixed] = [0, 0, ""];

  /** @param {import("./tokens.cjs").Kind[]} kinds */
  const take = (...kinds) => (kinds.includes(tokens[next].kind) ? tokens[next++].value : undefined);
  /** @param {string} why */
  const invalid = (why) => new TypeError(`Invalid pattern "${pattern}": ${why}`);
  const unexpected = ({ kind, at } = tokens[next]) => invalid(kind === "end" ? "a } is missing" : `unexpected "${pattern[at]}" at ${at}`);
  /** @param {string} text */
  const canonical = (text) => text && syntax.canonical(text);

  function takeText() {
    let text = "";
    for (let character; (character = take("char", "escaped")); ) text += character;
    return text;
  }

  function takeGroup() {
    const name = take("name");
    const source = take("regexp") ?? (name ? segmentOf(syntax) : take("*") && ANYTHING);
    if (name && parts.some((part) => part.name === name)) throw invalid(`two groups are named "${name}"`);
    return source ? { name: name ?? `${numbered++}`, source } : undefined;
  }

  function endFixed() {
    if (fixed) parts.push({ prefix: canonical(fixed), source: "", suffix: "", modifier: "" });
    fixed = "";
  }

  /** @type {(prefix: string, group: ReturnType<takeGroup>, suffix: string) => void} */
  function add(prefix, group, suffix) {
    const modifier = take("modifier", "*") ?? "";
    if (!group && !modifier) return void (fixed += prefix);
    endFixed();
    if (group || prefix) parts.push({ prefix: canonical(prefix), source: "", ...group, suffix: canonical(suffix), modifier });
  }

  while (tokens[next].kind !== "end") {
    const character = take("char") ?? "";
    const group = takeGroup();
    const prefix = group && character === syntax.prefix ? character : "";
    if (!prefix) fixed += character;
    if (group) add(prefix, group, "");
    else if (character) continue;
    else if (tokens[next].kind === "escaped") fixed += take("escaped");
    else if (take("{")) {
      const within = /** @type {const} */ ([takeText(), takeGroup(), takeText()]);
      if (!take("}")) throw unexpected();
      add(...within);
    } else throw unexpected();
  }
  endFixed();
  return parts;
}

/** @param {Part} part */
function expressionOf({ name, source, modifier, ...around }) {
  const [prefix, suffix] = [escapeRegExp(around.prefix), escapeRegExp(around.suffix)];
  if (!name) return modifier ? `(?:${prefix})${modifier}` : prefix;
  const repeats = modifier === "+" || modifier === "*";
  if (!prefix && !suffix) return repeats ? `((?:${source})${modifier})` : `(${source})${modifier}`;
  if (!repeats) return `(?:${prefix}(${source})${suffix})${modifier}`;
  // One capture holds all the repeats, with the text between them.
  return `(?:${prefix}((?:${source})(?:${suffix}${prefix}(?:${source}))*)${suffix})${modifier === "*" ? "?" : ""}`;
}

/**
 * Spells a part so that it is read back the same between its neighbours.
 * @param {Syntax} syntax
 * @param {Part | undefined} before
 * @param {Part} part
 * @param {Part | undefined} after
 */
function spell(syntax, before, part, after) {
  const { prefix, name, source, suffix, modifier } = part;
  if (!name) return modifier ? `{${escapePattern(prefix)}}${modifier}` : escapePattern(prefix);
  const isBareName = !isNumbered(part) && source === segmentOf(syntax);
  const extendsName = after?.name ? isNumbered(after) && !after.prefix && !after.suffix : NAME_PART.test(after?.prefix ?? "");
  const runsOn = isBareName && !modifier && extendsName;
  const gainsPrefix = !prefix && before && !before.name && syntax.prefix && before.prefix.endsWith(syntax.prefix);
  const braced = suffix || (prefix && prefix !== syntax.prefix) || runsOn || gainsPrefix;

  let group = isNumbered(part) ? "" : `:${name}`;
  const starIsModifier = before?.name && !before.modifier && !braced && !prefix;
  if (isBareName) group += NAME_PART.test(suffix) ? "\\" : "";
  else group += source === ANYTHING && !group && !starIsModifier ? "*" : `(${source})`;
  const text = escapePattern(prefix) + group + escapePattern(suffix);
  return (braced ? `{${text}}` : text) + modifier;
}

/**
 * The standard has moved from the flag u to v, which refuses classes such as [\w-]. Patterns for either work.
 * @param {string} source
 * @param {string} flags
 */
function compile(source, flags) {
  let cause;
  for (const unicode of "vu") {
    try {
      return new RegExp(source, flags + unicode);
    } catch (error) {
      cause = error;
    }
  }
  throw new TypeError(`Invalid regular expression in a pattern: ${source}`, { cause });
}

class Component {
  #names;
  #expression;

  /**
   * @param {string} pattern
   * @param {Syntax} syntax
   */
  constructor(pattern, syntax) {
    const parts = parse(pattern, syntax);
    this.#names = parts.flatMap(({ name }) => name ?? []);
    this.#expression = compile(`^${parts.map(expressionOf).join("")}$`, syntax.ignoreCase ? "i" : "");
    this.text = parts.map((part, i) => spell(syntax, parts[i - 1], part, parts[i + 1])).join("");
    this.hasRegExpGroups = parts.some(({ name, source }) => name && source !== ANYTHING && source !== segmentOf(syntax));
  }

  /** @param {string} input */
  test(input) {
    return this.#expression.test(input);
  }

  /** @param {string} input */
  exec(input) {
    const match = this.#expression.exec(input);
    return match && { input, groups: Object.fromEntries(this.#names.map((name, i) => [name, match[i + 1]])) };
  }
}

module.exports = { Component, escapePattern };
