// Moves chunks from a readable stream to a writable one, and passes the end of either on to the other.
"use strict";

const { dictionary, wrongType } = require("../contract.cjs");
const { ignore, invalidState } = require("./parts.cjs");
const { Lease: WriteLease } = require("./sink.cjs");
const { Lease: ReadLease } = require("./source.cjs");
const { sinkOf } = require("./writable.cjs");

/**
 * @typedef {InstanceType<typeof import("./source.cjs").Source>} Source
 * @typedef {InstanceType<typeof import("./sink.cjs").Sink>} Sink
 * @typedef {{ preventAbort: unknown, preventCancel: unknown, preventClose: unknown, signal?: AbortSignal }} Options
 */

class Pipe {
  /** @type {PromiseWithResolvers<void>} */
  outcome = Promise.withResolvers();
  #stopping = false;
  /** @type {Promise<unknown> | undefined} */
  #lastWrite;
  #source;
  #sink;
  #options;
  #reader;
  #writer;

  /**
   * @param {Source} source
   * @param {Sink} sink
   * @param {Options} options
   */
  constructor(source, sink, options) {
    this.#source = source;
    this.#sink = sink;
    this.#options = options;
    this.#reader = new ReadLease(source);
    this.#writer = new WriteLease(sink);
    source.disturbed = true;

    // Of the ends that have come already, the first here counts.
    if (options.signal?.aborted) this.#aborted();
    if (source.status === "errored") this.#sourceFailed(source.error);
    if (sink.status === "errored") this.#sinkFailed(sink.error);
    if (source.status === "closed") this.#sourceClosed();
    if (sink.status === "closed" || sink.closing) this.#sinkFailed(invalidState("Destination WritableStream is closed"));

    options.signal?.addEventListener("abort", this.#aborted);
    this.#reader.closed.promise.then(() => this.#sourceClosed(), (error) => this.#sourceFailed(error));
    this.#writer.closed.promise.catch((error) => this.#sinkFailed(error));
    this.#pump().catch(ignore); // the two lines above hear of every failure
  }

  async #pump() {
    await this.#writer.ready.promise;
    while (!this.#stopping) {
      const { value, done } = await this.#reader.read();
      if (done || !this.#writer.sink) return;
      this.#lastWrite = this.#sink.write(value).catch(ignore);
      if (this.#sink.isFull || this.#sink.status !== "writable") await this.#writer.ready.promise;
    }
  }

  #aborted = () => {
    const { preventAbort, preventCancel, signal } = this.#options;
    const error = signal?.reason;
    this.#stop({ error }, () =>
      Promise.all([
        !preventAbort && this.#sink.status === "writable" && this.#sink.abort(error),
        !preventCancel && this.#source.status === "readable" && this.#source.cancel(error),
      ]),
    );
  };

  /** @param {unknown} error */
  #sourceFailed(error) {
    this.#stop({ error }, () => this.#options.preventAbort || this.#sink.abort(error));
  }

  /** @param {unknown} error */
  #sinkFailed(error) {
    this.#stop({ error }, () => this.#options.preventCancel || this.#source.cancel(error));
  }

  #sourceClosed() {
    const sink = this.#sink;
    this.#stop(undefined, () => {
      if (this.#options.preventClose || sink.closing || sink.status === "closed") return undefined;
      if (sink.status === "errored") throw sink.error;
      return sink.close();
    });
  }

  /**
   * Ends the pipe, once every chunk that was read has been written.
   * @param {{ error: unknown } | undefined} failure
   * @param {() => unknown} passOn If this fails, its error is the pipe's.
   */
  async #stop(failure, passOn) {
    if (this.#stopping) return;
    this.#stopping = true;
    try {
      // A chunk that has just been read joins the writes during the first wait.
      for (let awaited = null; this.#sink.status === "writable" && !this.#sink.closing && awaited !== this.#lastWrite; ) {
        await (awaited = this.#lastWrite);
      }
      await passOn();
    } catch (error) {
      failure = { error };
    }
    this.#writer.release();
    this.#reader.release();
    this.#options.signal?.removeEventListener("abort", this.#aborted);
    if (failure) this.outcome.reject(failure.error);
    else this.outcome.resolve();
  }
}

/**
 * Throws if the pipe can't start.
 * @param {Source} source
 * @param {unknown} destination
 * @param {unknown} options
 */
function pipe(source, destination, options) {
  const sink = sinkOf(destination);
  const { preventAbort, preventCancel, preventClose, signal } = dictionary(options, "options");
  if (signal !== undefined && typeof signal?.aborted !== "boolean") throw wrongType("options.signal", "an AbortSignal");
  if (source.lease) throw invalidState("The ReadableStream is locked");
  if (sink.lease) throw invalidState("The WritableStream is locked");
  return new Pipe(source, sink, { preventAbort, preventCancel, preventClose, signal }).outcome.promise;
}

module.exports = { pipe };
