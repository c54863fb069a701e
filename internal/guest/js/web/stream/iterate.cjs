// A ReadableStream as an async iterator, and an iterable as a ReadableStream.
"use strict";

const { coded, isObject } = require("../contract.cjs");
const { invalidState } = require("./parts.cjs");
const { Lease, Source } = require("./source.cjs");

/** @typedef {import("./source.cjs").ReadResult} ReadResult */

class ChunkIterator {
  #lease;
  #preventCancel;
  /** @type {Promise<unknown> | undefined} The last call, until it has settled. Each waits for the one before. */
  #last;

  /**
   * @param {InstanceType<typeof Source>} source
   * @param {{ preventCancel: boolean }} options
   */
  constructor(source, { preventCancel }) {
    this.#lease = new Lease(source);
    this.#preventCancel = preventCancel;
  }

  /** @param {() => Promise<ReadResult>} step */
  #inTurn(step) {
    const call = this.#last ? this.#last.then(step, step) : step();
    const forget = () => {
      if (this.#last === call) this.#last = undefined;
    };
    call.then(forget, forget);
    return (this.#last = call);
  }

  /** @returns {Promise<ReadResult>} */
  #read = () => {
    const lease = this.#lease;
    return new Promise((resolve, reject) => {
      if (!lease.source) return resolve({ value: undefined, done: true });
      lease.source.read({
        resolve(result) {
          if (result.done) lease.release();
          resolve(result);
        },
        reject(error) {
          lease.release();
          reject(error);
        },
      });
    });
  };

  next() {
    return this.#inTurn(this.#read);
  }

  /** @param {unknown} [value] */
  return(value) {
    return this.#inTurn(async () => {
      const canceled = this.#preventCancel ? undefined : this.#lease.source?.cancel(value);
      this.#lease.release();
      await canceled;
      return { value, done: true };
    });
  }

  [Symbol.asyncIterator]() {
    return this;
  }
}

/** @param {unknown} result What a method of an iterator gave. */
function checkResult(result) {
  if (!isObject(result)) throw invalidState("An iterator's result must be an object");
  return result;
}

/** @param {any} iterable */
function fromIterable(iterable) {
  const iterateAsync = iterable[Symbol.asyncIterator];
  const iterate = iterateAsync ?? iterable[Symbol.iterator];
  if (typeof iterate !== "function") throw coded(TypeError, "ERR_ARG_NOT_ITERABLE", "The argument must be iterable");
  const iterator = checkResult(iterate.call(iterable));
  const { next } = iterator;
  async function pull() {
    const { done, value } = checkResult(await next.call(iterator));
    const chunk = iterateAsync ? value : await value;
    if (!source.isOpen) return;
    if (done) source.close();
    else source.enqueue(chunk);
  }
  /** @param {unknown} reason */
  async function cancel(reason) {
    const stop = iterator.return;
    if (stop !== undefined && stop !== null) checkResult(await stop.call(iterator, reason));
  }
  const source = new Source({ pull, cancel }, { highWaterMark: 0 });
  return source.start();
}

module.exports = { ChunkIterator, fromIterable };
