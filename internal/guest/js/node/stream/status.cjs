// Questions about a stream of any make: ours, a package's, or a bare emitter with write or pipe.
"use strict";

/** @param {any} value */
const canRead = (value) =>
  typeof value?.pipe === "function" &&
  typeof value.on === "function" &&
  (!value._writableState || (Boolean(value._readableState) && value._readableState.readable !== false));

/** @param {any} value */
const canWrite = (value) =>
  typeof value?.write === "function" && typeof value.on === "function" && (!value._readableState || value._writableState?.writable !== false);

/** @param {any} value */
const isNodeStream = (value) => Boolean(value?._readableState || value?._writableState) || canRead(value) || canWrite(value);

/** @param {any} value */
const isWebReadable = (value) => typeof value?.getReader === "function" && !isNodeStream(value);

/** @param {any} value */
const isWebWritable = (value) => typeof value?.getWriter === "function" && !isNodeStream(value);

/** @param {any} value */
const isWebPair = (value) => isWebReadable(value?.readable) && isWebWritable(value.writable);

/** @param {any} value */
const isIterable = (value) => typeof (value?.[Symbol.asyncIterator] ?? value?.[Symbol.iterator]) === "function";

/** @param {any} stream */
const stateOf = (stream) => stream._writableState ?? stream._readableState;

/** @param {any} stream */
const errorOf = (stream) => stream._readableState?.errored ?? stream._writableState?.errored ?? null;

/** @param {any} stream */
const isDestroyed = (stream) => (isNodeStream(stream) ? Boolean(stream.destroyed || stateOf(stream)?.destroyed) : null);

/**
 * Whether nothing is left to read, even if the end event is still to come.
 * @param {any} stream
 */
function isExhausted(stream) {
  const state = stream._readableState;
  return Boolean(state && !state.errored && (state.endEmitted || (state.ended === true && state.length === 0)));
}

/**
 * Whether nothing is left to write, even if the finish event is still to come.
 * @param {any} stream
 */
function isFlushed(stream) {
  const state = stream._writableState;
  if (stream.writableFinished === true) return true;
  return Boolean(state && !state.errored && (state.finished || (state.ended === true && state.length === 0)));
}

/** @param {any} stream */
const webState = (stream) => require("./adapters.cjs").webState(stream);

/** @param {any} stream */
function isReadable(stream) {
  if (isWebReadable(stream)) return webState(stream) === "readable";
  if (typeof stream?.readable !== "boolean") return null;
  return !isDestroyed(stream) && canRead(stream) && stream.readable && !stream._readableState?.endEmitted;
}

/** @param {any} stream */
function isWritable(stream) {
  if (isWebWritable(stream)) return webState(stream) === "writable";
  if (typeof stream?.writable !== "boolean") return null;
  return !isDestroyed(stream) && canWrite(stream) && stream.writable && !stream.writableEnded;
}

/** @param {any} stream */
function isErrored(stream) {
  if (isWebReadable(stream) || isWebWritable(stream)) return webState(stream) === "errored";
  return Boolean(stream && (errorOf(stream) || stateOf(stream)?.errorEmitted));
}

/** @param {any} stream */
function isDisturbed(stream) {
  if (isWebReadable(stream)) return require("../../web/stream.cjs").isDisturbed(stream);
  return Boolean(stream?.readableDidRead || stream?.readableAborted);
}

/**
 * Whether a stream is the process's stdout or stderr, which a pipe never ends.
 * @param {any} stream
 */
function isStdio(stream) {
  if (stream._writableState && !stream.fd) return false; // most are, and need not load process
  const { stdout, stderr } = require("../../web/process.cjs").process;
  return stream === stdout || stream === stderr;
}

/**
 * Destroys a stream, by whatever means it has.
 * @type {(stream: any, error?: unknown) => void}
 */
function destroy(stream, error) {
  if (!stream || isDestroyed(stream) || isStdio(stream)) return;
  if (isReadable(stream) || isWritable(stream)) error ||= require("./problems.cjs").aborted();
  if (typeof stream.destroy === "function") return void stream.destroy(error);
  if (typeof stream.close === "function") stream.close();
  else require("../../web/timers.cjs").nextTick(() => (error && stream.emit("error", error), stream.emit("close")));
  stream.destroyed = true;
}

module.exports = {
  canRead,
  canWrite,
  destroy,
  errorOf,
  isDestroyed,
  isDisturbed,
  isErrored,
  isExhausted,
  isFlushed,
  isIterable,
  isNodeStream,
  isReadable,
  isStdio,
  isWebPair,
  isWebReadable,
  isWebWritable,
  isWritable,
  stateOf,
};
