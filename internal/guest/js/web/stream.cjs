// ReadableStream, with its default reader. It can't be piped.
"use strict";

/**
 * @typedef {{ value: any, done: boolean }} ReadResult
 * @typedef {{ start?(c: Controller): unknown, pull?(c: Controller): unknown, cancel?(reason: unknown): unknown }} Source
 * @typedef {{ highWaterMark?: number, size?(chunk: any): number }} Strategy
 */

/** What a stream, its controller and its reader share. */
class State {
  /** @type {"readable" | "closing" | "closed" | "errored"} */
  status = "readable";
  /** @type {unknown} */
  error;
  /** @type {{ chunk: unknown, size: number }[]} */
  queue = [];
  /** @type {PromiseWithResolvers<ReadResult>[]} */
  reads = [];
  /** @type {PromiseWithResolvers<void>} */
  ended = Promise.withResolvers();
  locked = false;
  disturbed = false;
  /** Whether the source's start or pull has yet to settle. */
  busy = true;
  pullAgain = true;

  /**
   * @param {Source} source
   * @param {Strategy} strategy
   */
  constructor(source, strategy) {
    this.source = source;
    this.strategy = strategy;
    this.room = strategy.highWaterMark ?? 1;
    this.controller = new Controller(this);
    this.ended.promise.catch(() => {});
    this.follow(source.start?.(this.controller));
  }

  /** @param {unknown} work */
  follow(work) {
    const rest = () => {
      this.busy = false;
      if (this.pullAgain) this.pull();
    };
    Promise.resolve(work).then(rest, (error) => this.fail(error));
  }

  pull() {
    if (this.status !== "readable" || (this.reads.length === 0 && this.room <= 0)) return;
    this.pullAgain = this.busy;
    if (this.busy) return;
    this.busy = true;
    this.follow(new Promise((resolve) => resolve(this.source.pull?.(this.controller))));
  }

  /** @returns {Promise<ReadResult>} */
  read() {
    this.disturbed = true;
    if (this.status === "errored") return Promise.reject(this.error);
    if (this.status === "closed") return Promise.resolve({ value: undefined, done: true });
    /** @type {PromiseWithResolvers<ReadResult>} */
    const read = Promise.withResolvers();
    const next = this.queue.shift();
    if (next) {
      this.room += next.size;
      read.resolve({ value: next.chunk, done: false });
    } else {
      this.reads.push(read);
    }
    if (this.status === "closing" && this.queue.length === 0) this.close();
    this.pull();
    return read.promise;
  }

  close() {
    [this.status, this.queue] = ["closed", []];
    for (const read of this.reads.splice(0)) read.resolve({ value: undefined, done: true });
    this.ended.resolve();
  }

  /** @param {unknown} error */
  fail(error) {
    if (this.status === "closed" || this.status === "errored") return;
    [this.status, this.error, this.queue] = ["errored", error, []];
    for (const read of this.reads.splice(0)) read.reject(error);
    this.ended.reject(error);
  }

  /** @param {unknown} reason */
  async cancel(reason) {
    this.disturbed = true;
    if (this.status === "errored") throw this.error;
    if (this.status === "closed") return;
    this.close();
    await this.source.cancel?.(reason);
  }
}

class Controller {
  #state;

  /** @param {State} state */
  constructor(state) {
    this.#state = state;
  }

  #open() {
    if (this.#state.status !== "readable") throw new TypeError("Invalid state: Controller is already closed");
    return this.#state;
  }

  get desiredSize() {
    const { status, room } = this.#state;
    return status === "errored" ? null : status === "closed" ? 0 : room;
  }

  /** @param {unknown} chunk */
  enqueue(chunk) {
    const state = this.#open();
    const read = state.reads.shift();
    if (read) {
      read.resolve({ value: chunk, done: false });
    } else {
      const size = state.strategy.size?.(chunk) ?? 1;
      state.queue.push({ chunk, size });
      state.room -= size;
    }
    state.pull();
  }

  close() {
    const state = this.#open();
    if (state.queue.length === 0) state.close();
    else state.status = "closing";
  }

