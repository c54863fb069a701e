// Trades a script's bytecode with the host, so that it is compiled once. Only the embedded runtime does this.
"use strict";

/** @typedef {{ start: Function, unit: Unit }} Loaded */

/**
 * Loads what the host has of the script, unless that is out of date.
 * @param {Compiled} compiled
 * @returns {Loaded | undefined}
 */
function take({ size, fresh }) {
  if (!size) return undefined;
  const inputs = natives.compiledTake(size);
  if (fresh && !natives.builtin("compile").unchanged(inputs)) return undefined;
  natives.compiledEnd();
  const start = natives.compiledLoad();
  /** @type {Unit | undefined} Only an error needs it. */
  let saved;
  const read = () => (saved ??= JSON.parse(natives.compiledBundle()));
  const source = Function.prototype.toString.bind(start);
  return {
    start,
    unit: {
      get code() {
        return `(${source()})`;
      },
      get shift() {
        return read().shift;
      },
      get bundle() {
        return read().bundle;
      },
    },
  };
}

/**
 * Evaluates a bundle as natives.evaluate does, and gives the host its bytecode.
 * @param {Unit} unit
 * @param {string} name
 */
function keep({ code, shift, bundle }, name) {
  const saved = JSON.stringify({ shift, bundle: { ...bundle, code: undefined, inputs: undefined } });
  const start = natives.compiledMake({ code, inputs: bundle?.inputs ?? "", bundle: saved }, name);
  natives.compiledEnd();
  return start;
}

module.exports = { take, keep };
