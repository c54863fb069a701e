// What readable and writable streams are both made of.
"use strict";

const { coded, dictionary, wrongType, wrongValue } = require("../contract.cjs");

/** @typedef {{ highWaterMark: number, size?: (chunk: any) => unknown }} Strategy */

/** Given to a constructor, it says that the caller is one of these modules, and that a core follows. */
const INTERNAL = Symbol("internal");

/** @param {unknown} key */
function checkInternal(key) {
  if (key !== INTERNAL) throw coded(TypeError, "ERR_ILLEGAL_CONSTRUCTOR", "Illegal constructor");
}

/** @type {(message: string) => Error} */
const invalidState = (message) => coded(TypeError, "ERR_INVALID_STATE", `Invalid state: ${message}`);

const ignore = () => {};

/** @type {(work: () => unknown) => Promise<unknown>} Turns a throw into a rejection. */
function attempt(work) {
  try {
    return Promise.resolve(work());
  } catch (error) {
    return Promise.reject(error);
  }
}

/**
 * Reads a method of a script's source, sink or transformer, once, and binds it.
 * @type {(owner: Record<string, any>, name: string) => ((...args: any[]) => unknown) | undefined}
 */
function method(owner, name) {
  const found = owner[name];
  if (found !== undefined && typeof found !== "function") throw wrongType(name, "a function");
  return found && ((...args) => Reflect.apply(found, owner, args));
}

/** @type {(given: unknown, usualMark: number) => Strategy} */
function strategyOf(given, usualMark) {
  const { size, highWaterMark = usualMark } = dictionary(given, "strategy");
  if (size !== undefined && typeof size !== "function") throw wrongType("strategy.size", "a function");
  const mark = +highWaterMark;
  if (!(mark >= 0)) throw wrongValue("strategy.highWaterMark", "a number that is not negative", RangeError);
  return { highWaterMark: mark, size };
}

/** @type {(strategy: Strategy, chunk: unknown) => number} */
function measure({ size }, chunk) {
  const measured = size ? Number(size(chunk)) : 1;
  if (!(measured >= 0 && measured < Infinity)) throw wrongValue("size", "a finite number that is not negative", RangeError);
  return measured;
}

/**
 * A queue that sums the sizes of its items. It is a linked list, since an array's shift moves all that remains.
 * @template T
 */
class Queue {
  /** @typedef {{ item: T, size: number, next: Link | undefined }} Link */
  /** @type {Link | undefined} */
  #head;
  /** @type {Link | undefined} */
  #tail;
  size = 0;

  get isEmpty() {
    return this.#head === undefined;
  }

  get first() {
    return this.#head?.item;
  }

  /** @param {T} item */
  push(item, size = 0) {
    const link = { item, size, next: undefined };
    if (this.#tail) this.#tail.next = link;
    else this.#head = link;
    this.#tail = link;
    this.size += size;
  }

  /** The queue must not be empty. */
  shift() {
    const { item, size, next } = /** @type {Link} */ (this.#head);
    this.#head = next;
    if (!next) this.#tail = undefined;
    this.size = Math.max(this.size - size, 0); // fractions don't cancel exactly
    return item;
  }

  /** Empties the queue, and gives what was in it. */
  drain() {
    const items = [];
    while (this.#head) items.push(this.shift());
    this.size = 0;
    return items;
  }
}

/** A promise such as `closed` or `ready`: it tells of a state, so it may be replaced, and nobody has to handle its rejection. */
class Latch {
  /** @type {PromiseWithResolvers<void>} */
  #deferred = Promise.withResolvers();
  pending = true;

  get promise() {
    return this.#deferred.promise;
  }

  reset() {
    if (!this.pending) this.#deferred = Promise.withResolvers();
    this.pending = true;
  }

  resolve() {
    this.pending = false;
    this.#deferred.resolve();
  }

  /** @param {unknown} error */
  reject(error) {
    this.reset();
    this.pending = false;
    this.#deferred.promise.catch(ignore);
    this.#deferred.reject(error);
  }
}

module.exports = { INTERNAL, Latch, Queue, attempt, checkInternal, ignore, invalidState, measure, method, strategyOf };
