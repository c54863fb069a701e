// Events as promises and as iterators, and the abort signals that end the wait.
"use strict";

const { checkInteger, invalidArgType } = require("../errors.cjs");

/** @param {AbortSignal} [signal] */
function abortError(signal) {
  const error = new Error("The operation was aborted", signal && { cause: signal.reason });
  return Object.assign(error, { code: "ABORT_ERR", name: "AbortError" });
}

/** @type {(signal: any, name: string) => void} */
function checkSignal(signal, name) {
  if (typeof signal !== "object" || signal === null || !("aborted" in signal)) throw invalidArgType(name, "an AbortSignal", signal);
}

/**
 * Gives the signal, if any, of a function's options.
 * @param {any} options
 * @returns {AbortSignal | undefined}
 */
function signalOf(options) {
  if (options === undefined) return undefined;
  if (typeof options !== "object" || options === null) throw invalidArgType("options", "of type object", options);
  if (options.signal !== undefined) checkSignal(options.signal, "options.signal");
  return options.signal;
}

/** Listeners, on emitters and on EventTargets, that are removed together. */
class Subscriptions {
  /** @type {(() => void)[]} */
  #removals = [];

  /** @type {(source: any, name: string | symbol, listener: (...args: any[]) => void) => void} */
  add(source, name, listener) {
    if (typeof source?.on === "function") {
      source.on(name, listener);
      this.#removals.push(() => source.removeListener(name, listener));
    } else if (typeof source?.addEventListener === "function") {
      source.addEventListener(name, listener);
      this.#removals.push(() => source.removeEventListener(name, listener));
    } else {
      throw invalidArgType("emitter", "an EventEmitter", source);
    }
  }

  clear() {
    for (const remove of this.#removals.splice(0)) remove();
  }
}

/**
 * Listens for an event, and for what ends the wait for it: an error event, or the signal.
 * @param {Emitter} emitter
 * @param {string | symbol} name
 * @param {AbortSignal | undefined} signal
 * @param {{ hear(...args: unknown[]): void, fail(error: unknown): void }} handlers
 */
function subscribe(emitter, name, signal, { hear, fail }) {
  if (signal?.aborted) throw abortError(signal);
  const subscriptions = new Subscriptions();
  subscriptions.add(emitter, name, hear);
  if (name !== "error" && typeof emitter.on === "function") subscriptions.add(emitter, "error", fail);
  if (signal) subscriptions.add(signal, "abort", () => fail(abortError(signal)));
  return subscriptions;
}

/** @type {(emitter: Emitter, name: string | symbol, options?: object) => Promise<unknown[]>} */
async function once(emitter, name, options) {
  return new Promise((resolve, reject) => {
    const subscriptions = subscribe(emitter, name, signalOf(options), {
      hear: (...args) => (subscriptions.clear(), resolve(args)),
      fail: (error) => (subscriptions.clear(), reject(error)),
    });
  });
}

/** @type {(emitter: Emitter, name: string | symbol, options?: any) => AsyncIterableIterator<unknown[]>} */
function on(emitter, name, options = {}) {
  const signal = signalOf(options);
  const high = checkInteger(options.highWaterMark ?? options.highWatermark ?? Number.MAX_SAFE_INTEGER, "options.highWaterMark", 1);
  const low = checkInteger(options.lowWaterMark ?? options.lowWatermark ?? 1, "options.lowWaterMark", 1);
  const heard = new (require("./queue.cjs").Queue)();
  /** @type {PromiseWithResolvers<IteratorResult<unknown[]>>[]} */
  const asked = [];
  /** @type {unknown[]} An error that no call of next has been given yet. */
  const untold = [];
  let open = true;
  let paused = false;

  /** @returns {Promise<IteratorResult<unknown[]>>} */
  async function close() {
    open = false;
    subscriptions.clear();
    for (const { resolve } of asked.splice(0)) resolve({ value: undefined, done: true });
    return { value: undefined, done: true };
  }

  /** @param {unknown} error */
  function fail(error) {
    if (asked.length > 0) asked.shift()?.reject(error);
    else untold.push(error);
    close();
  }

  /** @param {unknown[]} value */
  function hear(...value) {
    if (asked.length > 0) return asked.shift()?.resolve({ value, done: false });
    heard.push(value);
    if (paused || heard.length <= high) return;
    paused = true;
    emitter.pause();
  }

  const subscriptions = subscribe(emitter, name, signal, { hear, fail });
  for (const last of options.close ?? []) subscriptions.add(emitter, last, close);

  return {
    next() {
      if (heard.length > 0) {
        const value = heard.shift();
        if (paused && heard.length < low) {
          paused = false;
          emitter.resume();
        }
        return Promise.resolve({ value, done: false });
      }
      if (untold.length > 0) return Promise.reject(untold.pop());
      if (!open) return close();
      asked.push(Promise.withResolvers());
      return asked[asked.length - 1].promise;
    },
    return: close,
    /** @returns {any} */
    throw(error) {
      if (!(error instanceof Error)) throw invalidArgType("EventEmitter.AsyncIterator", "an Error", error);
      fail(error);
    },
    [Symbol.asyncIterator]() {
      return this;
    },
  };
}

/** @type {(signal: AbortSignal, listener: (event?: Event) => void) => object} */
function addAbortListener(signal, listener) {
  checkSignal(signal, "signal");
  if (typeof listener !== "function") throw invalidArgType("listener", "of type function", listener);
  if (signal.aborted) require("../../web/timers.cjs").queueMicrotask(() => listener());
  else signal.addEventListener("abort", listener, { once: true });
  return { [Symbol.dispose ?? Symbol.for("Symbol.dispose")]: () => signal.removeEventListener("abort", listener) };
}

module.exports = { Subscriptions, abortError, addAbortListener, checkSignal, on, once, signalOf };
