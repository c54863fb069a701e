// Node's timers/promises module.
"use strict";

const timers = require("../../web/timers.cjs");

/** @typedef {{ signal?: AbortSignal, ref?: boolean }} Options */

class AbortError extends Error {
  name = "AbortError";
  code = "ABORT_ERR";

  /** @param {AbortSignal} signal */
  constructor(signal) {
    super("The operation was aborted", { cause: signal.reason });
  }
}

/** @type {(name: string, type: string) => TypeError} */
const wrongType = (name, type) => Object.assign(new TypeError(`The ${name} must be ${type}`), { code: "ERR_INVALID_ARG_TYPE" });

/**
 * @param {unknown} delay
 * @param {Options} options
 */
function check(delay, options) {
  if (delay !== undefined && typeof delay !== "number") throw wrongType("delay", "a number");
  if (typeof options !== "object" || options === null) throw wrongType("options", "an object");
  const { signal, ref = true } = options;
  if (signal !== undefined && !("aborted" in Object(signal))) throw wrongType("signal", "an AbortSignal");
  if (typeof ref !== "boolean") throw wrongType("ref option", "a boolean");
  if (signal?.aborted) throw new AbortError(signal);
}

/**
 * Waits for a timer or an immediate, unless the signal aborts first.
 * @param {(callback: () => void) => { unref(): unknown }} start
 * @param {(task: unknown) => void} clear
 * @param {Options} options
 * @returns {Promise<void>}
 */
function wait(start, clear, { signal, ref = true }) {
  return new Promise((resolve, reject) => {
    const abort = () => {
      clear(task);
      reject(new AbortError(/** @type {AbortSignal} */ (signal)));
    };
    const task = start(() => {
      signal?.removeEventListener("abort", abort);
      resolve();
    });
    if (!ref) task.unref();
    signal?.addEventListener("abort", abort, { once: true });
  });
}

/** @type {(delay?: number, value?: unknown, options?: Options) => Promise<unknown>} */
async function setTimeout(delay, value, options = {}) {
  check(delay, options);
  await wait((callback) => timers.setTimeout(callback, delay), timers.clearTimeout, options);
  return value;
}

/** @type {(value?: unknown, options?: Options) => Promise<unknown>} */
async function setImmediate(value, options = {}) {
  check(undefined, options);
  await wait(timers.setImmediate, timers.clearImmediate, options);
  return value;
}

/**
 * Yields once for each period that has passed, so a slow reader misses none.
 * @type {(delay?: number, value?: unknown, options?: Options) => AsyncGenerator<unknown>}
 */
async function* setInterval(delay, value, options = {}) {
  check(delay, options);
  const { signal, ref = true } = options;
  let owed = 0;
  let wake = () => {};
  const abort = () => {
    timer.close();
    wake();
  };
  // Unlike an interval, this keeps a script going, as on Node.
  const timer = timers.setTimeout(() => {
    timer.refresh();
    owed++;
    wake();
  }, delay);
  if (!ref) timer.unref();
  signal?.addEventListener("abort", abort, { once: true });
  try {
    while (owed > 0 || !signal?.aborted) {
      if (owed === 0) await new Promise((resolve) => (wake = () => resolve(undefined)));
      for (; owed > 0; owed--) yield value;
    }
    throw new AbortError(signal);
  } finally {
    timer.close();
    signal?.removeEventListener("abort", abort);
  }
}

const scheduler = {
  /** @type {(delay?: number, options?: Options) => Promise<unknown>} */
  wait: (delay, options) => setTimeout(delay, undefined, options),
  yield: () => setImmediate(),
};

module.exports = { setTimeout, setImmediate, setInterval, scheduler };
