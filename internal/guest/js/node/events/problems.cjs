// What an emitter says when it is misused.
"use strict";

const { coded } = require("../errors.cjs");

/**
 * Gives what to throw for an error event that nobody hears, and whose value is no Error.
 * @param {unknown} value
 */
function unhandled(value) {
  const shown = require("../../web/inspect.cjs").inspect(value);
  return Object.assign(coded(Error, "ERR_UNHANDLED_ERROR", `Unhandled error. (${shown})`), { context: value });
}

/** @type {(emitter: Emitter, type: string | symbol, count: number) => void} */
function warnOfLeak(emitter, type, count) {
  const message = `${count} listeners for ${String(type)} on one emitter may be a leak; emitter.setMaxListeners() raises the limit`;
  const warning = Object.assign(new Error(message), { name: "MaxListenersExceededWarning", emitter, type, count });
  require("../../web/process.cjs").process.emitWarning?.(warning);
}

module.exports = { unhandled, warnOfLeak };
