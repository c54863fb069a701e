// Trades a script's bytecode with the host, so that it is compiled once. Only the embedded runtime does this.
"use strict";

/** @type {(request: RunRequest, fingerprint: string) => string} Gives all that a script in the cache is made from. */
const secretOf = ({ source, modules }, fingerprint) => JSON.stringify([source, modules, fingerprint]);

/**
 * Loads what the host has of the script, unless that is out of date.
 * @param {RunRequest} request
 * @returns {{ start: Function, unit: Unit } | undefined}
 */
function take(request) {
  const { size, fresh } = request.compiled ?? {};
  if (!size) return undefined;
  const inputs = natives.compiledTake(size);
  const start = natives.compiledLoad(fresh ? secretOf(request, natives.builtin("compile").fingerprint(inputs)) : "");
  if (!start) return undefined;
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
 * @param {RunRequest} request
 * @param {Required<Unit>} unit
 * @param {string} name
 */
function keep(request, { code, shift, bundle }, name) {
  const { inputs = "", fingerprint, mappings, checkpoints, sources } = bundle;
  const fresh = request.compiled?.fresh;
  if (fresh && !fingerprint) {
    natives.compiledEnd(); // no later run could tell whether it is out of date
    return natives.evaluate(code, name);
  }
  const secret = fresh && fingerprint ? secretOf(request, fingerprint) : "";
  return natives.compiledMake({ code, inputs, secret, bundle: JSON.stringify({ shift, bundle: { mappings, checkpoints, sources } }) }, name);
}

module.exports = { take, keep };
