// A thread that reads the agent's lines, so that an interrupt is seen however busy the main thread is.
"use strict";

const { Session } = require("node:inspector");
const { Socket } = require("node:net");
const { StringDecoder } = require("node:string_decoder");
const { parentPort, workerData } = require("node:worker_threads");

/** How long the main thread has to take an interrupt by itself, in milliseconds. */
const PATIENCE = 100;

/** @type {{fd: number, unread: Uint8Array, ended: Int32Array}} */
const { fd, unread, ended } = workerData;
const main = /** @type {import("node:worker_threads").MessagePort} */ (parentPort);
let count = 0;

/**
 * Asks the main thread to end a cell, and stops whatever JavaScript keeps it from hearing that.
 * @param {number} cell
 */
function interrupt(cell) {
  main.postMessage({ interrupt: cell });
  setTimeout(() => {
    if (Atomics.load(ended, 0) >= cell) return;
    const session = new Session(); // only for now: Node would wait for it before exiting
    session.connectToMainThread();
    session.post("Runtime.terminateExecution", () => {
      setImmediate(() => session.disconnect());
      interrupt(cell);
    });
  }, PATIENCE);
}

const decoder = new StringDecoder();
let partial = "";

/** @param {Buffer} data */
function take(data) {
  const lines = decoder.write(data).split("\n");
  lines[0] = partial + lines[0];
  partial = lines.pop() ?? "";
  for (const line of lines) {
    if (line === "interrupt") {
      interrupt(count);
    } else {
      const cell = JSON.parse(line);
      count = cell.count;
      main.postMessage({ cell });
    }
  }
}

take(Buffer.from(unread));
new Socket({ fd, readable: true, writable: false }).on("data", take);
