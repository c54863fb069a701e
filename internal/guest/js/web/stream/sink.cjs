// The core of a WritableStream.
"use strict";

const { Latch, Queue, attempt, invalidState, measure } = require("./parts.cjs");

/**
 * @typedef {PromiseWithResolvers<void>} Deferred
 * @typedef {{ write?: (chunk: any) => unknown, close?: () => unknown, abort?: (reason: unknown) => unknown }} Hooks
 */

/**
 * A sink runs one hook at a time. A failure or an abort that comes during one makes it "erroring" until that has settled.
 */
class Sink {
  /** @type {"writable" | "erroring" | "errored" | "closed"} */
  status = "writable";
  /** @type {unknown} */
  error;
  /** @type {Lease | undefined} */
  lease;
  /** It settles when the stream closes or fails, whoever holds it. */
  ended = new Latch();
  /** @type {Deferred | undefined} A close that was asked for, and has yet to settle. */
  closing;
  /** @type {(Deferred & { isCause: boolean }) | undefined} Likewise an abort, and whether it is why the stream fails. */
  #aborting;
  /** @type {{ reason: unknown } | undefined} */
  #aborted;
  /** @type {InstanceType<typeof import("../events.cjs").AbortController> | undefined} */
  #abortController;
  /** @type {Queue<{ chunk: unknown, written: Deferred }>} The first stays here while it is written. */
  #writes = new Queue();
  #busy = true;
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

  /** @param {unknown} [started] Nothing is written until this has settled. */
  start(started) {
    this.#follow(new Promise((resolve) => resolve(started)), () => {});
    return this;
  }

  get desiredSize() {
    if (this.status === "writable") return this.#strategy.highWaterMark - this.#writes.size;
    return this.status === "closed" ? 0 : null;
  }

  get isFull() {
    return this.status === "writable" && !this.closing && this.#writes.size >= this.#strategy.highWaterMark;
  }

  /** Few sinks look at this, so the events are loaded only for those. */
  get signal() {
    if (!this.#abortController) {
      this.#abortController = new (require("../events.cjs").AbortController)();
      if (this.#aborted) this.#abortController.abort(this.#aborted.reason);
    }
    return this.#abortController.signal;
  }

  /**
   * Waits for a hook, and then goes on to the next.
   * @param {Promise<unknown>} work
   * @param {() => void} succeeded
   * @param {(error: unknown) => void} [failed]
   */
  #follow(work, succeeded, failed) {
    work.then(
      () => {
        succeeded();
        this.#busy = false;
        this.#advance();
      },
      (error) => {
        failed?.(error);
        this.fail(error);
        this.#busy = false;
        this.#advance();
      },
    );
  }

  #advance() {
    if (this.#busy) return;
    if (this.status === "erroring") return this.#collapse();
    if (this.status !== "writable") return;
    const next = this.#writes.first;
    if (next) this.#write(next.chunk);
    else if (this.closing) this.#close(this.closing);
  }

  /** @param {unknown} chunk */
  #write(chunk) {
    this.#busy = true;
    const written = () => {
      this.#writes.shift().written.resolve();
      this.#signalRoom();
    };
    this.#follow(attempt(() => this.#hooks.write?.(chunk)), written, (error) => this.#writes.shift().written.reject(error));
  }

  /** @param {Deferred} closing A close that succeeds outranks a failure or an abort that came meanwhile. */
  #close(closing) {
    this.#busy = true;
    const closed = () => {
      closing.resolve();
      this.#aborting?.resolve();
      this.status = "closed";
      this.error = this.closing = this.#aborting = undefined;
      this.ended.resolve();
      this.lease?.closed.resolve();
    };
    this.#follow(attempt(() => this.#hooks.close?.()), closed, (error) => {
      closing.reject(error);
      this.#aborting?.reject(error);
      this.closing = this.#aborting = undefined;
    });
  }

  #signalRoom() {
    if (this.status !== "writable") return;
    if (this.isFull) this.lease?.ready.reset();
    else this.lease?.ready.resolve();
  }

  /** Rejects all that waits, now that no hook is running. */
  #collapse() {
    this.status = "errored";
    for (const { written } of this.#writes.drain()) written.reject(this.error);
    const announce = () => {
      this.closing?.reject(this.error);
      this.closing = undefined;
      this.ended.reject(this.error);
      this.lease?.closed.reject(this.error);
    };
    const aborting = this.#aborting;
    this.#aborting = undefined;
    if (!aborting?.isCause) {
      aborting?.reject(this.error);
      return announce();
    }
    attempt(() => this.#hooks.abort?.(this.error)).then(
      () => (aborting.resolve(), announce()),
      (error) => (aborting.reject(error), announce()),
    );
  }

  /** @param {unknown} error */
  fail(error) {
    if (this.status !== "writable") return;
    this.status = "erroring";
    this.error = error;
    this.lease?.ready.reject(error);
    this.#advance();
  }

  /** @param {unknown} chunk */
  write(chunk) {
    let size = 1;
    try {
      if (this.status === "writable" && !this.closing) size = measure(this.#strategy, chunk);
    } catch (error) {
      this.fail(error);
    }
    if (this.status === "errored") return Promise.reject(this.error);
    if (this.status === "closed" || this.closing) return Promise.reject(invalidState("WritableStream is closed"));
    if (this.status === "erroring") return Promise.reject(this.error);
    /** @type {Deferred} */
    const written = Promise.withResolvers();
    this.#writes.push({ chunk, written }, size);
    this.#signalRoom();
    this.#advance();
    return written.promise;
  }

  get #isOver() {
    return this.status === "closed" || this.status === "errored";
  }

  close() {
    if (this.#isOver || this.closing) return Promise.reject(invalidState("WritableStream is closed"));
    const { promise } = (this.closing = Promise.withResolvers());
    this.#signalRoom();
    this.#advance();
    return promise;
  }

  /**
   * @param {unknown} reason
   * @returns {Promise<void>}
   */
  abort(reason) {
    if (!this.#isOver) {
      this.#aborted ??= { reason };
      this.#abortController?.abort(reason); // its listeners may end the stream
    }
    if (this.#isOver) return Promise.resolve();
    const { promise } = (this.#aborting ??= { ...Promise.withResolvers(), isCause: this.status === "writable" });
    this.fail(reason);
    return promise;
  }
}

/** The sole right to write to a sink, which a writer or a pipe holds. */
class Lease {
  /** @type {Sink | undefined} */
  sink;
  ready = new Latch();
  closed = new Latch();

  /** @param {Sink} sink */
  constructor(sink) {
    if (sink.lease) throw invalidState("WritableStream is locked");
    sink.lease = this;
    this.sink = sink;
    if (sink.desiredSize === null) this.ready.reject(sink.error);
    else if (!sink.isFull) this.ready.resolve();
    if (sink.status === "closed") this.closed.resolve();
    if (sink.status === "errored") this.closed.reject(sink.error);
  }

  release() {
    if (!this.sink) return;
    this.sink = this.sink.lease = undefined;
    const error = invalidState("Writer has been released");
    this.ready.reject(error);
    this.closed.reject(error);
  }
}

module.exports = { Lease, Sink };
