// The core of a ReadableStream.
"use strict";

const { Latch, Queue, attempt, ignore, invalidState, measure } = require("./parts.cjs");

/**
 * @typedef {{ value: any, done: boolean }} ReadResult
 * @typedef {{ resolve(result: ReadResult): void, reject(error: unknown): void, target?: import("./bytes.cjs").Target }} Read
 * @typedef {{ pull?: () => unknown, cancel?: (reason: unknown) => unknown }} Hooks
 */

class Source {
  /** @type {"readable" | "closed" | "errored"} */
  status = "readable";
  /** @type {unknown} */
  error;
  /** Whether it is to close once the queue has been read. */
  closing = false;
  /** Whether it was ever read or canceled. */
  disturbed = false;
  /** @type {Lease | undefined} */
  lease;
  /** @type {Queue<any>} */
  chunks = new Queue();
  /** @type {Queue<Read>} While one waits, there are no chunks. */
  reads = new Queue();
  /** It settles when the stream closes or fails, whoever holds it. */
  ended = new Latch();
  /** Whether start or pull has yet to settle. */
  #busy = true;
  #pullAgain = true;
  #hooks;
  #strategy;

  /**
   * @param {Hooks} hooks
   * @param {import("./parts.cjs").Strategy} strategy
   */
  constructor(hooks, strategy) {
    this.#hooks = hooks;
    this.#strategy = strategy;
  }

  /** @param {unknown} [started] Nothing is pulled until this has settled. */
  start(started) {
    this.#follow(new Promise((resolve) => resolve(started)));
    return this;
  }

  /** @param {Promise<unknown>} work */
  #follow(work) {
    const rest = () => {
      this.#busy = false;
      if (this.#pullAgain) this.pull();
    };
    work.then(rest, (error) => this.fail(error));
  }

  /** Whether it takes chunks. */
  get isOpen() {
    return this.status === "readable" && !this.closing;
  }

  get isHungry() {
    return this.isOpen && (!this.reads.isEmpty || this.chunks.size < this.#strategy.highWaterMark);
  }

  get desiredSize() {
    if (this.status === "readable") return this.#strategy.highWaterMark - this.chunks.size;
    return this.status === "closed" ? 0 : null;
  }

  checkOpen() {
    if (!this.isOpen) throw invalidState("Controller is already closed");
  }

  /** Asks for a chunk, if one is wanted. */
  pull() {
    if (!this.#hooks.pull || !this.isHungry) return;
    this.#pullAgain = this.#busy;
    if (this.#busy) return;
    this.#busy = true;
    this.#follow(attempt(this.#hooks.pull));
  }

  /** @param {any} chunk */
  enqueue(chunk) {
    if (this.reads.isEmpty) {
      try {
        this.chunks.push(chunk, measure(this.#strategy, chunk));
      } catch (error) {
        this.fail(error);
        throw error;
      }
    } else {
      this.reads.shift().resolve({ value: chunk, done: false });
    }
    this.pull();
  }

  /** @param {Read} read */
  read(read) {
    this.disturbed = true;
    if (this.status === "errored") return read.reject(this.error);
    if (this.status === "closed") return read.resolve({ value: undefined, done: true });
    if (this.chunks.isEmpty) return this.wait(read);
    const value = this.take();
    this.refill();
    read.resolve({ value, done: false });
  }

  /** @param {Read} read */
  wait(read) {
    this.reads.push(read);
    this.pull();
  }

  take() {
    return this.chunks.shift();
  }

  /** Follows a read that the queue has served. */
  refill() {
    if (this.closing && this.chunks.isEmpty) this.finish();
    else this.pull();
  }

  close() {
    this.closing = true;
    if (this.chunks.isEmpty) this.finish();
  }

  finish() {
    this.#end("closed");
    this.ended.resolve();
    this.lease?.closed.resolve();
    this.endReads();
  }

  endReads() {
    for (const read of this.reads.drain()) read.resolve({ value: undefined, done: true });
  }

  /** @param {unknown} error */
  rejectReads(error) {
    for (const read of this.reads.drain()) read.reject(error);
  }

  /** @param {"closed" | "errored"} status */
  #end(status) {
    this.status = status;
    this.#hooks = {};
    this.chunks.drain();
  }

  /** @param {unknown} error */
  fail(error) {
    if (this.status !== "readable") return;
    this.#end("errored");
    this.error = error;
    this.ended.reject(error);
    this.lease?.closed.reject(error);
    this.rejectReads(error);
  }

  /**
   * @param {unknown} reason
   * @returns {Promise<void>}
   */
  cancel(reason) {
    this.disturbed = true;
    if (this.status === "errored") return Promise.reject(this.error);
    if (this.status === "closed") return Promise.resolve();
    const { cancel } = this.#hooks;
    this.finish();
    return attempt(() => cancel?.(reason)).then(ignore);
  }
}

const detached = () => Promise.reject(invalidState("The reader is not attached to a stream"));

/** The sole right to read a source, which a reader, a pipe, a tee or an iterator holds. */
class Lease {
  /** @type {Source | undefined} */
  source;
  closed = new Latch();

  /** @param {Source} source */
  constructor(source) {
    if (source.lease) throw invalidState("ReadableStream is locked");
    source.lease = this;
    this.source = source;
    if (source.status === "closed") this.closed.resolve();
    if (source.status === "errored") this.closed.reject(source.error);
  }

  /** @returns {Promise<ReadResult>} */
  read() {
    if (!this.source) return detached();
    /** @type {PromiseWithResolvers<ReadResult>} */
    const read = Promise.withResolvers();
    this.source.read(read);
    return read.promise;
  }

  /** @param {unknown} [reason] */
  cancel(reason) {
    return this.source?.cancel(reason) ?? detached();
  }

  release() {
    const { source } = this;
    if (!source) return;
    this.source = source.lease = undefined;
    const error = invalidState("Reader released");
    this.closed.reject(error);
    source.rejectReads(error);
  }
}

module.exports = { Lease, Source, detached };
