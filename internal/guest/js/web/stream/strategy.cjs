// The two queuing strategies.
"use strict";

const { coded, expose, isObject, wrongType } = require("../contract.cjs");

/** @param {unknown} init */
function markOf(init) {
  if (!isObject(init)) throw wrongType("init", "an object");
  const { highWaterMark } = init;
  if (highWaterMark === undefined) throw coded(TypeError, "ERR_MISSING_OPTION", "init.highWaterMark is required");
  return +highWaterMark;
}

const byLength = { size: (/** @type {ArrayBufferView} */ chunk) => chunk.byteLength };
const byCount = { size: () => 1 };

class ByteLengthQueuingStrategy {
  #mark;

  /** @param {{ highWaterMark: number }} init */
  constructor(init) {
    this.#mark = markOf(init);
  }

  get highWaterMark() {
    return this.#mark;
  }

  get size() {
    return byLength.size;
  }
}

class CountQueuingStrategy {
  #mark;

  /** @param {{ highWaterMark: number }} init */
  constructor(init) {
    this.#mark = markOf(init);
  }

  get highWaterMark() {
    return this.#mark;
  }

  get size() {
    return byCount.size;
  }
}

expose(ByteLengthQueuingStrategy, CountQueuingStrategy);

module.exports = { ByteLengthQueuingStrategy, CountQueuingStrategy };
