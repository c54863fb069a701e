// pipeline. A stage is a stream of Node's or of the web's, an iterable, or a function from one iterable to another.
"use strict";

const { nextTick } = require("../../web/timers.cjs");
const { Subscriptions, signalOf } = require("../events/waiting.cjs");
const { finished } = require("./finished.cjs");
const problems = require("./problems.cjs");
const status = require("./status.cjs");

/** @typedef {(error?: any) => void} Callback */

const prematureClose = "ERR_STREAM_PREMATURE_CLOSE";

/**
 * Gives what a stage puts out, for a loop.
 * @param {any} output
 * @returns {AsyncIterable<unknown>}
 */
function iterableOf(output) {
  if (status.isIterable(output)) return output;
  if (status.canRead(output)) return require("./iteration.cjs").iterate(output);
  throw problems.invalidType("stream", "Readable, Iterable or AsyncIterable", output);
}

class Pipeline {
  #callback;
  #abort = new Subscriptions();
  /** @type {AbortController | undefined} For the stages that are functions. */
  #controller;
  /** @type {Callback[]} Each destroys a stream that hasn't finished. */
  #teardown = [];
  /** @type {(() => void)[]} After a success these remove the listeners on the last stream, which may have further use. */
  #release = [];
  /** How many transfers are under way. */
  #open = 0;
  /** @type {any} */
  #error;
  /** @type {unknown} What the last stage gave, if it is an async function. */
  #value;

  /**
   * @param {(error: unknown, value: unknown) => void} callback
   * @param {AbortSignal | undefined} signal
   */
  constructor(callback, signal) {
    this.#callback = callback;
    const abort = () => this.#fail(problems.aborted(signal));
    if (signal?.aborted) nextTick(abort);
    else if (signal) this.#abort.add(signal, "abort", abort);
  }

