// Event, EventTarget, AbortSignal and AbortController. There is no tree of targets, so an event has nowhere to propagate.
"use strict";

/** @typedef {((event: any) => unknown) | { handleEvent(event: any): unknown }} Callback */
/** @typedef {{ callback: Callback, key: string, once: boolean, passive: boolean, signal?: AbortSignal, remove(): void }} Listener */
/** @typedef {{ capture?: boolean, once?: boolean, passive?: boolean, signal?: AbortSignal }} ListenerOptions */
/** @typedef {{ bubbles?: boolean, cancelable?: boolean, composed?: boolean }} EventInit */

/** @type {(code: string, message: string) => TypeError} */
const typeError = (code, message) => Object.assign(new TypeError(message), { code });
/** @type {(message: string, name: string) => Error} */
const domException = (message, name) => new (require("./exception.cjs").DOMException)(message, name);

/** @type {<T extends object>(init: T | null | undefined) => Partial<T>} */
function checkInit(init) {
  if (init === undefined || init === null) return {};
  if (Object(init) !== init) throw typeError("ERR_INVALID_ARG_TYPE", "The options must be an object");
  return init;
}

/** @param {Function[]} types */
function nameClasses(...types) {
  for (const { prototype, name } of types) Object.defineProperty(prototype, Symbol.toStringTag, { value: name, configurable: true });
}

class EventState {
  /** @type {object | null} */
  target = null;
  timeStamp = natives.now();
  dispatching = false;
  canceled = false;
  passive = false;
  trusted = false;
  stopped = false;
  stoppedAtOnce = false;

  /**
   * @param {string} type
   * @param {EventInit} init
   */
  constructor(type, { bubbles, cancelable, composed }) {
    this.type = type;
    this.bubbles = Boolean(bubbles);
    this.cancelable = Boolean(cancelable);
    this.composed = Boolean(composed);
  }
}

/** @type {(event: unknown) => EventState | undefined} */
let stateOf;

class Event {
  #state;

