// Media types.
"use strict";

const { TOKEN } = require("./headers.cjs");

/**
 * Gives a media type in its one spelling, without parameters that are malformed or repeated, or "" if it is none.
 * @param {string} text
 */
function normalize(text) {
  const essence = text.split(";", 1)[0].trim().toLowerCase();
  const halves = essence.split("/");
  if (halves.length !== 2 || !halves.every((half) => TOKEN.test(half))) return "";
  const parameters = new Map();
  for (const [, key, quoted, bare] of text.matchAll(/;\s*([^;=]*)=(?:"((?:[^"\\]|\\.)*)[^;]*|([^;]*))/g)) {
    const [name, value] = [key.toLowerCase(), quoted?.replace(/\\(.)/g, "$1") ?? bare.trimEnd()];
    if (!TOKEN.test(name) || parameters.has(name) || (value === "" && quoted === undefined)) continue;
    parameters.set(name, `;${name}=${TOKEN.test(value) ? value : `"${value.replace(/["\\]/g, "\\$&")}"`}`);
  }
  return essence + [...parameters.values()].join("");
}

module.exports = { normalize };
