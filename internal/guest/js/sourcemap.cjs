// Reads a bundle's source map.
"use strict";

const DIGITS = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

/**
 * Decodes one line of mappings.
 * @param {string} text
 * @param {number[]} base
 * @returns {number[][]} Segments of column, source, original line and original column, all from 0.
 */
function segments(text, base) {
  const out = [];
  const state = [0, ...base];
  for (const segment of text.split(",")) {
    let field = 0;
    for (let i = 0, bits = 0, shift = 0; i < segment.length; i++) {
      const digit = DIGITS.indexOf(segment[i]);
      bits |= (digit & 31) << shift;
      shift += 5;
      if (digit & 32) continue;
      if (field < 4) state[field] += bits & 1 ? -(bits >>> 1) : bits >>> 1;
      field++;
      bits = shift = 0;
    }
    if (field >= 4) out.push([...state]);
  }
  return out;
}

/**
 * Traces a position in a bundle back to its source. All numbers start at 1.
 * It gives undefined for code that the compiler made up.
 * @param {Bundle} bundle
 * @param {number} line
 * @param {number} column
 * @param {string} text The bundle's code on that line.
 */
function original(bundle, line, column, text) {
  const { mappings, checkpoints } = bundle;
  const checkpoint = checkpoints.findLast((candidate) => candidate.line <= line) ?? checkpoints[0];
  let { offset: start, base } = checkpoint;
  /** @type {number[][]} */
  let found = [];
  for (let n = checkpoint.line; n <= line; n++) {
    const end = mappings.indexOf(";", start) + 1 || mappings.length + 1;
    found = segments(mappings.slice(start, end - 1), base);
    [start, base] = [end, found.at(-1)?.slice(1) ?? base];
  }

  const segment = found.findLast(([from]) => from < column);
  const source = segment && bundle.sources[segment[1]];
  if (!segment || !source?.file) return undefined;
  // Brackets and operators have no segment, but keep their distance from the token before.
  // A line's first segment starts before its indentation.
  // A name from a CommonJS module has become (0, import_x.name), whose length says nothing.
  const between = text.slice(segment[0], column - 1).trimStart();
  const distance = /^(\(0, )?import_[\w$]+\.[\w$]*\)?$/.test(between) ? 0 : between.length;
  const offset = segment[3] + distance + 1 - (segment[2] === 0 ? source.shift : 0);
  return { file: source.file, line: segment[2] + 1, column: Math.max(offset, 1), library: source.library };
}

module.exports = { original };
