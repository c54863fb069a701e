// RegExp.$1 and its kin. Keeping the last match slows every expression, so only code that names them loads this.
"use strict";

const { exec } = RegExp.prototype;
/** @type {RegExpExecArray | undefined} */
let last;

/**
 * In Node, Date, URL and the like leave the last match alone. Here they are written in JavaScript.
 * @param {string} file
 */
const isRuntimes = (file) => file.startsWith("hutch:") && file.endsWith(".cjs");

// The other methods all go through this one, once it has been replaced.
RegExp.prototype.exec = function (/** @type {string} */ text) {
  const match = exec.call(this, text);
  if (match && !isRuntimes(natives.callerFile())) last = match;
  return match;
};

/** @type {[string, (match: RegExpExecArray) => string | undefined][]} */
const readers = [
  ["lastMatch $&", (match) => match[0]],
  ["lastParen $+", (match) => match.slice(1).at(-1)],
  ["input $_", (match) => match.input],
  ["leftContext $`", (match) => match.input.slice(0, match.index)],
  ["rightContext $'", (match) => match.input.slice(match.index + match[0].length)],
];
for (let group = 1; group <= 9; group++) readers.push([`$${group}`, (match) => match[group]]);
for (const [names, read] of readers) {
  for (const name of names.split(" ")) {
    Object.defineProperty(RegExp, name, { get: () => (last && read(last)) ?? "", set() {}, configurable: true });
  }
}
