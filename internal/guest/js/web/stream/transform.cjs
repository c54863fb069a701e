// TransformStream and its controller.
"use strict";

const { expose, isObject, wrongType, wrongValue } = require("../contract.cjs");
const { INTERNAL, Latch, attempt, checkInternal, ignore, invalidState, method, strategyOf } = require("./parts.cjs");
const { streamOf } = require("./readable.cjs");
const { Sink } = require("./sink.cjs");
const { Source } = require("./source.cjs");
const { WritableStream } = require("./writable.cjs");

/**
 * @typedef {import("./parts.cjs").Strategy} Strategy
 * @typedef {{ transform(chunk: any): unknown, flush(): unknown, cancel(reason: unknown): unknown }} Hooks
 */

/** Joins a sink to a source. A write is transformed only when the source wants a chunk. */
class Junction {
  /** Pending while writes must wait. */
  #demand = new Latch();
  /** @type {Promise<void> | undefined} Whichever of close, abort and cancel came first. The others share its outcome. */
  #ending;
  #hooks;

  /**
   * @param {Hooks} hooks
   * @param {Strategy} writing
   * @param {Strategy} reading
   */
  constructor(hooks, writing, reading) {
    this.#hooks = hooks;
    /** @type {InstanceType<typeof Sink>} */
    this.sink = new Sink({ write: (chunk) => this.#write(chunk), close: () => this.#close(), abort: (why) => this.#abort(why) }, writing);
    /** @type {InstanceType<typeof Source>} */
    this.source = new Source({ pull: () => this.#demand.resolve(), cancel: (why) => this.#cancel(why) }, reading);
  }

  /** @param {unknown} chunk */
  #write(chunk) {
    const transform = () => attempt(() => this.#hooks.transform(chunk)).catch((error) => {
      this.fail(error);
      throw error;
    });
    if (!this.#demand.pending) return transform();
    return this.#demand.promise.then(() => {
      if (this.sink.status === "erroring") throw this.sink.error;
      return transform();
    });
  }

  /**
   * Runs the transformer's last hook, and then ends the side that didn't ask for it.
   * @param {() => unknown} hook
   * @param {{ status: string, error: unknown }} other
   * @param {() => void} succeeded
   * @param {(error: unknown) => void} failed
   */
  #end(hook, other, succeeded, failed) {
    if (this.#ending) return this.#ending;
    /** @type {PromiseWithResolvers<void>} */
    const { promise, resolve, reject } = Promise.withResolvers();
    this.#ending = promise; // before the hook, which may end the other side itself
    attempt(hook).then(
      () => (other.status === "errored" ? reject(other.error) : resolve(succeeded())),
      (error) => (failed(error), reject(error)),
    );
    return promise;
  }

  #close() {
    const { source } = this;
    return this.#end(this.#hooks.flush, source, () => void (source.isOpen && source.close()), (error) => source.fail(error));
  }

  /** @param {unknown} reason */
  #abort(reason) {
    const { source } = this;
    return this.#end(() => this.#hooks.cancel(reason), source, () => source.fail(reason), (error) => source.fail(error));
  }

  /** @param {unknown} reason */
  #cancel(reason) {
    return this.#end(() => this.#hooks.cancel(reason), this.sink, () => this.#refuse(reason), (error) => this.#refuse(error));
  }

  /** @param {unknown} error Fails the writable side, with a write that waits. */
  #refuse(error) {
    this.#hooks.cancel = ignore; // the transformer has ended, and knows it
    this.sink.fail(error);
    this.#demand.resolve();
  }

  /** @param {unknown} chunk */
  enqueue(chunk) {
    if (!this.source.isOpen) throw invalidState("Unable to enqueue");
    try {
      this.source.enqueue(chunk);
    } catch (error) {
      this.#refuse(error);
      throw this.source.error;
    }
    if (!this.source.isHungry) this.#demand.reset();
  }

  /** @param {unknown} error */
  fail(error) {
    this.source.fail(error);
    this.#refuse(error);
  }

  terminate() {
    if (this.source.isOpen) this.source.close();
    this.#refuse(invalidState("TransformStream has been terminated"));
  }
}

class TransformStream {
  #readable;
  #writable;

  /**
   * @param {any} transformer
   * @param {unknown} [writableStrategy]
   * @param {unknown} [readableStrategy]
   */
  constructor(transformer = {}, writableStrategy = undefined, readableStrategy = undefined) {
    if (!isObject(transformer)) throw wrongType("transformer", "an object");
    const [cancel, flush, start, transform] = ["cancel", "flush", "start", "transform"].map((name) => method(transformer, name));
    for (const name of ["readableType", "writableType"]) {
      if (transformer[name] !== undefined) throw wrongValue(`transformer.${name}`, "undefined", RangeError);
    }
    /** @type {Hooks} */
    const hooks = {
      transform: (chunk) => (transform ? transform(chunk, controller) : junction.enqueue(chunk)),
      flush: () => flush?.(controller),
      cancel: (reason) => cancel?.(reason),
    };
    const junction = new Junction(hooks, strategyOf(writableStrategy, 1), strategyOf(readableStrategy, 0));
    const controller = new TransformStreamDefaultController(INTERNAL, junction);
    const started = start?.(controller);
    this.#writable = new WritableStream(INTERNAL, junction.sink.start(started));
    this.#readable = streamOf(junction.source.start(started));
  }

  get readable() {
    return this.#readable;
  }

  get writable() {
    return this.#writable;
  }

  [Symbol.for("hutch.inspect")]() {
    return { readable: this.#readable, writable: this.#writable };
  }
}

class TransformStreamDefaultController {
  #junction;

  /**
   * @param {symbol} key
   * @param {Junction} junction
   */
  constructor(key, junction) {
    checkInternal(key);
    this.#junction = junction;
  }

  get desiredSize() {
    return this.#junction.source.desiredSize;
  }

  /** @param {unknown} [chunk] */
  enqueue(chunk = undefined) {
    this.#junction.enqueue(chunk);
  }

  /** @param {unknown} [error] */
  error(error = undefined) {
    this.#junction.fail(error);
  }

  terminate() {
    this.#junction.terminate();
  }
}

expose(TransformStream, TransformStreamDefaultController);

module.exports = { TransformStream, TransformStreamDefaultController };
