// node:events. The constructor is a plain function and the methods need no setting up, since packages also use
// EventEmitter.call(this), or copy the methods onto an object of their own.
//
// Packages read _events, so it has Node's shape: for each name, one listener or an array of several.
"use strict";

const errors = () => require("./errors.cjs");

const errorMonitor = Symbol("events.errorMonitor");
const captureRejectionSymbol = Symbol.for("nodejs.rejection");
const captures = Symbol("captures");

const defaults = { maxListeners: 10, captureRejections: false };

/** @typedef {Function & { listener?: Function }} Listener One that is for once holds the script's own. */
/** @typedef {Listener[] & { warned?: boolean }} Listeners */

/**
 * @this {Emitter}
 * @param {{ captureRejections?: boolean }} [options]
 */
function EventEmitter(options) {
  // With Child.prototype = new EventEmitter(), instances would otherwise share their listeners.
  if (!this._events || this._events === Object.getPrototypeOf(this)?._events) forgetAll(this);
  this._maxListeners ||= undefined;
  if (options?.captureRejections) checkBoolean(options.captureRejections, "options.captureRejections");
  if (options?.captureRejections || defaults.captureRejections) this[captures] = true;
}

/** @param {Emitter} emitter */
function forgetAll(emitter) {
  emitter._events = { __proto__: null };
  emitter._eventsCount = 0;
}

/** @type {(value: unknown, name: string) => void} */
function checkBoolean(value, name) {
  if (typeof value !== "boolean") throw errors().invalidArgType(name, "of type boolean", value);
}

/** @type {(limit: unknown, name: string) => void} */
function checkLimit(limit, name) {
  if (typeof limit !== "number") throw errors().invalidArgType(name, "of type number", limit);
  if (!(limit >= 0)) throw errors().outOfRange(name, ">= 0", limit);
}

/** @param {unknown} listener */
function checkListener(listener) {
  if (typeof listener !== "function") throw errors().invalidArgType("listener", "of type function", listener);
}

/** @type {(emitter: Emitter, name: string | symbol) => Listeners} */
function listOf(emitter, name) {
  const held = emitter._events?.[name];
  return typeof held === "function" ? [held] : (held ?? []);
}

/** @param {Emitter} emitter */
const limitOf = (emitter) => emitter._maxListeners ?? defaults.maxListeners;

/** @type {(emitter: Emitter, name: string | symbol, listener: Listener, place: "push" | "unshift") => Emitter} */
function add(emitter, name, listener, place) {
  checkListener(listener);
  if (!emitter._events) forgetAll(emitter);
  if (emitter._events.newListener) emitter.emit("newListener", name, listener.listener ?? listener);
  if (emitter._events[name] === undefined) {
    emitter._events[name] = listener;
    emitter._eventsCount++;
    return emitter;
  }
  const list = (emitter._events[name] = listOf(emitter, name));
  list[place](listener);
  const limit = limitOf(emitter);
  if (limit > 0 && list.length > limit && !list.warned) {
    list.warned = true;
    require("./events/problems.cjs").warnOfLeak(emitter, name, list.length);
  }
  return emitter;
}

/** @type {(emitter: Emitter, name: string | symbol, listener: Function) => Listener} */
function forOnce(emitter, name, listener) {
  checkListener(listener);
  let spent = false; // an emit within an emit may still have it in hand
  /** @param {unknown[]} args */
  function once(...args) {
    if (spent) return undefined;
    spent = true;
    emitter.removeListener(name, once);
    return listener.apply(emitter, args);
  }
  once.listener = listener;
  return once;
}

/** @type {(emitter: Emitter, result: any, name: string | symbol, args: unknown[]) => void} */
function capture(emitter, result, name, args) {
  /** @param {unknown} reason */
  const report = (reason) => {
    if (typeof emitter[captureRejectionSymbol] === "function") return void emitter[captureRejectionSymbol](reason, name, ...args);
    emitter[captures] = false; // or an error listener that rejects would be called for ever
    try {
      emitter.emit("error", reason);
    } finally {
      emitter[captures] = true;
    }
  };
  result.then?.(undefined, (/** @type {unknown} */ reason) => require("../web/timers.cjs").nextTick(report, reason));
}