  static {
    stateOf = (event) => (typeof event === "object" && event !== null && #state in event ? event.#state : undefined);
  }

  /**
   * @param {string} type
   * @param {EventInit} [init]
   */
  constructor(type, init) {
    if (arguments.length === 0) throw typeError("ERR_MISSING_ARGS", "An event needs a type");
    this.#state = new EventState(`${type}`, checkInit(init));
  }

  get type() { return this.#state.type; }
  get target() { return this.#state.target; }
  get srcElement() { return this.#state.target; }
  get currentTarget() { return this.#state.dispatching ? this.#state.target : null; }
  get eventPhase() { return this.#state.dispatching ? 2 : 0; }
  get bubbles() { return this.#state.bubbles; }
  get cancelable() { return this.#state.cancelable; }
  get composed() { return this.#state.composed; }
  get defaultPrevented() { return this.#state.canceled; }
  get isTrusted() { return this.#state.trusted; }
  get timeStamp() { return this.#state.timeStamp; }
  get returnValue() { return !this.#state.canceled; }
  get cancelBubble() { return this.#state.stopped; }

  set returnValue(value) {
    if (!value) this.preventDefault();
  }

  set cancelBubble(value) {
    if (value) this.stopPropagation();
  }

  composedPath() {
    return this.#state.dispatching ? [this.#state.target] : [];
  }

  preventDefault() {
    if (this.#state.cancelable && !this.#state.passive) this.#state.canceled = true;
  }

  stopPropagation() {
    this.#state.stopped = true;
  }

  stopImmediatePropagation() {
    this.#state.stopped = this.#state.stoppedAtOnce = true;
  }

  /** @param {string} type */
  initEvent(type, bubbles = false, cancelable = false) {
    if (!this.#state.dispatching) this.#state = new EventState(`${type}`, { bubbles, cancelable, composed: this.composed });
  }
}

const phase = (/** @type {number} */ value) => ({ value, enumerable: true });
const PHASES = { NONE: phase(0), CAPTURING_PHASE: phase(1), AT_TARGET: phase(2), BUBBLING_PHASE: phase(3) };
Object.defineProperties(Event, PHASES);
Object.defineProperties(Event.prototype, PHASES);

class CustomEvent extends Event {
  #detail;

  /** @param {[type: string, init?: EventInit & { detail?: unknown }]} args */
  constructor(...args) {
    super(...args);
    this.#detail = args[1]?.detail ?? null;
  }

  get detail() {
    return this.#detail;
  }
}

/** @type {(target: EventTarget, event: Event) => boolean} Dispatches an event of the runtime's own. */
let fire;
/** @type {(target: EventTarget, type: string) => Callback[]} */
let listenersOf;
/** @type {(target: EventTarget, face: object) => void} Has listeners see another object in a target's place. */
let actFor;

class EventTarget {
  /** @type {Map<string, Map<Callback, Listener>>} By keyOf, and then by callback. */
  #listeners = new Map();
  /** @type {object} */
  #face = this;

  static {
    fire = (target, event) => target.#dispatch(event, true);
    listenersOf = (target, type) => target.#list(type).map(({ callback }) => callback);
    actFor = (target, face) => void (target.#face = face);
  }

  /**
   * @param {string} type
   * @param {Callback | null} callback
   * @param {ListenerOptions | boolean} [options]
   */
  addEventListener(type, callback, options) {
    if (arguments.length < 2) throw typeError("ERR_MISSING_ARGS", "addEventListener needs a type and a listener");
    const { capture, once, passive, signal } = readOptions(options);
    if (signal !== undefined && !("aborted" in Object(signal))) {
      throw typeError("ERR_INVALID_ARG_TYPE", "The signal must be an AbortSignal");
    }
    if (callback === null || callback === undefined) return;
    if (Object(callback) !== callback) throw typeError("ERR_INVALID_ARG_TYPE", "The listener must be a function or an object");
    const key = keyOf(type, capture);
    const listeners = this.#listeners.get(key) ?? new Map();
    if (listeners.has(callback) || signal?.aborted) return;
    const listener = { callback, key, once: Boolean(once), passive: Boolean(passive), signal, remove: () => this.#remove(listener) };
    this.#listeners.set(key, listeners.set(callback, listener));
    if (signal instanceof AbortSignal) stepsOf(signal).add(listener.remove);
  }

  /**
   * @param {string} type
   * @param {Callback} callback
   * @param {ListenerOptions | boolean} [options]
   */
  removeEventListener(type, callback, options) {
    if (arguments.length < 2) throw typeError("ERR_MISSING_ARGS", "removeEventListener needs a type and a listener");
    this.#listeners.get(keyOf(type, readOptions(options).capture))?.get(callback)?.remove();
  }

  /** @param {Event} event */
  dispatchEvent(event) {
    if (arguments.length === 0) throw typeError("ERR_MISSING_ARGS", "dispatchEvent needs an event");
    return this.#dispatch(event, false);
  }

  /** @param {Listener} listener */
  #remove({ callback, key, signal, remove }) {
    const listeners = this.#listeners.get(key);
    listeners?.delete(callback);
    if (listeners?.size === 0) this.#listeners.delete(key);
    if (signal instanceof AbortSignal) stepsOf(signal).delete(remove);
  }

  /** @param {string} type */
  #list(type) {
    return [...(this.#listeners.get(keyOf(type, true))?.values() ?? []), ...(this.#listeners.get(keyOf(type, false))?.values() ?? [])];
  }

  /**
   * @param {Event} event
   * @param {boolean} trusted
   */
  #dispatch(event, trusted) {
    const state = stateOf(event);
    if (!state) throw typeError("ERR_INVALID_ARG_TYPE", "The event must be an Event");
    if (state.dispatching) throw domException(`The event "${state.type}" is already being dispatched`, "InvalidStateError");
    state.target = this.#face;
    state.trusted = trusted;
    state.dispatching = true;
    for (const listener of this.#list(state.type)) {
      const { callback, key } = listener;
      if (state.stoppedAtOnce) break;
      if (this.#listeners.get(key)?.get(callback) !== listener) continue;
      if (listener.once) listener.remove();
      state.passive = listener.passive;
      try {
        if (typeof callback === "function") callback.call(this.#face, event);
        else callback.handleEvent?.(event);
      } catch (error) {
        natives.uncaught(error); // it is not the dispatcher's to catch
      }
    }
    state.dispatching = state.passive = state.stopped = state.stoppedAtOnce = false;
    return !state.canceled;
  }
}

/** @type {(type: string, capture: unknown) => string} */
const keyOf = (type, capture) => (capture ? "c" : "b") + type;

/** @type {(options: ListenerOptions | boolean | undefined) => ListenerOptions} */
const readOptions = (options) => (typeof options === "boolean" ? { capture: options } : checkInit(options));

/**
 * Gives a class a property such as onabort. The handler takes its place among the listeners when it is first set.
 * @param {{ prototype: EventTarget }} targetClass
 * @param {string} type
 */
function defineHandler({ prototype }, type) {
  /** @type {WeakMap<EventTarget, { handler: Function, handleEvent(event: Event): void }>} */
  const slots = new WeakMap();
  Object.defineProperty(prototype, `on${type}`, {
    configurable: true,
    enumerable: true,
    get() {
      return slots.get(this)?.handler ?? null;
    },
    set(handler) {
      const slot = slots.get(this) ?? {
        handler,
        handleEvent: (/** @type {Event} */ event) => void (slot.handler.call(this, event) === false && event.preventDefault()),
      };
      if (typeof handler === "function") {
        slots.set(this, Object.assign(slot, { handler }));
        this.addEventListener(type, slot);
      } else {
        slots.delete(this);
        this.removeEventListener(type, slot);
      }
    },
  });
}

/** The argument without which a constructor refuses. */
const INTERNAL = Symbol("internal");

/** @param {unknown} key */
function checkInternal(key) {
  if (key !== INTERNAL) throw typeError("ERR_ILLEGAL_CONSTRUCTOR", "Illegal constructor");
}

/** @type {(signal: AbortSignal) => Set<() => void>} Gives what is to be done when a signal aborts, before its event. */
let stepsOf;
/** @type {(signal: AbortSignal, reason: unknown) => void} */
let abort;

class AbortSignal extends EventTarget {
  /** @type {unknown} It is undefined until the signal aborts. */
  #reason;
  /** @type {Set<() => void>} */
  #steps = new Set();
  /** @type {Set<AbortSignal> | undefined} For a signal that any made, those that it follows. None of them follows another. */
  #sources;
  /** @type {Set<AbortSignal>} */
  #followers = new Set();

  static {
    stepsOf = (signal) => signal.#steps;
    abort = (signal, reason) => {
      if (signal.#reason !== undefined) return;
      if (reason === undefined) reason = domException("This operation was aborted", "AbortError");
      const all = [signal, ...signal.#followers];
      for (const each of all) {
        each.#reason = reason;
        for (const source of each.#sources ?? []) source.#followers.delete(each);
      }
      for (const each of all) {
        for (const step of each.#steps) step();
        fire(each, new Event("abort"));
      }
    };
  }

  /** @param {symbol} [key] */
  constructor(key) {
    checkInternal(key);
    super();
  }

  get aborted() {
    return this.#reason !== undefined;
  }

  get reason() {
    return this.#reason;
  }

  throwIfAborted() {
    if (this.#reason !== undefined) throw this.#reason;
  }

  /** @param {unknown} [reason] */
  static abort(reason) {
    const signal = new AbortSignal(INTERNAL);
    abort(signal, reason);
    return signal;
  }

  /** @param {number} delay */
  static timeout(delay) {
    if (typeof delay !== "number") throw typeError("ERR_INVALID_ARG_TYPE", "The delay must be a number");
    if (delay !== delay >>> 0) {
      throw Object.assign(new RangeError(`The delay must be an integer from 0 to 4294967295, not ${delay}`), { code: "ERR_OUT_OF_RANGE" });
    }
    const signal = new AbortSignal(INTERNAL);
    const expire = () => abort(signal, domException("The operation was aborted due to timeout", "TimeoutError"));
    require("./timers.cjs").setTimeout(expire, Math.min(delay, 2 ** 31 - 1)).unref();
    return signal;
  }

  /** @param {Iterable<AbortSignal>} signals */
  static any(signals) {
    const given = typeof signals?.[Symbol.iterator] === "function" ? [...signals] : undefined;
    if (!given?.every((each) => each instanceof AbortSignal)) throw typeError("ERR_INVALID_ARG_TYPE", "any takes a list of AbortSignals");
    const signal = new AbortSignal(INTERNAL);
    signal.#reason = given.find((each) => each.aborted)?.reason;
    if (signal.aborted) return signal;
    signal.#sources = new Set(given.flatMap((each) => [...(each.#sources ?? [each])]));
    for (const source of signal.#sources) source.#followers.add(signal);
    return signal;
  }
}

defineHandler(AbortSignal, "abort");

class AbortController {
  #signal = new AbortSignal(INTERNAL);

  get signal() {
    return this.#signal;
  }

  /** @param {unknown} [reason] */
  abort(reason) {
    abort(this.#signal, reason);
  }
}

nameClasses(AbortController, AbortSignal, CustomEvent, Event, EventTarget);

module.exports = {
  AbortController,
  AbortSignal,
  CustomEvent,
  Event,
  EventTarget,
  // For the modules that build on these.
  INTERNAL,
  actFor,
  checkInit,
  checkInternal,
  defineHandler,
  domException,
  fire,
  listenersOf,
  nameClasses,
  typeError,
};
