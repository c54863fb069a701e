// DOMException.
"use strict";

/** @type {Record<string, number>} The numbers that callers still test for. */
const CODES = {
  InvalidCharacterError: 5,
  NotSupportedError: 9,
  InvalidStateError: 11,
  SyntaxError: 12,
  TypeMismatchError: 17,
  AbortError: 20,
  QuotaExceededError: 22,
  TimeoutError: 23,
  DataCloneError: 25,
};

class DOMException extends Error {
  constructor(message = "", name = "Error") {
    super(message);
    Object.defineProperty(this, "name", { value: `${name}`, configurable: true, writable: true });
  }

  get code() {
    return Object.hasOwn(CODES, this.name) ? CODES[this.name] : 0;
  }
}

module.exports = { DOMException };