/** @type {EmitterMethods} */
const methods = {
  setMaxListeners(limit) {
    checkLimit(limit, "setMaxListeners");
    this._maxListeners = limit;
    return this;
  },

  getMaxListeners() {
    return limitOf(this);
  },

  emit(name, ...args) {
    const events = this._events;
    if (name === "error") {
      if (events?.[errorMonitor]) this.emit(errorMonitor, ...args);
      if (!events?.error) throw args[0] instanceof Error ? args[0] : require("./events/problems.cjs").unhandled(args[0]);
    }
    const held = events?.[name];
    if (held === undefined) return false;
    if (typeof held === "function") {
      const result = held.apply(this, args);
      if (result && this[captures]) capture(this, result, name, args);
      return true;
    }
    const due = held.slice();
    for (let i = 0; i < due.length; i++) {
      const result = due[i].apply(this, args);
      if (result && this[captures]) capture(this, result, name, args);
    }
    return true;
  },

  addListener(name, listener) {
    return add(this, name, listener, "push");
  },

  prependListener(name, listener) {
    return add(this, name, listener, "unshift");
  },

  once(name, listener) {
    this.on(name, forOnce(this, name, listener));
    return this;
  },

  prependOnceListener(name, listener) {
    this.prependListener(name, forOnce(this, name, listener));
    return this;
  },

  removeListener(name, listener) {
    checkListener(listener);
    const list = listOf(this, name);
    const index = list.findLastIndex((held) => held === listener || held.listener === listener);
    if (index < 0) return this;
    const [removed] = list.splice(index, 1);
    if (list.length === 1) this._events[name] = list[0];
    if (list.length === 0) {
      delete this._events[name];
      this._eventsCount--;
    }
    if (this._events.removeListener) this.emit("removeListener", name, list.length === 0 ? (removed.listener ?? listener) : listener);
    return this;
  },

  removeAllListeners(...names) {
    if (!this._events) return this;
    if (names.length === 0) {
      if (this._events.removeListener) {
        for (const name of Reflect.ownKeys(this._events)) if (name !== "removeListener") this.removeAllListeners(name);
        this.removeAllListeners("removeListener");
      }
      forgetAll(this);
    } else if (this._events.removeListener) {
      for (const listener of listOf(this, names[0]).toReversed()) this.removeListener(names[0], listener);
    } else if (this._events[names[0]]) {
      delete this._events[names[0]];
      this._eventsCount--;
    }
    return this;
  },

  listeners(name) {
    return listOf(this, name).map((held) => held.listener ?? held);
  },

  rawListeners(name) {
    return listOf(this, name).slice();
  },

  listenerCount(name, listener) {
    const list = listOf(this, name);
    return listener ? list.filter((held) => held === listener || held.listener === listener).length : list.length;
  },

  eventNames() {
    return Reflect.ownKeys(this._events ?? {});
  },
};

Object.assign(EventEmitter.prototype, { _events: undefined, _eventsCount: 0, _maxListeners: undefined }, methods, {
  on: methods.addListener,
  off: methods.removeListener,
});

/** @type {WeakMap<object, number>} An EventTarget here never warns, so its limit is only kept. */
const targetLimits = new WeakMap();

/** @param {any} value */
function checkTarget(value) {
  if (typeof value?.addEventListener !== "function") throw errors().invalidArgType("emitter", "an EventEmitter or EventTarget", value);
}

/** @type {Record<string, (...args: any[]) => unknown>} */
const statics = {
  once: (emitter, name, options) => require("./events/waiting.cjs").once(emitter, name, options),
  on: (emitter, name, options) => require("./events/waiting.cjs").on(emitter, name, options),
  addAbortListener: (signal, listener) => require("./events/waiting.cjs").addAbortListener(signal, listener),
  listenerCount: (emitter, name) => (emitter.listenerCount ?? methods.listenerCount).call(emitter, name),

  getEventListeners(emitter, name) {
    if (typeof emitter?.listeners === "function") return emitter.listeners(name);
    checkTarget(emitter);
    return require("../web/events.cjs").listenersOf(emitter, name);
  },

  getMaxListeners(emitter) {
    if (typeof emitter?.getMaxListeners === "function") return limitOf(emitter);
    checkTarget(emitter);
    return targetLimits.get(emitter) ?? defaults.maxListeners;
  },

  setMaxListeners(limit = defaults.maxListeners, ...emitters) {
    checkLimit(limit, "setMaxListeners");
    if (emitters.length === 0) defaults.maxListeners = limit;
    for (const emitter of emitters) {
      if (typeof emitter?.setMaxListeners === "function") {
        emitter.setMaxListeners(limit);
      } else {
        checkTarget(emitter);
        targetLimits.set(emitter, limit);
      }
    }
  },
};

Object.assign(EventEmitter, statics, { EventEmitter, captureRejectionSymbol, errorMonitor, init: EventEmitter, usingDomains: false });
Object.defineProperties(EventEmitter, {
  defaultMaxListeners: {
    enumerable: true,
    get: () => defaults.maxListeners,
    set(limit) {
      checkLimit(limit, "defaultMaxListeners");
      defaults.maxListeners = limit;
    },
  },
  captureRejections: {
    enumerable: true,
    get: () => defaults.captureRejections,
    set(value) {
      checkBoolean(value, "EventEmitter.captureRejections");
      defaults.captureRejections = value;
    },
  },
});

module.exports = EventEmitter;
