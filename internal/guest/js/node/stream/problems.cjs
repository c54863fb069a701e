// The errors of streams.
"use strict";

const errors = () => require("../errors.cjs");

/** @type {(code: string, message: string) => Error} */
const plain = (code, message) => errors().coded(Error, code, message);

module.exports = {
  /** @param {AbortSignal} [signal] */
  aborted: (signal) => require("../events/waiting.cjs").abortError(signal),
  /** @param {string} method */
  alreadyFinished: (method) => plain("ERR_STREAM_ALREADY_FINISHED", `Cannot call ${method} after a stream was finished`),
  /** @param {string} method */
  destroyed: (method) => plain("ERR_STREAM_DESTROYED", `Cannot call ${method} after a stream was destroyed`),
  /** @type {(expected: string, name: string) => Error} */
  invalidReturn: (expected, name) => errors().coded(TypeError, "ERR_INVALID_RETURN_VALUE", `The "${name}" function must return ${expected}`),
  /** @type {(name: string, expected: string, value: unknown) => Error} */
  invalidType: (name, expected, value) => errors().invalidArgType(name, `of type ${expected}`, value),
  /** @type {(name: string, value: unknown) => Error} */
  invalidValue: (name, value) => errors().invalidArgValue(name, value),
  /** @param {string} message */
  missing: (message) => errors().coded(TypeError, "ERR_MISSING_ARGS", message),
  multipleCallback: () => plain("ERR_MULTIPLE_CALLBACK", "Callback called multiple times"),
  /** @param {string} method */
  notImplemented: (method) => plain("ERR_METHOD_NOT_IMPLEMENTED", `The ${method} method is not implemented`),
  notReadable: () => plain("ERR_STREAM_CANNOT_PIPE", "Cannot pipe, not readable"),
  nullValue: () => errors().coded(TypeError, "ERR_STREAM_NULL_VALUES", "May not write null values to stream"),
  /** @type {(name: string, range: string, value: unknown) => Error} */
  outOfRange: (name, range, value) => errors().outOfRange(name, range, value),
  prematureClose: () => plain("ERR_STREAM_PREMATURE_CLOSE", "Premature close"),
  pushAfterEnd: () => plain("ERR_STREAM_PUSH_AFTER_EOF", "stream.push() after EOF"),
  /** @param {unknown} encoding */
  unknownEncoding: (encoding) => errors().unknownEncoding(encoding),
  unshiftAfterEnd: () => plain("ERR_STREAM_UNSHIFT_AFTER_END_EVENT", "stream.unshift() after end event"),
  writeAfterEnd: () => plain("ERR_STREAM_WRITE_AFTER_END", "write after end"),
};