  /** @param {unknown} error */
  error(error) {
    this.#state.fail(error);
  }
}

const lockedError = () => new TypeError("Invalid state: ReadableStream is locked");
const released = () => Promise.reject(new TypeError("Invalid state: The reader is not attached to a stream"));

class Reader {
  /** @type {State | undefined} */
  #state;

  /** @param {State} state */
  constructor(state) {
    if (state.locked) throw lockedError();
    state.locked = true;
    this.#state = state;
  }

  get closed() {
    return this.#state?.ended.promise ?? released();
  }

  read() {
    return this.#state?.read() ?? released();
  }

  /** @param {unknown} [reason] */
  cancel(reason) {
    return this.#state?.cancel(reason) ?? released();
  }

  releaseLock() {
    if (!this.#state) return;
    for (const read of this.#state.reads.splice(0)) read.resolve(released());
    this.#state.locked = false;
    this.#state = undefined;
  }
}

/** @type {(stream: ReadableStream) => boolean} Tells whether a stream was ever read or canceled. */
let isDisturbed;

class ReadableStream {
  #state;

  static {
    isDisturbed = (stream) => stream.#state.disturbed;
  }

  /**
   * @param {Source} source
   * @param {Strategy} strategy
   */
  constructor(source = {}, strategy = {}) {
    this.#state = new State(source, strategy);
  }

  /** @param {any} iterable */
  static from(iterable) {
    const iterator = (iterable[Symbol.asyncIterator] ?? iterable[Symbol.iterator]).call(iterable);
    /** @param {Controller} controller */
    async function pull(controller) {
      const { value, done } = await iterator.next();
      if (done) controller.close();
      else controller.enqueue(await value);
    }
    return new ReadableStream({ pull, cancel: (reason) => iterator.return?.(reason) }, { highWaterMark: 0 });
  }

  get locked() {
    return this.#state.locked;
  }

  /** @param {{ mode?: string }} [options] */
  getReader(options) {
    if (options?.mode) throw new TypeError(`the embedded runtime lacks "${options.mode}" readers; ${natives.useNode()}`);
    return new Reader(this.#state);
  }

  /** @param {unknown} [reason] */
  cancel(reason) {
    return this.locked ? Promise.reject(lockedError()) : this.#state.cancel(reason);
  }

  /** Each branch keeps what the other has read, until it reads that too. */
  tee() {
    const reader = this.getReader();
    /** @type {Set<Controller>} */
    const open = new Set();
    /** @type {Promise<void> | undefined} */
    let reading;
    /** @param {ReadResult} result */
    function share({ value, done }) {
      reading = undefined;
      for (const controller of open) {
        if (done) controller.close();
        else controller.enqueue(value);
      }
      if (done) open.clear();
    }
    const pull = () => (reading ??= reader.read().then(share, (error) => open.forEach((controller) => controller.error(error))));
    return [0, 1].map(() => {
      /** @type {Controller} */
      let own;
      /** @type {Source} */
      const source = {
        start: (controller) => open.add((own = controller)),
        pull,
        cancel: (reason) => open.delete(own) && open.size === 0 && reader.cancel(reason),
      };
      return new ReadableStream(source, { highWaterMark: 0 });
    });
  }

  /** @param {{ preventCancel?: boolean }} [options] */
  values(options) {
    const reader = this.getReader();
    let finished = false;
    const finish = () => {
      finished = true;
      reader.releaseLock();
    };
    return {
      async next() {
        if (finished) return { value: undefined, done: true };
        try {
          const result = await reader.read();
          if (result.done) finish();
          return result;
        } catch (error) {
          finish();
          throw error;
        }
      },
      /** @param {unknown} [value] */
      async return(value) {
        const canceled = finished || options?.preventCancel || reader.cancel(value);
        finish();
        await canceled;
        return { value, done: true };
      },
      [Symbol.asyncIterator]() {
        return this;
      },
    };
  }

  [Symbol.asyncIterator]() {
    return this.values();
  }

  get [Symbol.toStringTag]() {
    return "ReadableStream";
  }
}

module.exports = { ReadableStream, isDisturbed };