  /**
   * Connects the stages, and gives the last.
   * @type {(stages: any[], options: { end?: boolean }) => Emitter}
   */
  connect(stages, options) {
    let output;
    for (const [index, stage] of stages.entries()) {
      const isLast = index === stages.length - 1;
      const role = { readable: !isLast, writable: index > 0, end: !isLast || options.end !== false };
      if (status.isNodeStream(stage)) this.#guard(stage, role);
      if (index === 0) output = this.#source(stage);
      else if (typeof stage !== "function") output = this.#sink(output, stage, role);
      else output = stage(iterableOf(output), { signal: this.#signal() });

      if (typeof stage !== "function") continue;
      if (isLast) return this.#outcome(output);
      if (index > 0 && !output?.[Symbol.asyncIterator]) throw problems.invalidReturn("an AsyncIterable", `transform[${index - 1}]`);
    }
    return stages[stages.length - 1];
  }

  #signal() {
    this.#controller ??= /** @type {any} */ (new (require("../../web/events.cjs").AbortController)());
    return this.#controller?.signal;
  }

  /** @param {any} stage */
  #source(stage) {
    if (typeof stage === "function") {
      const output = stage({ signal: this.#signal() });
      if (!status.isIterable(output)) throw problems.invalidReturn("an Iterable, an AsyncIterable or a Stream", "source");
      return output;
    }
    if (status.isIterable(stage) || status.canRead(stage)) return stage;
    return status.isWebPair(stage) ? stage.readable : require("./compose.cjs").duplexFrom(stage, "source");
  }

  /**
   * Makes a stream and the pipeline fail together.
   * @type {(stream: Emitter, role: { readable: boolean, writable: boolean, end: boolean }) => void}
   */
  #guard(stream, { readable, writable, end }) {
    if (status.isStdio(stream)) return;
    const ties = new Subscriptions();
    let done = false;
    if (end) {
      ties.add(stream, "close", () => (done = true));
      const stop = finished(stream, { readable, writable }, (/** @type {unknown} */ error) => (done = !error));
      this.#teardown.push((error) => done || status.destroy(stream, error ?? problems.destroyed("pipe")));
      if (!readable && status.isReadable(stream)) this.#release.push(stop);
    }
    ties.add(stream, "error", (error) => error?.name === "AbortError" || error?.code === prematureClose || this.#transferred(error));
    if (!readable && status.isReadable(stream)) this.#release.push(() => ties.clear());
  }

  /**
   * Feeds a stream, and gives its output.
   * @type {(input: any, stage: any, role: { readable: boolean, end: boolean }) => unknown}
   */
  #sink(input, stage, role) {
    if (status.isWebWritable(stage) || status.isWebPair(stage)) {
      this.#await(pumpToWeb(iterableOf(input), stage.writable ?? stage, role));
      return stage.readable;
    }
    if (!status.isNodeStream(stage)) {
      const stream = require("./compose.cjs").duplexFrom(stage, "stream");
      this.#guard(stream, { ...role, writable: true });
      return this.#sink(input, stream, role);
    }
    const end = role.end && !status.isStdio(stage);
    if (status.canRead(input)) this.#pipe(input, stage, { readable: role.readable, end });
    else this.#await(pump(iterableOf(input), stage, { end }));
    return stage;
  }

  /** @type {(source: Emitter, destination: Emitter, role: { readable: boolean, end: boolean }) => void} */
  #pipe(source, destination, { readable, end }) {
    let ended = false;
    const endDestination = () => ((ended = true), end && destination.end());
    destination.on("close", () => ended || this.#transferred(problems.prematureClose()));
    source.pipe(destination, { end: false });
    if (source._readableState?.endEmitted) nextTick(endDestination);
    else source.once("end", endDestination);

    const read = this.#transfer();
    finished(source, { readable: true, writable: false }, (/** @type {any} */ error) => {
      // Some streams close once all is pushed, and before it is read.
      const state = source._readableState;
      if (error?.code === prematureClose && state?.ended && !state.errored && !source.destroyed) source.once("end", read).once("error", read);
      else read(error);
    });
    if (!end) return;
    const stop = finished(destination, { readable: false, writable: true }, this.#transfer());
    if (!readable && status.isReadable(destination)) this.#release.push(stop);
  }

  /**
   * Waits for what a last function gave, and gives a stream of it.
   * @param {any} result
   */
  #outcome(result) {
    const stream = new (require("./duplex.cjs").PassThrough)({ objectMode: true });
    if (typeof result?.then === "function") {
      const given = Promise.resolve(result).then((value) => void stream.end((this.#value = value)));
      this.#await(given);
    } else if (result?.[Symbol.asyncIterator]) {
      this.#await(pump(result, stream, { end: true }));
    } else {
      throw problems.invalidReturn("an AsyncIterable or a Promise", "destination");
    }
    stream.on("error", () => {});
    this.#teardown.push((error) => error && stream.destroy(error));
    return stream;
  }

  /** @param {Promise<void>} work */
  #await(work) {
    const done = this.#transfer();
    work.then(() => done(), done);
  }

  /**
   * Gives what to call when a transfer is over.
   * @returns {Callback}
   */
  #transfer() {
    this.#open++;
    return (error) => this.#transferred(error);
  }

  /**
   * A stream's failure counts as a transfer too, so that the callback doesn't wait for every other stream to close.
   * @param {unknown} error
   */
  #transferred(error) {
    if (error) this.#fail(error);
    if (--this.#open !== 0) return;
    this.#stop();
    if (!this.#error) for (const release of this.#release) release();
    nextTick(this.#callback, this.#error, this.#value);
  }

  /** @param {unknown} error */
  #fail(error) {
    if (!this.#error || this.#error.code === prematureClose) this.#error = error; // that one is seldom the cause
    this.#stop();
  }

  #stop() {
    for (const destroy of this.#teardown.splice(0)) destroy(this.#error);
    this.#abort.clear();
    this.#controller?.abort();
  }
}

/** @type {(chunks: AsyncIterable<unknown>, stream: Emitter, options: { end: boolean }) => Promise<void>} */
async function pump(chunks, stream, { end }) {
  /** @type {(value?: unknown) => void} */
  let wake = () => {};
  /** @type {{ error: unknown } | undefined} */
  let ending;
  const ties = new Subscriptions();
  ties.add(stream, "drain", () => wake());
  const stop = finished(stream, { readable: false }, (/** @type {unknown} */ error) => {
    ending = { error };
    wake();
  });

  async function change() {
    if (!ending) await new Promise((resolve) => (wake = resolve));
    if (ending?.error) throw ending.error;
  }

  try {
    if (stream.writableNeedDrain) await change();
    for await (const chunk of chunks) if (!stream.write(chunk)) await change();
    if (!end) return;
    stream.end();
    await change();
  } finally {
    stop();
    ties.clear();
  }
}

/** @type {(chunks: AsyncIterable<unknown>, stream: WritableStream, options: { end: boolean }) => Promise<void>} */
async function pumpToWeb(chunks, stream, { end }) {
  const writer = stream.getWriter();
  try {
    for await (const chunk of chunks) {
      await writer.ready;
      writer.write(chunk).catch(() => {}); // ready and close reject too
    }
    await writer.ready;
    if (end) await writer.close();
  } catch (error) {
    await writer.abort(error);
    throw error;
  }
}

/** @type {(stages: any[], options: { end?: boolean, signal?: AbortSignal }, callback: (error: any, value: unknown) => void) => Emitter} */
function run(stages, options, callback) {
  if (stages.length === 1 && Array.isArray(stages[0])) [stages] = stages;
  if (stages.length < 2) throw problems.missing('The "streams" argument must be specified');
  return new Pipeline(callback, signalOf(options)).connect(stages, options);
}

/** @param {any[]} stages The last is the callback. */
function pipeline(...stages) {
  const callback = stages.pop();
  if (typeof callback !== "function") throw problems.invalidType("callback", "function", callback);
  return run(stages, {}, callback);
}

Object.defineProperty(pipeline, Symbol.for("nodejs.util.promisify.custom"), { get: () => require("./promises.cjs").pipeline });

module.exports = { pipeline, run };
