// Event, EventTarget, AbortSignal and AbortController.
"use strict";

const { DOMException } = require("./exception.cjs");

/** @typedef {((event: Event) => void) | { handleEvent(event: Event): void }} Listener */

/** @type {WeakSet<Event>} */
const stopped = new WeakSet();

class Event {
  /** @type {EventTarget | null} */
  target = null;
  /** @type {EventTarget | null} */
  currentTarget = null;
  defaultPrevented = false;

  /**
   * @param {string} type
   * @param {{ cancelable?: boolean }} [options]
   */
  constructor(type, options) {
    this.type = `${type}`;
    this.cancelable = Boolean(options?.cancelable);
  }

  preventDefault() {
    if (this.cancelable) this.defaultPrevented = true;
  }

  /** There is no tree of targets, so an event has nowhere to go. */
  stopPropagation() {}

  stopImmediatePropagation() {
    stopped.add(this);
  }
}

class EventTarget {
  /** @type {Map<string, Map<Listener, boolean>>} By type, whether each listener is for once. */
  #listeners = new Map();

  /**
   * @param {string} type
   * @param {Listener | null} listener
   * @param {{ once?: boolean, signal?: AbortSignal }} [options]
   */
  addEventListener(type, listener, options) {
    const listeners = this.#listeners.get(type) ?? new Map();
    if (!listener || listeners.has(listener) || options?.signal?.aborted) return;
    this.#listeners.set(type, listeners.set(listener, Boolean(options?.once)));
    options?.signal?.addEventListener("abort", () => listeners.delete(listener));
  }

  /**
   * @param {string} type
   * @param {Listener} listener
   */
  removeEventListener(type, listener) {
    this.#listeners.get(type)?.delete(listener);
  }

  /** @param {Event} event */
  dispatchEvent(event) {
    const listeners = this.#listeners.get(event.type) ?? new Map();
    event.target = event.currentTarget = this;
    for (const [listener, once] of [...listeners]) {
      if (!listeners.has(listener) || stopped.has(event)) continue;
      if (once) listeners.delete(listener);
      try {
        if (typeof listener === "function") listener.call(this, event);
        else listener.handleEvent(event);
      } catch (error) {
        natives.fail("exception", error); // it is not the dispatcher's to catch
      }
    }
    stopped.delete(event);
    event.currentTarget = null;
    return !event.defaultPrevented;
  }
}

/** @type {WeakMap<AbortSignal, unknown>} */
const reasons = new WeakMap();

/**
 * @param {AbortSignal} signal
 * @param {unknown} reason
 */
function abort(signal, reason = new DOMException("This operation was aborted", "AbortError")) {
  if (reasons.has(signal)) return;
  reasons.set(signal, reason);
  signal.dispatchEvent(new Event("abort"));
}

class AbortSignal extends EventTarget {
  /** @type {((event: Event) => void) | null} */
  onabort = null;

  constructor() {
    super();
    this.addEventListener("abort", (event) => this.onabort?.(event));
  }

  get aborted() {
    return reasons.has(this);
  }

  get reason() {
    return reasons.get(this);
  }

  throwIfAborted() {
    if (this.aborted) throw this.reason;
  }

  /** @param {unknown} [reason] */
  static abort(reason) {
    const signal = new AbortSignal();
    abort(signal, reason);
    return signal;
  }

  /** @param {number} delay */
  static timeout(delay) {
    const signal = new AbortSignal();
    const expire = () => abort(signal, new DOMException("The operation was aborted due to timeout", "TimeoutError"));
    require("./timers.cjs").setTimeout(expire, delay);
    return signal;
  }

  /** @param {Iterable<AbortSignal>} signals */
  static any(signals) {
    const signal = new AbortSignal();
    for (const source of signals) {
      if (source.aborted) abort(signal, source.reason);
      else source.addEventListener("abort", () => abort(signal, source.reason), { signal });
    }
    return signal;
  }
}

class AbortController {
  #signal = new AbortSignal();

  get signal() {
    return this.#signal;
  }

  /** @param {unknown} [reason] */
  abort(reason) {
    abort(this.#signal, reason);
  }
}

module.exports = { AbortController, AbortSignal, Event, EventTarget };
