// The events of the global object, by which a script hears of errors that nothing caught.
"use strict";

const { Event, EventTarget, actFor, checkInit, fire, nameClasses } = require("./events.cjs");

/** @typedef {import("./events.cjs").EventInit} EventInit */

class ErrorEvent extends Event {
  #init;

  /**
   * @param {string} type
   * @param {EventInit & { message?: string, filename?: string, lineno?: number, colno?: number, error?: unknown }} [init]
   */
  constructor(type, init) {
    super(type, init);
    const { message = "", filename = "", lineno = 0, colno = 0, error } = checkInit(init);
    this.#init = { message: `${message}`, filename: `${filename}`, lineno: lineno >>> 0, colno: colno >>> 0, error };
  }

  get message() {
    return this.#init.message;
  }

  get filename() {
    return this.#init.filename;
  }

  get lineno() {
    return this.#init.lineno;
  }

  get colno() {
    return this.#init.colno;
  }

  get error() {
    return this.#init.error;
  }
}

class PromiseRejectionEvent extends Event {
  #promise;
  #reason;

  /**
   * @param {string} type
   * @param {EventInit & { promise: object, reason?: unknown }} init
   */
  constructor(type, init) {
    super(type, init);
    if (Object(init?.promise) !== init?.promise) throw new TypeError("A PromiseRejectionEvent needs a promise");
    this.#promise = init.promise;
    this.#reason = init.reason;
  }

  get promise() {
    return this.#promise;
  }

  get reason() {
    return this.#reason;
  }
}

nameClasses(ErrorEvent, PromiseRejectionEvent);

const target = new EventTarget();
actFor(target, globalThis);

target.addEventListener("error", (event) => {
  const handler = Reflect.get(globalThis, "onerror");
  if (typeof handler !== "function") return;
  const args = event instanceof ErrorEvent ? [event.message, event.filename, event.lineno, event.colno, event.error] : [event];
  if (handler.apply(globalThis, args) === true) event.preventDefault();
});
for (const type of ["unhandledrejection", "rejectionhandled"]) {
  target.addEventListener(type, (event) => {
    const handler = Reflect.get(globalThis, `on${type}`);
    if (typeof handler === "function" && handler.call(globalThis, event) === false) event.preventDefault();
  });
}

/** @param {unknown} error */
function describe(error) {
  try {
    return `Uncaught ${String(error)}`;
  } catch {
    return "Uncaught exception";
  }
}

module.exports = {
  ErrorEvent,
  PromiseRejectionEvent,
  addEventListener: target.addEventListener.bind(target),
  dispatchEvent: target.dispatchEvent.bind(target),
  removeEventListener: target.removeEventListener.bind(target),

  /** @param {unknown} error */
  reportError(error) {
    if (arguments.length === 0) throw new TypeError("reportError needs an error");
    natives.uncaught(error);
  },

  /** @type {(error: unknown) => boolean} This and the next give false if a listener canceled the event. */
  fireError: (error) => fire(target, new ErrorEvent("error", { message: describe(error), error, cancelable: true })),

  /** @type {(type: string, promise: object, reason: unknown) => boolean} */
  fireRejection: (type, promise, reason) =>
    fire(target, new PromiseRejectionEvent(type, { promise, reason, cancelable: type === "unhandledrejection" })),
};
