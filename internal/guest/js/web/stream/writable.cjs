// WritableStream, with its controller and writer.
"use strict";

const { expose, isObject, wrongType, wrongValue } = require("../contract.cjs");
const { INTERNAL, checkInternal, invalidState, method, strategyOf } = require("./parts.cjs");
const { Lease, Sink } = require("./sink.cjs");

/** @typedef {InstanceType<typeof Sink>} Core */

/** @type {(stream: unknown) => Core} Gives the core of what must be a WritableStream. */
let sinkOf;

const locked = () => Promise.reject(invalidState("WritableStream is locked"));
const detached = () => invalidState("The writer is not attached to a stream");

/**
 * Makes and starts the core for what a script gives the constructor.
 * @param {unknown} underlying
 * @param {unknown} strategy
 */
function open(underlying, strategy) {
  if (!isObject(underlying)) throw wrongType("sink", "an object");
  const [abort, close, start, write] = ["abort", "close", "start", "write"].map((name) => method(underlying, name));
  if (underlying.type !== undefined) throw wrongValue("sink.type", "undefined", RangeError);
  /** @type {Core} */
  const sink = new Sink({ abort, close, write: (chunk) => write?.(chunk, controller) }, strategyOf(strategy, 1));
  const controller = new WritableStreamDefaultController(INTERNAL, sink);
  return sink.start(start?.(controller));
}

class WritableStream {
  /** @type {Core} */
  #sink;

  static {
    sinkOf = (stream) => {
      if (!isObject(stream) || !(#sink in stream)) throw wrongType("stream", "a WritableStream");
      return stream.#sink;
    };
  }

  /**
   * @param {any} underlying
   * @param {any} [strategy]
   */
  constructor(underlying = {}, strategy = undefined) {
    this.#sink = underlying === INTERNAL ? strategy : open(underlying, strategy);
  }

  get locked() {
    return this.#sink.lease !== undefined;
  }

  /** @param {unknown} [reason] */
  abort(reason = undefined) {
    return this.#sink.lease ? locked() : this.#sink.abort(reason);
  }

  close() {
    return this.#sink.lease ? locked() : this.#sink.close();
  }

  getWriter() {
    return new WritableStreamDefaultWriter(this);
  }

  [Symbol.for("hutch.inspect")]() {
    return { locked: this.locked, state: this.#sink.status };
  }
}

class WritableStreamDefaultController {
  #sink;

  /**
   * @param {symbol} key
   * @param {Core} sink
   */
  constructor(key, sink) {
    checkInternal(key);
    this.#sink = sink;
  }

  get signal() {
    return this.#sink.signal;
  }

  /** @param {unknown} [error] */
  error(error = undefined) {
    this.#sink.fail(error);
  }
}

class WritableStreamDefaultWriter {
  #lease;

  /** @param {unknown} stream */
  constructor(stream) {
    this.#lease = new Lease(sinkOf(stream));
  }

  get closed() {
    return this.#lease.closed.promise;
  }

  get desiredSize() {
    if (!this.#lease.sink) throw detached();
    return this.#lease.sink.desiredSize;
  }

  get ready() {
    return this.#lease.ready.promise;
  }

  /** @param {unknown} [reason] */
  abort(reason = undefined) {
    return this.#lease.sink?.abort(reason) ?? Promise.reject(detached());
  }

  close() {
    return this.#lease.sink?.close() ?? Promise.reject(detached());
  }

  releaseLock() {
    this.#lease.release();
  }

  /** @param {unknown} [chunk] */
  write(chunk = undefined) {
    return this.#lease.sink?.write(chunk) ?? Promise.reject(detached());
  }
}

expose(WritableStream, WritableStreamDefaultController, WritableStreamDefaultWriter);

module.exports = { WritableStream, WritableStreamDefaultController, WritableStreamDefaultWriter, sinkOf };
