// The exceptions of crypto.subtle.
"use strict";

const { UNSUPPORTED } = require("./go.cjs");

/**
 * @param {"DataError" | "InvalidAccessError" | "NotSupportedError" | "OperationError" | "SyntaxError"} name
 * @param {string} message
 * @returns {Error}
 */
const exception = (name, message) => new (require("../exception.cjs").DOMException)(message, name);

/**
 * Makes a TypeError with the code that Node gives it.
 * @param {string} code
 * @param {string} message
 */
const typeError = (code, message) => Object.assign(new TypeError(message), { code });

/**
 * Runs work that calls Go, and turns its failure into an exception.
 * @template T
 * @param {"DataError" | "OperationError"} name
 * @param {() => T} work
 */
function failingAs(name, work) {
  try {
    return work();
  } catch (/** @type {any} */ error) {
    // An InternalError is the engine's: it is out of memory, and the run must end as that.
    if (!(error instanceof Error) || error.name === "InternalError") throw error;
    throw exception(Reflect.get(error, "code") === UNSUPPORTED ? "NotSupportedError" : name, error.message);
  }
}

module.exports = { exception, failingAs, typeError };
