// A terminal's colours, by the names that util.inspect and util.styleText know, and the width of text that has them.
"use strict";

/** @type {Record<string, [number, number]>} The codes that turn each on and off. */
const colors = Object.assign(Object.create(null), {
  reset: [0, 0],
  bold: [1, 22],
  dim: [2, 22],
  italic: [3, 23],
  underline: [4, 24],
  blink: [5, 25],
  inverse: [7, 27],
  hidden: [8, 28],
  strikethrough: [9, 29],
  doubleunderline: [21, 24],
  framed: [51, 54],
  overlined: [53, 55],
});
["black", "red", "green", "yellow", "blue", "magenta", "cyan", "white"].forEach((name, i) => {
  const bright = i === 0 ? "gray" : `${name}Bright`;
  const behind = (/** @type {string} */ color) => `bg${color[0].toUpperCase()}${color.slice(1)}`;
  Object.assign(colors, { [name]: [30 + i, 39], [behind(name)]: [40 + i, 49], [bright]: [90 + i, 39], [behind(bright)]: [100 + i, 49] });
});
for (const [name, aliases] of Object.entries({
  gray: "grey blackBright",
  bgGray: "bgGrey bgBlackBright",
  dim: "faint",
  strikethrough: "crossedout crossedOut strikeThrough",
  hidden: "conceal",
  inverse: "swapcolors swapColors",
  doubleunderline: "doubleUnderline",
})) {
  for (const alias of aliases.split(" ")) Object.defineProperty(colors, alias, { value: colors[name], writable: true, configurable: true });
}

/** @type {Record<string, string>} */
const styles = Object.assign(Object.create(null), {
  special: "cyan",
  number: "yellow",
  bigint: "yellow",
  boolean: "yellow",
  undefined: "grey",
  null: "bold",
  string: "green",
  symbol: "green",
  date: "magenta",
  regexp: "red",
  module: "underline",
});

/** @type {(text: string, codes: [number, number] | undefined) => string} */
const paint = (text, codes) => (codes ? `\x1b[${codes[0]}m${text}\x1b[${codes[1]}m` : text);

/** @type {InspectSettings["stylize"]} */
const stylize = (text, style) => paint(text, colors[styles[style]]);

// ECMA-48: a command string up to its terminator, a control sequence, or an escape and its final byte.
// eslint-disable-next-line no-control-regex
const CONTROLS = /\x1b\][^\x07\x1b\x9c]*(?:\x07|\x1b\\|\x9c)|(?:\x1b\[|\x9b)[0-?]*[ -/]*[@-~]|\x1b[ -/]*[0-~]/g;

/** @param {string} text */
const stripControls = (text) => text.replace(CONTROLS, "");

/** @param {string} text */
function width(text) {
  const visible = stripControls(text);
  return /^[ -~]*$/.test(visible) ? visible.length : require("../../node/buffer/encodings.cjs").go().width(visible.normalize());
}

module.exports = { colors, paint, stripControls, styles, stylize, width };
