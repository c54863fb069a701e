// A stream's reading side: its buffer, when to ask _read for more, and the events that a consumer gets.
//
// Packages depend on the tick in which each event comes. parity/testdata/stream holds the order to Node's.
"use strict";

const { nextTick } = require("../../web/timers.cjs");
const { Buffer } = require("../buffer.cjs");
const { Queue } = require("../events/queue.cjs");
const { Side, asBuffer } = require("./life.cjs");
const problems = require("./problems.cjs");

const maxMark = 2 ** 30;

class Reading extends Side {
  #chunks = new Queue();
  /** Whether the last of pause and resume to be called was pause. */
  #paused = false;
  /** @type {boolean | null} Null until there is a consumer. */
  flowing = null;
  endEmitted = false;
  dataEmitted = false;
  /** Whether _read was called and has not pushed yet. */
  reading = false;
  /** Whether a consumer found too little, and is owed a readable event. */
  needReadable = false;
  /** These three say that a tick is to come. */
  emittedReadable = false;
  readingMore = false;
  resumeScheduled = false;
  readableListening = false;
  /** @type {Emitter[]} */
  pipes = [];
  /** @type {Set<Emitter> | null} Those of pipes that are full. */
  awaitDrainWriters = null;
  /** @type {import("node:string_decoder").StringDecoder | null} */
  decoder = null;
  /** @type {string | null} */
  encoding = null;
  /** @type {boolean | undefined} False turns the side off. */
  readable;

  /**
   * @param {Emitter} stream
   * @param {any} options
   * @param {"readable"} [prefix]
   */
  constructor(stream, options, prefix) {
    super(stream, options, prefix);
    if (options?.encoding) this.setEncoding(options.encoding);
  }

  get buffer() {
    return this.#chunks.toArray();
  }

  get pipesCount() {
    return this.pipes.length;
  }

  get paused() {
    return this.#paused || this.flowing === false;
  }

  /** The stream's readable property. */
  get open() {
    return this.readable !== false && !this.life.destroyed && !this.life.errorEmitted && !this.endEmitted;
  }

  set open(value) {
    this.readable = Boolean(value);
  }

  get aborted() {
    return this.readable !== false && Boolean(this.life.destroyed || this.life.errored) && !this.endEmitted;
  }

  /** _construct is done. */
  start() {
    if (this.needReadable) this.#fillSoon();
  }

  /** @param {string} encoding */
  setEncoding(encoding) {
    /** @type {any} */
    const decoder = new (require("../string_decoder.cjs").StringDecoder)(encoding);
    this.decoder = decoder;
    this.encoding = decoder.encoding;
    const text = this.#chunks.takeAll().reduce((all, chunk) => all + decoder.write(chunk), "");
    if (text) this.#chunks.push(text);
    this.length = text.length;
  }

  /** @type {(chunk: any, encoding?: any) => boolean} */
  push(chunk, encoding) {
    if (chunk === null) return this.#endInput();
    if (!this.objectMode) {
      if (typeof chunk !== "string") chunk = this.#bytes(chunk);
      else if ((encoding ||= this.defaultEncoding) !== this.encoding) chunk = Buffer.from(chunk, encoding);
      if (chunk === null) return false;
    }
    if (this.objectMode || chunk.length > 0) {
      if (this.ended) this.life.fail(problems.pushAfterEnd());
      if (this.ended || this.life.destroyed || this.life.errored) return false;
      this.reading = false;
      if (this.decoder && !(encoding && typeof chunk === "string")) chunk = this.decoder.write(chunk);
      if (this.objectMode || chunk.length > 0) this.#accept(chunk, "push");
    } else {
      this.reading = false;
    }
    this.#fillSoon();
    return this.#hasRoom();
  }

