// The iteration that Headers, FormData and URLSearchParams share.
"use strict";

const { wrongType } = require("./contract.cjs");

/**
 * Gives a class entries, keys, values and forEach. They see changes that are made meanwhile.
 * @template T
 * @param {{ name: string, prototype: T }} Class
 * @param {(instance: T) => [string, unknown][]} pairsOf
 */
function iterateAsPairs({ name, prototype }, pairsOf) {
  class PairIterator extends Iterator {
    #index = 0;
    #instance;
    #pick;

    /**
     * @param {T} instance
     * @param {(pair: [string, unknown]) => unknown} pick
     */
    constructor(instance, pick) {
      super();
      this.#instance = instance;
      this.#pick = pick;
    }

    /** @returns {IteratorResult<unknown, undefined>} */
    next() {
      const pair = pairsOf(this.#instance)[this.#index];
      if (!pair) return { value: undefined, done: true };
      this.#index++;
      return { value: this.#pick(pair), done: false };
    }
  }
  Object.defineProperty(PairIterator.prototype, Symbol.toStringTag, { value: `${name} Iterator`, configurable: true });

  /** @type {ThisType<T> & Record<string, Function>} */
  const methods = {
    entries() {
      return new PairIterator(this, (pair) => [pair[0], pair[1]]);
    },
    keys() {
      return new PairIterator(this, (pair) => pair[0]);
    },
    values() {
      return new PairIterator(this, (pair) => pair[1]);
    },
    forEach(/** @type {unknown} */ callback, receiver = undefined) {
      if (typeof callback !== "function") throw wrongType("callback", "a function");
      for (let i = 0, pair; (pair = pairsOf(this)[i]); i++) callback.call(receiver, pair[1], pair[0], this);
    },
  };
  Object.assign(/** @type {object} */ (prototype), methods);
  Object.defineProperty(prototype, Symbol.iterator, { value: methods.entries, writable: true, configurable: true });
}

module.exports = { iterateAsPairs };
