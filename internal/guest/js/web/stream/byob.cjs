// The public classes of byte streams: the controller, its request, and the reader that brings its own buffer.
"use strict";

const { coded, dictionary, expose, wrongType, wrongValue } = require("../contract.cjs");
const { ByteSource } = require("./bytes.cjs");
const { INTERNAL, checkInternal, invalidState } = require("./parts.cjs");
const { sourceOf } = require("./readable.cjs");
const { Lease, detached } = require("./source.cjs");

/**
 * @typedef {InstanceType<typeof ByteSource>} Core
 * @typedef {NonNullable<Core["offer"]>} Offer
 */

/** @type {(view: unknown, name: string) => asserts view is ArrayBufferView<ArrayBuffer>} */
function checkView(view, name) {
  if (!ArrayBuffer.isView(view)) throw wrongType(name, "a TypedArray or a DataView");
  if (!(view.buffer instanceof ArrayBuffer)) throw wrongValue(name, "a view of an ArrayBuffer that is not shared");
  if (view.buffer.detached) throw invalidState(`The buffer of "${name}" is detached`);
}

/**
 * @param {import("./source.cjs").Hooks} hooks
 * @param {import("./parts.cjs").Strategy} strategy
 * @param {unknown} autoAllocateChunkSize
 */
function openBytes(hooks, strategy, autoAllocateChunkSize) {
  if (strategy.size) throw wrongValue("strategy.size", "undefined for a byte stream", RangeError);
  const chunkSize = autoAllocateChunkSize === undefined ? undefined : Math.trunc(Number(autoAllocateChunkSize));
  if (chunkSize !== undefined && !(chunkSize > 0 && chunkSize < Infinity)) throw wrongValue("source.autoAllocateChunkSize", "positive");
  const source = new ByteSource(hooks, strategy.highWaterMark, chunkSize);
  return { source, controller: new ReadableByteStreamController(INTERNAL, source) };
}

class ReadableByteStreamController {
  #source;
  /** @type {{ offer: Offer, request: ReadableStreamBYOBRequest } | undefined} */
  #last;

  /**
   * @param {symbol} key
   * @param {Core} source
   */
  constructor(key, source) {
    checkInternal(key);
    this.#source = source;
  }

  get byobRequest() {
    const { offer } = this.#source;
    if (offer !== this.#last?.offer) this.#last = offer && { offer, request: new ReadableStreamBYOBRequest(INTERNAL, this.#source, offer) };
    return this.#last?.request ?? null;
  }

  get desiredSize() {
    return this.#source.desiredSize;
  }

  close() {
    this.#source.checkOpen();
    this.#source.close();
  }

  /** @param {unknown} chunk */
  enqueue(chunk) {
    checkView(chunk, "chunk");
    if (chunk.byteLength === 0) throw invalidState("The chunk is empty");
    this.#source.checkOpen();
    this.#source.enqueue(chunk);
  }

  /** @param {unknown} [error] */
  error(error = undefined) {
    this.#source.fail(error);
  }
}

class ReadableStreamBYOBRequest {
  #source;
  #offer;

  /**
   * @param {symbol} key
   * @param {Core} source
   * @param {Offer} offer
   */
  constructor(key, source, offer) {
    checkInternal(key);
    this.#source = source;
    this.#offer = offer;
  }

  get view() {
    return this.#offer.view;
  }

  #target() {
    const { target } = this.#source;
    if (!this.#offer.view || !target) throw invalidState("This BYOB request has been answered or withdrawn");
    return target;
  }

  /** @param {number} bytesWritten */
  respond(bytesWritten) {
    const { bytes, filled } = this.#target();
    if (bytes.buffer.detached) throw invalidState("The buffer of the BYOB request is detached");
    const count = Math.trunc(bytesWritten);
    if (!(count >= 0) || (count === 0) !== (this.#source.status === "closed")) {
      throw wrongValue("bytesWritten", "positive, or 0 once the stream is closed");
    }
    if (filled + count > bytes.length) throw wrongValue("bytesWritten", "at most the length of the view", RangeError);
    this.#source.respond(count, bytes.buffer);
  }

  /** @param {unknown} view */
  respondWithNewView(view) {
    const { place, filled } = this.#target();
    checkView(view, "view");
    if ((view.byteLength === 0) !== (this.#source.status === "closed")) {
      throw invalidState("The view must be empty if the stream is closed, and only then");
    }
    const fits = view.byteOffset === place.byteOffset + filled && filled + view.byteLength <= place.byteLength;
    if (!fits || view.buffer.byteLength !== place.capacity) throw wrongValue("view", "the start of the request's view", RangeError);
    this.#source.respond(view.byteLength, view.buffer);
  }
}

class ReadableStreamBYOBReader {
  #lease;

  /** @param {unknown} stream */
  constructor(stream) {
    const source = sourceOf(stream);
    if (!source.lease && !(source instanceof ByteSource)) throw wrongValue("stream", "a byte stream");
    this.#lease = new Lease(source);
  }

  /**
   * @param {unknown} view
   * @param {{ min?: number }} [options]
   * @returns {Promise<import("./source.cjs").ReadResult>}
   */
  read(view, options = undefined) {
    return new Promise((resolve, reject) => {
      checkView(view, "view");
      if (view.byteLength === 0) throw invalidState("The view is empty");
      const { min = 1 } = dictionary(options, "options");
      if (typeof min !== "number") throw wrongType("options.min", "a number");
      if (!Number.isInteger(min) || min <= 0) throw wrongValue("options.min", "a positive integer");
      if (min > ("length" in view ? Number(view.length) : view.byteLength)) {
        throw coded(RangeError, "ERR_OUT_OF_RANGE", '"options.min" must be at most the length of the view');
      }
      const source = /** @type {Core | undefined} */ (this.#lease.source);
      if (source) source.readInto(view, min, { resolve, reject });
      else resolve(detached());
    });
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

expose(ReadableByteStreamController, ReadableStreamBYOBReader, ReadableStreamBYOBRequest);

module.exports = { ReadableByteStreamController, ReadableStreamBYOBReader, ReadableStreamBYOBRequest, openBytes };
