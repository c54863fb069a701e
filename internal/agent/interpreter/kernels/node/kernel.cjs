// Runs the cells that the agent sends.
"use strict";

const fs = require("node:fs");
const { setImmediate } = require("node:timers");
const { types } = require("node:util");
const { Worker } = require("node:worker_threads");
const { Channel } = require("./channel.cjs");
const { evaluate } = require("./evaluate.cjs");
const results = require("./results.cjs");
const { IMPORT, rewrite } = require("./rewrite.cjs");

/** @typedef {{count: number, code: string, env?: Record<string, string>, sourceMap?: string}} Cell */

const INTERRUPTED = {
  type: "error",
  name: "Interrupted",
  value: "the cell was interrupted; if it was awaiting something it may still go on, until the context is restarted",
  traceback: "",
};

class Kernel {
  /** Holds the count of the last cell that has ended, for the reader. */
  ended = new Int32Array(new SharedArrayBuffer(4));
  #channel;
  /** @type {[string, string | undefined][]} */
  #variablesBefore = [];

  /** @param {InstanceType<typeof Channel>} channel */
  constructor(channel) {
    this.#channel = channel;
  }

  /** @param {Cell} cell */
  run({ count, code, env = {}, sourceMap }) {
    this.#variablesBefore = Object.keys(env).map((name) => [name, process.env[name]]);
    Object.assign(process.env, env);
    if (sourceMap) results.keepSourceMap(count, sourceMap);
    this.#channel.begin(count);

    // Waiting for an immediate lets the cell's ticks and microtasks print first.
    const fail = (/** @type {unknown} */ thrown) => setImmediate(() => this.end(count, () => results.error(thrown)));
    const show = (/** @type {unknown} */ value) =>
      setImmediate(() => this.end(count, () => (value === undefined ? undefined : results.result(value))));
    evaluate(rewrite(code), `cell-${count}`, ({ value, threw }) => {
      if (threw) fail(value);
      else if (types.isPromise(value)) value.then(show, fail);
      else show(value);
    });
  }

  /**
   * Ends a cell, unless an interrupt has.
   * @param {number} count
   * @param {() => object | undefined} describe gives its last message, and may run its code
   */
  end(count, describe) {
    if (Atomics.load(this.ended, 0) >= count) return;
    let message;
    try {
      message = describe();
    } catch (thrown) {
      message = results.error(thrown);
    }
    if (message) this.#channel.send(message);
    for (const [name, value] of this.#variablesBefore) {
      if (value === undefined) delete process.env[name];
      else process.env[name] = value;
    }
    this.#channel.end(count);
    Atomics.store(this.ended, 0, count);
  }
}

/** Moves the agent's pipe away from standard input, where a cell or its child would wait on it. */
function takeInput() {
  let fd;
  try {
    fd = fs.openSync("/proc/self/fd/0", fs.constants.O_RDONLY | fs.constants.O_NONBLOCK);
  } catch {
    // Without /proc it has to stay, and can only be kept from the cells themselves.
    Object.defineProperty(process, "stdin", { value: require("node:stream").Readable.from([]) });
    return 0;
  }
  fs.closeSync(0);
  fs.openSync("/dev/null", "r");
  return fd;
}

/** @param {{token: string, reader: string, unread: Uint8Array, importer: Function}} boot */
function main({ token, reader, unread, importer }) {
  const channel = new Channel(token);
  const kernel = new Kernel(channel);
  channel.capture();
  Object.defineProperty(globalThis, IMPORT, { value: importer });
  process.execArgv = []; // or a cell's forks would be kernels

  process.on("SIGINT", () => {}); // it is for the cell's children; the reader hears of an interrupt by itself
  const report = (/** @type {unknown} */ thrown) => console.error(results.error(thrown).traceback);
  process.on("uncaughtException", report).on("unhandledRejection", report);

  const workerData = { fd: takeInput(), unread, ended: kernel.ended };
  new Worker(reader, { eval: true, execArgv: [], workerData })
    .on("message", (/** @type {{cell?: Cell, interrupt: number}} */ { cell, interrupt }) => {
      if (cell) kernel.run(cell);
      else kernel.end(interrupt, () => INTERRUPTED);
    })
    .on("error", report)
    .on("exit", (code) => process.exit(code));
}

module.exports = { main };
