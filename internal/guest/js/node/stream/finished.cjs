// finished, which tells when a stream is of no more use, and addAbortSignal.
"use strict";

const { nextTick } = require("../../web/timers.cjs");
const { Subscriptions, checkSignal, signalOf } = require("../events/waiting.cjs");
const problems = require("./problems.cjs");
const status = require("./status.cjs");

/** @typedef {{ readable?: boolean, writable?: boolean, error?: boolean, signal?: AbortSignal }} Options */

/**
 * @param {Emitter} stream
 * @param {Options} options
 * @param {import("../events/waiting.cjs").Subscriptions} ties
 * @param {(error?: unknown) => void} settle
 */
function watch(stream, options, ties, settle) {
  const has = { readable: status.canRead(stream), writable: status.canWrite(stream) };
  const wants = { readable: options.readable ?? has.readable, writable: options.writable ?? has.writable };
  const done = { readable: status.isExhausted(stream), writable: status.isFlushed(stream) };
  const state = status.stateOf(stream);
  // When the whole stream is watched, and it will close by itself, that is the moment to wait for.
  const whole = wants.readable === has.readable && wants.writable === has.writable;
  let closes = whole && Boolean(state?.autoDestroy && state.emitClose && state.closed === false);

  /** @type {(side: "readable" | "writable", other: "readable" | "writable") => () => void} */
  const sideEnded = (side, other) => () => {
    done[side] = true;
    if (stream.destroyed) closes = false; // some packages set it, and emit nothing
    if (closes && (wants[other] || !stream[other])) return;
    if (!wants[other] || done[other]) settle();
  };
  const failure = () => (typeof status.errorOf(stream) === "boolean" ? null : status.errorOf(stream));
  const over = () => (failure() ? settle(failure()) : settle());

  function closed() {
    const unread = wants.readable && has.readable && !done.readable && !status.isExhausted(stream);
    const unwritten = wants.writable && !done.writable && !status.isFlushed(stream);
    if (!failure() && (unread || unwritten)) settle(problems.prematureClose());
    else over();
  }

  const finishedWriting = sideEnded("writable", "readable");
  if (wants.writable && !stream._writableState) {
    for (const name of ["end", "close"]) ties.add(stream, name, () => stream.writable || finishedWriting());
  }
  ties.add(stream, "end", sideEnded("readable", "writable"));
  ties.add(stream, "finish", finishedWriting);
  if (options.error !== false) ties.add(stream, "error", settle);
  ties.add(stream, "close", closed);

  const onlyWrites = !wants.readable && (!closes || status.isReadable(stream)) && (done.writable || status.isWritable(stream) === false);
  const onlyReads = !wants.writable && (!closes || status.isWritable(stream)) && (done.readable || status.isReadable(stream) === false);
  if (stream.closed === true || state?.closed === true) nextTick(closed);
  else if (state?.errorEmitted ? !closes : (onlyWrites && !stream._writableState?.pendingcb) || onlyReads) nextTick(over);
}

/**
 * Calls back once, and gives a function that removes its listeners.
 * @type {(stream: any, options: any, callback?: any) => () => void}
 */
function finished(stream, options, callback) {
  if (callback === undefined) [options, callback] = [undefined, options];
  const signal = signalOf(options ?? undefined);
  if (typeof callback !== "function") throw problems.invalidType("callback", "function", callback);
  const [ties, abort] = [new Subscriptions(), new Subscriptions()];
  let waiting = true;

  /** @param {unknown[]} outcome */
  function settle(...outcome) {
    if (!waiting) return;
    waiting = false;
    abort.clear();
    callback.apply(stream, outcome);
  }

  function stop() {
    waiting = false;
    ties.clear();
    abort.clear();
  }

  if (status.isWebReadable(stream) || status.isWebWritable(stream)) {
    const ending = require("./adapters.cjs").webEnding(stream);
    ending.then(() => nextTick(settle), (/** @type {unknown} */ error) => nextTick(settle, error));
  } else if (status.isNodeStream(stream)) {
    watch(stream, options ?? {}, ties, settle);
  } else {
    throw problems.invalidType("stream", "ReadableStream, WritableStream or Stream", stream);
  }
  const aborted = () => (ties.clear(), settle(problems.aborted(signal)));
  if (signal?.aborted) nextTick(aborted);
  else if (signal) abort.add(signal, "abort", aborted);
  return stop;
}

/** @type {(signal: AbortSignal, stream: any) => unknown} */
function addAbortSignal(signal, stream) {
  checkSignal(signal, "signal");
  const isWeb = status.isWebReadable(stream) || status.isWebWritable(stream);
  if (!isWeb && !status.isNodeStream(stream)) throw problems.invalidType("stream", "ReadableStream, WritableStream or Stream", stream);
  /** @param {Error} error */
  const fail = (error) => (isWeb ? require("./adapters.cjs").failWeb(stream, error) : stream.destroy(error));
  const abort = () => fail(problems.aborted(signal));
  if (signal.aborted) {
    abort();
  } else {
    signal.addEventListener("abort", abort);
    finished(stream, () => signal.removeEventListener("abort", abort));
  }
  return stream;
}

/**
 * Destroys a stream, and waits until it has closed.
 * @param {Emitter} stream
 */
function dispose(stream) {
  const reason = stream.destroyed || (stream.readableEnded ?? stream.writableFinished) ? null : problems.aborted();
  stream.destroy(reason);
  return new Promise((resolve, reject) => {
    finished(stream, (/** @type {unknown} */ error) => (error && error !== reason ? reject(error) : resolve(null)));
  });
}

Object.defineProperty(finished, Symbol.for("nodejs.util.promisify.custom"), { get: () => require("./promises.cjs").finished });

module.exports = { addAbortSignal, dispose, finished };
