// Timers and queueMicrotask. The event loop calls untilNext and runNext.
"use strict";

/** @typedef {{ id: number, due: number, every?: number, run: () => void }} Timer */

/** @type {Timer[]} The next one to run is last. */
const queue = [];
/** @type {Map<number, Timer>} */
const active = new Map();
let lastId = 0;

/**
 * Finds the first timer in the queue that is due no later than a time.
 * @param {number} due
 */
function search(due) {
  let low = 0;
  for (let high = queue.length; low < high; ) {
    const middle = (low + high) >> 1;
    if (queue[middle].due > due) low = middle + 1;
    else high = middle;
  }
  return low;
}

/**
 * @param {Timer} timer
 * @param {number} delay
 */
function enqueue(timer, delay) {
  timer.due = natives.now() + delay;
  queue.splice(search(timer.due), 0, timer);
}

/**
 * @param {unknown} callback
 * @param {unknown[]} args
 * @param {number} delay
 * @param {number} [every]
 */
function schedule(callback, args, delay, every) {
  if (typeof callback !== "function") throw new TypeError("The callback must be a function");
  const timer = { id: ++lastId, due: 0, every, run: () => callback(...args) };
  active.set(timer.id, timer);
  enqueue(timer, delay);
  return timer.id;
}

/**
 * Reads a delay as Node does.
 * @param {unknown} delay
 */
function milliseconds(delay) {
  const n = Number(delay);
  return n >= 1 && n < 2 ** 31 ? n : 1;
}

/** @param {unknown} id */
function clear(id) {
  const timer = active.get(Number(id));
  if (!timer) return;
  active.delete(timer.id);
  queue.splice(queue.indexOf(timer, search(timer.due)), 1);
}

/** @typedef {(callback: unknown, delay?: unknown, ...args: unknown[]) => number} SetTimer */

module.exports = {
  /** @type {SetTimer} */
  setTimeout: (callback, delay, ...args) => schedule(callback, args, milliseconds(delay)),
  /** @type {SetTimer} */
  setInterval: (callback, delay, ...args) => schedule(callback, args, milliseconds(delay), milliseconds(delay)),
  /** @type {(callback: unknown, ...args: unknown[]) => number} */
  setImmediate: (callback, ...args) => schedule(callback, args, 0),
  clearTimeout: clear,
  clearInterval: clear,
  clearImmediate: clear,

  /** @param {() => void} callback */
  queueMicrotask(callback) {
    if (typeof callback !== "function") throw new TypeError("The callback must be a function");
    Promise.resolve().then(() => {
      try {
        callback();
      } catch (error) {
        natives.fail("exception", error);
      }
    });
  },

  /** Gives the milliseconds until a timer is due. */
  untilNext: () => (queue.length > 0 ? Math.max(queue[queue.length - 1].due - natives.now(), 0) : Infinity),

  runNext() {
    const timer = queue.pop();
    if (!timer) return;
    if (timer.every) enqueue(timer, timer.every);
    else active.delete(timer.id);
    timer.run();
  },
};