  /** @type {(chunk: any, encoding?: any) => boolean} */
  unshift(chunk, encoding) {
    if (chunk === null) return this.#endInput();
    if (!this.objectMode) {
      if (typeof chunk !== "string") {
        chunk = this.#bytes(chunk);
      } else if ((encoding ||= this.defaultEncoding) !== this.encoding) {
        chunk = Buffer.from(chunk, encoding);
        if (this.encoding) chunk = chunk.toString(this.encoding);
      }
      if (chunk === null) return false;
      if (chunk.length === 0) return this.#hasRoom();
    }
    if (this.endEmitted) this.life.fail(problems.unshiftAfterEnd());
    if (this.endEmitted || this.life.destroyed || this.life.errored) return false;
    this.#accept(chunk, "unshift");
    this.#fillSoon();
    return this.#hasRoom();
  }

  /**
   * Gives null, and fails the stream, unless a chunk is bytes or nothing.
   * @param {unknown} chunk
   */
  #bytes(chunk) {
    const bytes = chunk === undefined ? "" : (asBuffer(chunk) ?? null);
    if (bytes === null) this.life.fail(problems.invalidType("chunk", "string, Buffer, TypedArray or DataView", chunk));
    return bytes;
  }

  #hasRoom() {
    return !this.ended && (this.length < this.highWaterMark || this.length === 0);
  }

  /** @type {(chunk: any, place: "push" | "unshift") => void} */
  #accept(chunk, place) {
    if (this.flowing && this.length === 0 && !this.sync && this.stream._events.data) return this.#deliver(chunk);
    this.length += this.objectMode ? 1 : chunk.length;
    this.#chunks[place](chunk);
    if (this.needReadable) this.#announceSoon();
  }

  /** @param {unknown} chunk */
  #deliver(chunk) {
    this.awaitDrainWriters = null;
    this.dataEmitted = true;
    this.stream.emit("data", chunk);
  }

  #endInput() {
    this.reading = false;
    if (this.ended) return false;
    const rest = this.decoder?.end();
    if (rest) {
      this.#chunks.push(rest);
      this.length += this.objectMode ? 1 : rest.length;
    }
    this.ended = true;
    if (this.sync) {
      this.#announceSoon();
    } else {
      this.needReadable = false;
      this.emittedReadable = true;
      this.#announce();
    }
    return false;
  }

  /** @param {any} size */
  read(size) {
    const wanted = size === undefined ? NaN : Number.isInteger(size) ? size : parseInt(size, 10);
    if (wanted > this.highWaterMark) {
      if (wanted > maxMark) throw problems.outOfRange("size", "<= 1GiB", wanted);
      this.highWaterMark = 2 ** (32 - Math.clz32(wanted - 1));
    }
    if (wanted !== 0) {
      this.emittedReadable = false;
    } else if (this.needReadable && !this.#hasRoom()) {
      if (this.ended && this.length === 0) this.#endSoon();
      else this.#announceSoon();
      return null;
    }

    let amount = this.#available(wanted);
    if (amount === 0 && this.ended) {
      if (this.length === 0) this.#endSoon();
      return null;
    }
    const runsLow = this.needReadable || this.length === 0 || this.length - amount < this.highWaterMark;
    if (runsLow && this.#askSource()) amount = this.#available(wanted);

    const chunk = amount > 0 && this.length > 0 ? this.#take(amount) : null;
    if (chunk === null) this.needReadable ||= this.length <= this.highWaterMark;
    if (this.length === 0) {
      if (!this.ended) this.needReadable = true;
      else if (wanted !== amount) this.#endSoon();
    }
    if (chunk !== null && !this.life.errorEmitted && !this.life.closeEmitted) this.#deliver(chunk);
    return chunk;
  }

  /** Calls _read if it may, and says whether that pushed at once. */
  #askSource() {
    const { life } = this;
    if (this.ended || this.reading || life.destroyed || life.errored || !life.constructed) return false;
    this.reading = this.sync = true;
    if (this.length === 0) this.needReadable = true;
    try {
      this.stream._read(this.highWaterMark);
    } catch (error) {
      life.fail(error);
    }
    this.sync = false;
    return !this.reading;
  }

  /**
   * Says how much a read would take.
   * @param {number} wanted NaN for whatever there is.
   */
  #available(wanted) {
    if (wanted <= 0 || (this.length === 0 && this.ended)) return 0;
    if (this.objectMode) return 1;
    if (Number.isNaN(wanted)) return this.flowing && this.length > 0 ? this.#chunks.first().length : this.length;
    if (wanted <= this.length) return wanted;
    return this.ended ? this.length : 0;
  }

  /** @param {number} amount */
  #take(amount) {
    const chunks = this.#chunks;
    this.length -= amount;
    if (this.objectMode) return chunks.shift();
    const parts = [];
    for (let left = amount; left > 0; ) {
      const chunk = chunks.shift();
      if (chunk.length > left) chunks.unshift(chunk.slice(left));
      parts.push(chunk.length > left ? chunk.slice(0, left) : chunk);
      left -= chunk.length;
    }
    if (this.decoder) return parts.join("");
    return parts.length === 1 ? parts[0] : Buffer.concat(parts, amount);
  }

  #announceSoon() {
    this.needReadable = false;
    if (this.emittedReadable) return;
    this.emittedReadable = true;
    nextTick(() => this.#announce());
  }

  #announce() {
    if (!this.life.destroyed && !this.life.errored && (this.length > 0 || this.ended)) {
      this.stream.emit("readable");
      this.emittedReadable = false;
    }
    this.needReadable ||= !this.flowing && !this.ended && this.length <= this.highWaterMark;
    this.#flow();
  }

  #flow() {
    while (this.flowing && this.stream.read() !== null);
  }

  /** Reads ahead, up to the high-water mark. */
  #fillSoon() {
    if (this.readingMore || this.reading || !this.life.constructed) return;
    this.readingMore = true;
    nextTick(() => {
      for (let before = -1; before !== this.length && !this.ended && !this.reading; this.stream.read(0)) {
        if (this.length >= this.highWaterMark && !(this.flowing && this.length === 0)) break;
        before = this.length;
      }
      this.readingMore = false;
    });
  }

  #endSoon() {
    if (this.endEmitted) return;
    nextTick(() => {
      const { life, stream } = this;
      if (life.errored || life.closeEmitted || this.endEmitted || this.length > 0) return; // there may have been an unshift
      this.endEmitted = true;
      stream.emit("end");
      if (stream.allowHalfOpen === false && stream.writable) nextTick(() => stream.writable && stream.end());
      else life.sideEnded();
    });
  }

  pause() {
    if (this.flowing !== false) {
      this.flowing = false;
      this.stream.emit("pause");
    }
    this.#paused = true;
  }

  resume() {
    this.#paused = false;
    if (this.flowing) return;
    this.flowing = !this.readableListening;
    if (this.resumeScheduled) return;
    this.resumeScheduled = true;
    nextTick(() => {
      if (!this.reading) this.stream.read(0);
      this.resumeScheduled = false;
      this.stream.emit("resume");
      this.#flow();
      if (this.flowing && !this.reading) this.stream.read(0);
    });
  }

  /** A data listener starts the flow, unless the stream was paused. */
  dataListenerAdded() {
    this.readableListening = this.stream.listenerCount("readable") > 0;
    if (this.flowing !== false) this.stream.resume();
  }

  /** A readable listener stops the flow, since it means to call read. */
  readableListenerAdded() {
    if (this.endEmitted || this.readableListening) return;
    this.readableListening = this.needReadable = true;
    this.flowing = this.emittedReadable = false;
    if (this.length > 0) this.#announceSoon();
    else if (!this.reading) nextTick(() => this.stream.read(0));
  }

  readableListenerRemoved() {
    nextTick(() => {
      this.readableListening = this.stream.listenerCount("readable") > 0;
      if (this.resumeScheduled && !this.#paused) this.flowing = true;
      else if (this.stream.listenerCount("data") > 0) this.stream.resume();
      else if (!this.readableListening) this.flowing = null;
    });
  }
}

module.exports = { Reading };
