// ReadableStream, with its default controller and reader.
"use strict";

const { dictionary, expose, isObject, wrongType, wrongValue } = require("../contract.cjs");
const { INTERNAL, attempt, checkInternal, ignore, invalidState, method, strategyOf } = require("./parts.cjs");
const { Lease, Source } = require("./source.cjs");

/** @typedef {InstanceType<typeof Source>} Core */

/** @type {(stream: unknown) => Core} Gives the core of what must be a ReadableStream. */
let sourceOf;
/** @type {(value: unknown) => value is ReadableStream} */
let isReadableStream;

/** @type {(source: Core) => ReadableStream} */
const streamOf = (source) => new ReadableStream(INTERNAL, source);

/**
 * Makes and starts the core for what a script gives the constructor.
 * @param {unknown} underlying
 * @param {unknown} given The strategy.
 */
function open(underlying, given) {
  if (!isObject(underlying)) throw wrongType("source", "an object");
  const [cancel, pull, start] = ["cancel", "pull", "start"].map((name) => method(underlying, name));
  const { type } = underlying;
  if (type !== undefined && `${type}` !== "bytes") throw wrongValue("source.type", '"bytes" or undefined');
  /** @type {import("./source.cjs").Hooks} */
  const hooks = { cancel, pull: pull && (() => pull(controller)) };
  /** @type {{ source: Core, controller: object }} */
  const { source, controller } =
    type === undefined
      ? openDefault(hooks, strategyOf(given, 1))
      : require("./byob.cjs").openBytes(hooks, strategyOf(given, 0), underlying.autoAllocateChunkSize);
  return source.start(start?.(controller));
}

/**
 * @param {import("./source.cjs").Hooks} hooks
 * @param {import("./parts.cjs").Strategy} strategy
 */
function openDefault(hooks, strategy) {
  const source = new Source(hooks, strategy);
  return { source, controller: new ReadableStreamDefaultController(INTERNAL, source) };
}

class ReadableStream {
  /** @type {Core} */
  #source;

  static {
    isReadableStream = (value) => isObject(value) && #source in value;
    sourceOf = (stream) => {
      if (!isReadableStream(stream)) throw wrongType("stream", "a ReadableStream");
      return stream.#source;
    };
  }

  /**
   * @param {any} underlying
   * @param {any} [strategy]
   */
  constructor(underlying = {}, strategy = undefined) {
    this.#source = underlying === INTERNAL ? strategy : open(underlying, strategy);
  }

  /** @type {(iterable: unknown) => ReadableStream} */
  static from(iterable) {
    return streamOf(require("./iterate.cjs").fromIterable(iterable));
  }

  get locked() {
    return this.#source.lease !== undefined;
  }

  /** @param {unknown} [reason] */
  cancel(reason = undefined) {
    return this.#source.lease ? Promise.reject(invalidState("ReadableStream is locked")) : this.#source.cancel(reason);
  }

  /** @type {(options?: { mode?: string }) => any} */
  getReader(options = undefined) {
    const { mode } = dictionary(options, "options");
    if (mode === undefined) return new ReadableStreamDefaultReader(this);
    if (`${mode}` !== "byob") throw wrongValue("options.mode", '"byob" or undefined');
    return new (require("./byob.cjs").ReadableStreamBYOBReader)(this);
  }

  /** @type {(transform: { readable: unknown, writable: unknown }, options?: unknown) => ReadableStream} */
  pipeThrough(transform, options = undefined) {
    const readable = transform?.readable;
    if (!isReadableStream(readable)) throw wrongType("transform.readable", "a ReadableStream");
    require("./pipe.cjs").pipe(this.#source, transform.writable, options).catch(ignore);
    return readable;
  }

  /** @type {(destination: unknown, options?: unknown) => Promise<unknown>} */
  pipeTo(destination, options = undefined) {
    return attempt(() => require("./pipe.cjs").pipe(this.#source, destination, options));
  }

  /** @returns {ReadableStream[]} */
  tee() {
    return require("./tee.cjs").tee(this.#source).map(streamOf);
  }

  /** @type {(options?: { preventCancel?: boolean }) => AsyncIterableIterator<any>} */
  values(options = undefined) {
    const { preventCancel } = dictionary(options, "options");
    return new (require("./iterate.cjs").ChunkIterator)(this.#source, { preventCancel: Boolean(preventCancel) });
  }

  [Symbol.for("hutch.inspect")]() {
    return { locked: this.locked, state: this.#source.status, supportsBYOB: "readInto" in this.#source };
  }
}

Object.defineProperty(ReadableStream.prototype, Symbol.asyncIterator, {
  value: ReadableStream.prototype.values,
  writable: true,
  configurable: true,
});

class ReadableStreamDefaultController {
  #source;

  /**
   * @param {symbol} key
   * @param {Core} source
   */
  constructor(key, source) {
    checkInternal(key);
    this.#source = source;
  }

  get desiredSize() {
    return this.#source.desiredSize;
  }

  close() {
    this.#source.checkOpen();
    this.#source.close();
  }

  /** @param {unknown} [chunk] */
  enqueue(chunk = undefined) {
    this.#source.checkOpen();
    this.#source.enqueue(chunk);
  }

  /** @param {unknown} [error] */
  error(error = undefined) {
    this.#source.fail(error);
  }
}

class ReadableStreamDefaultReader {
  #lease;

  /** @param {unknown} stream */
  constructor(stream) {
    this.#lease = new Lease(sourceOf(stream));
  }

  read() {
    return this.#lease.read();
  }

  releaseLock() {
    this.#lease.release();
  }

  get closed() {
    return this.#lease.closed.promise;
  }

  /** @param {unknown} [reason] */
  cancel(reason = undefined) {
    return this.#lease.cancel(reason);
  }
}

expose(ReadableStream, ReadableStreamDefaultController, ReadableStreamDefaultReader);

module.exports = { ReadableStream, ReadableStreamDefaultController, ReadableStreamDefaultReader, isReadableStream, sourceOf, streamOf };
