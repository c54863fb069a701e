// What the kernel tells the agent, in the frames of frames.go. Every write is synchronous, which keeps the order.
"use strict";

const { Console } = require("node:console");
const { writeSync } = require("node:fs");
const { Writable } = require("node:stream");

const MAX_PAYLOAD = 4000;
const { stringify } = JSON;
const never = new Int32Array(new SharedArrayBuffer(4));

/**
 * @param {number} fd
 * @param {Buffer} data
 */
function writeAll(fd, data) {
  for (let at = 0; at < data.length; ) {
    try {
      at += writeSync(fd, data, at);
    } catch (error) {
      // A child that shares the pipe has made it non-blocking, as Node does.
      if (/** @type {NodeJS.ErrnoException} */ (error).code !== "EAGAIN") throw error;
      Atomics.wait(never, 0, 0, 1);
    }
  }
}

/** A stream that keeps no state during a write, so an interrupt in one cannot leave it stuck. */
class Output extends Writable {
  /**
   * @param {number} fd
   * @param {(data: Buffer) => void} send
   */
  constructor(fd, send) {
    super({ write: (data, _, done) => this.write(data, done) });
    this.fd = fd;
    this.send = send;
  }

  /**
   * @param {string | Uint8Array} data
   * @param {any} [encoding]
   * @param {any} [done]
   */
  write(data, encoding, done) {
    if (typeof encoding === "function") [encoding, done] = [undefined, encoding];
    this.send(typeof data === "string" ? Buffer.from(data, encoding) : Buffer.from(data));
    if (done) process.nextTick(done);
    return true;
  }
}

class Channel {
  #marker;

  /** @param {string} token */
  constructor(token) {
    this.#marker = `\xff${token}`;
  }

  /** Replaces the process's streams and its console. */
  capture() {
    const stdout = new Output(1, (data) => writeAll(1, data));
    const stderr = new Output(2, (data) => this.#frames("e", "e", data));
    for (const [name, value] of Object.entries({ stdout, stderr })) {
      Object.defineProperty(process, name, { value, configurable: true, enumerable: true });
    }
    Object.assign(console, new Console({ stdout, stderr, ignoreErrors: false }));
  }

  /**
   * @param {number} fd
   * @param {string} kind
   * @param {Buffer} payload
   */
  #frame(fd, kind, payload) {
    const header = this.#marker + kind + payload.length.toString(16).padStart(4, "0");
    writeAll(fd, Buffer.concat([Buffer.from(header, "latin1"), payload]));
  }

  /**
   * @param {string} first the kind of the first frame
   * @param {string} later
   * @param {Buffer} data
   */
  #frames(first, later, data) {
    for (let at = 0; at < data.length; at += MAX_PAYLOAD) {
      this.#frame(1, at ? later : first, data.subarray(at, at + MAX_PAYLOAD));
    }
  }

  /** @param {number} count */
  begin(count) {
    this.#frame(1, "b", Buffer.from(`${count}`));
  }

  /** @param {number} count */
  end(count) {
    for (const fd of [2, 1]) this.#frame(fd, "z", Buffer.from(`${count}`));
  }

  /** @param {object} message */
  send(message) {
    this.#frames("m", "c", Buffer.from(`${stringify(message)}\n`));
  }
}

module.exports = { Channel };
