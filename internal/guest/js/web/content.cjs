// The bytes of a request or a response. They become a ReadableStream only when something needs one, so that a plain fetch loads none.
"use strict";

const { concat, feedOf } = require("./octets.cjs");

/**
 * @typedef {import("./octets.cjs").Feed} Feed
 * @typedef {InstanceType<typeof import("./stream/readable.cjs").ReadableStream>} Stream
 */

const NOTHING = new Uint8Array(0);

/** @param {Stream} stream */
const sourceOf = (stream) => require("./stream/readable.cjs").sourceOf(stream);

class Content {
  #feed;
  #stream;
  /** Whether the feed was taken without a stream. */
  #taken = false;

  /** @param {{ bytes?: Uint8Array, feed?: Feed, stream?: Stream }} origin One of the three. */
  constructor({ bytes, feed, stream }) {
    /** All of it, if it didn't come in pieces, and so can be sent again. */
    this.bytes = bytes;
    this.#feed = feed ?? feedOf(bytes ?? NOTHING);
    this.#stream = stream;
  }

  /** @returns {Stream} */
  get stream() {
    if (this.#stream) return this.#stream;
    /** @type {Stream} */
    const stream = require("./stream/feed.cjs").streamFrom(this.#taken ? feedOf(NOTHING) : this.#feed);
    if (this.#taken) stream.getReader().cancel();
    return (this.#stream = stream);
  }

  get isUsed() {
    return this.#stream ? sourceOf(this.#stream).disturbed : this.#taken;
  }

  checkUnused() {
    if (this.isUsed || this.#stream?.locked) throw new TypeError("Body is unusable: Body has already been read");
    return this;
  }

  /**
   * Takes the sole right to read it. A script's own stream may give anything, and may keep what it gives.
   * @returns {{ next(): Promise<unknown>, cancel?(reason: unknown): unknown }}
   */
  open() {
    this.checkUnused();
    this.#taken = true;
    if (!this.#stream) return this.#feed;
    const source = sourceOf(this.#stream);
    const lease = new (require("./stream/source.cjs").Lease)(source);
    source.disturbed = true;
    return {
      next: () => lease.read().then(({ value, done }) => (done ? undefined : (value ?? null))),
      cancel: (reason) => lease.cancel(reason),
    };
  }

  async readAll() {
    const feed = this.open();
    const chunks = [];
    for (let chunk; (chunk = await feed.next()) !== undefined; ) {
      if (!(chunk instanceof Uint8Array)) throw new TypeError("Received non-Uint8Array chunk");
      chunks.push(chunk);
    }
    return concat(chunks);
  }

  /** Gives it to another message, which leaves this one used. */
  move() {
    this.checkUnused();
    if (this.#stream && !this.bytes) {
      const { TransformStream } = require("./stream/transform.cjs");
      return new Content({ stream: this.#stream.pipeThrough(new TransformStream()) });
    }
    return new Content({ bytes: this.bytes, feed: /** @type {Feed} */ (this.open()) });
  }

  copy() {
    this.checkUnused();
    if (this.bytes) return new Content({ bytes: this.bytes });
    const [kept, stream] = this.stream.tee();
    this.#stream = kept;
    return new Content({ stream });
  }
}

module.exports = { Content };
