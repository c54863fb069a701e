// A queue. An array's own shift moves all that is left, so emptying a long one would take quadratic time.
"use strict";

class Queue {
  /** @type {any[]} */
  #items = [];
  #head = 0;
  length = 0;

  /** @param {unknown} item */
  push(item) {
    this.#items.push(item);
    this.length++;
  }

  /** @param {unknown} item */
  unshift(item) {
    if (this.#head > 0) this.#items[--this.#head] = item;
    else this.#items.unshift(item);
    this.length++;
  }

  first() {
    return this.#items[this.#head];
  }

  /** The queue must not be empty. */
  shift() {
    const item = this.#items[this.#head];
    this.#items[this.#head++] = undefined;
    if (--this.length < this.#head - 64) {
      this.#items = this.toArray();
      this.#head = 0;
    }
    return item;
  }

  toArray() {
    return this.#items.slice(this.#head);
  }

  takeAll() {
    const all = this.toArray();
    this.#items = [];
    this.#head = this.length = 0;
    return all;
  }
}

module.exports = { Queue };
