// Timers, immediates and ticks, in Node's order. The event loop calls what is exported as loop.
"use strict";

/** @type {Timeout[]} The next one to run is last. */
const queue = [];
/** @type {Map<number, Timeout>} Those that a script has turned into numbers. */
const numbered = new Map();
/** @type {Set<Immediate>} */
const immediates = new Set();
let lastId = 0;

// The event loop goes in rounds: the timers that were due when the round began, and then the immediates that are set by then.
let roundBegan = 0;
/** @type {number | undefined} The last immediate of this round, once its timers have run. */
let roundEnds;

/** How many keep the script going: those that run once, and those that repeat. */
const referenced = { once: 0, repeating: 0 };

/** @param {unknown} callback */
function checkCallback(callback) {
  if (typeof callback === "function") return callback;
  throw Object.assign(new TypeError("The callback must be a function"), { code: "ERR_INVALID_ARG_TYPE" });
}

/**
 * Finds the first timer in the queue that is due no later than a time.
 * @param {number} due
 */
function search(due) {
  let low = 0;
  for (let high = queue.length; low < high; ) {
    const middle = (low + high) >> 1;
    if (queue[middle]._due > due) low = middle + 1;
    else high = middle;
  }
  return low;
}

/** What timers and immediates share. Members that start with _ are this file's own. */
class Task {
  _id = ++lastId;
  _waiting = false;
  _referenced = true;

  /**
   * @param {unknown} callback
   * @param {unknown[]} args
   * @param {keyof referenced} kind
   */
  constructor(callback, args, kind) {
    this._callback = checkCallback(callback);
    this._args = args;
    this._kind = kind;
  }

  /** @param {boolean} waiting */
  _wait(waiting) {
    if (this._referenced && waiting !== this._waiting) referenced[this._kind] += waiting ? 1 : -1;
    this._waiting = waiting;
  }

  ref() {
    if (this._waiting && !this._referenced) referenced[this._kind]++;
    this._referenced = true;
    return this;
  }

  unref() {
    if (this._waiting && this._referenced) referenced[this._kind]--;
    this._referenced = false;
    return this;
  }
}

class Timeout extends Task {
  _due = 0;
  _cleared = false;

  /**
   * @param {unknown} callback
   * @param {unknown} delay
   * @param {unknown[]} args
   * @param {keyof referenced} kind
   */
  constructor(callback, delay, args, kind) {
    super(callback, args, kind);
    const milliseconds = Number(delay);
    this._delay = milliseconds >= 1 && milliseconds < 2 ** 31 ? Math.trunc(milliseconds) : 1;
    this._enqueue();
  }

  _enqueue() {
    this._due = natives.now() + this._delay;
    queue.splice(search(this._due), 0, this);
    this._wait(true);
  }

  _dequeue() {
    if (this._waiting) queue.splice(queue.indexOf(this, search(this._due)), 1);
    this._wait(false);
  }

  _run() {
    this._dequeue();
    if (this._kind === "repeating") this._enqueue();
    this._callback(...this._args);
    if (!this._waiting) numbered.delete(this._id);
  }

  hasRef() {
    return this._referenced;
  }

  refresh() {
    this._dequeue();
    if (!this._cleared) this._enqueue();
    return this;
  }

  close() {
    this._dequeue();
    this._cleared = true;
    numbered.delete(this._id);
    return this;
  }

  [Symbol.toPrimitive]() {
    if (this._waiting) numbered.set(this._id, this);
    return this._id;
  }

  /** A timer's id is what a script that stores or returns one means. */
  toJSON() {
    return this[Symbol.toPrimitive]();
  }
}

class Immediate extends Task {
  /**
   * @param {unknown} callback
   * @param {unknown[]} args
   */
  constructor(callback, args) {
    super(callback, args, "once");
    immediates.add(this);
    this._wait(true);
  }

  _dequeue() {
    immediates.delete(this);
    this._wait(false);
  }

  _run() {
    this._dequeue();
    this._callback(...this._args);
  }

  hasRef() {
    return this._waiting && this._referenced;
  }
}

/** @param {unknown} timer */
function clearTimeout(timer) {
  if (timer instanceof Timeout) timer.close();
  else if (typeof timer === "number" || typeof timer === "string") numbered.get(Number(timer))?.close();
}

/** @param {unknown} immediate */
function clearImmediate(immediate) {
  if (immediate instanceof Immediate) immediate._dequeue();
}

/** @typedef {(callback: unknown, delay?: unknown, ...args: unknown[]) => Timeout} SetTimer */

/** @type {SetTimer} */
const setTimeout = (callback, delay, ...args) => new Timeout(callback, delay, args, "once");
/** @type {SetTimer} */
const setInterval = (callback, delay, ...args) => new Timeout(callback, delay, args, "repeating");
/** @type {(callback: unknown, ...args: unknown[]) => Immediate} */
const setImmediate = (callback, ...args) => new Immediate(callback, args);

for (const start of [setTimeout, setImmediate]) {
  const get = () => Reflect.get(require("../node/timers/promises.cjs"), start.name);
  Object.defineProperty(start, Symbol.for("nodejs.util.promisify.custom"), { get });
}

const settled = Promise.resolve();

/** @param {() => void} callback */
function queueMicrotask(callback) {
  checkCallback(callback);
  settled.then(() => {
    try {
      callback();
    } catch (error) {
      natives.uncaught(error);
    }
  });
}

/**
 * Calls back after the task or the microtasks that are running, and before any others.
 * @type {(callback: unknown, ...args: unknown[]) => void}
 */
const nextTick = (callback, ...args) => void natives.ticks.push([checkCallback(callback), args]);

const loop = {
  referenced,

  /** @param {boolean} intervalsHold */
  holds: (intervalsHold) => referenced.once > 0 || (intervalsHold && referenced.repeating > 0),

  /** Gives the milliseconds until something is due. */
  untilNext() {
    if (immediates.size > 0) return 0;
    const wait = queue.length > 0 ? queue[queue.length - 1]._due - natives.now() : Infinity;
    if (wait <= 0) return 0;
    roundEnds = undefined; // an immediate that is set after a wait comes before any timer
    return wait;
  },

  /** Runs one timer or immediate. One must be due. */
  runNext() {
    const timer = queue[queue.length - 1];
    if (roundEnds === undefined && timer?._due <= roundBegan) return timer._run();
    roundEnds ??= lastId;
    const immediate = immediates.size > 0 ? immediates.values().next().value : undefined;
    if (immediate && immediate._id <= roundEnds) return immediate._run();
    roundBegan = natives.now();
    roundEnds = undefined;
    loop.runNext();
  },
};

module.exports = {
  clearImmediate,
  clearInterval: clearTimeout,
  clearTimeout,
  loop,
  nextTick,
  queueMicrotask,
  setImmediate,
  setInterval,
  setTimeout,
};
