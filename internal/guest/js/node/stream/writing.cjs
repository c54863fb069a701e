// A stream's writing side: it gives _write one chunk at a time, keeps the rest, and finishes when all are answered.
//
// Packages depend on the tick in which each event comes. parity/testdata/stream holds the order to Node's.
"use strict";

const { nextTick } = require("../../web/timers.cjs");
const { Buffer } = require("../buffer.cjs");
const { Queue } = require("../events/queue.cjs");
const { Side, asBuffer } = require("./life.cjs");
const problems = require("./problems.cjs");

/** @typedef {(error?: unknown) => void} Callback */
/** @typedef {{ chunk: any, encoding: string, callback: Callback }} Write */

const ignore = () => {};

class Writing extends Side {
  /** Of the type Write. */
  #waiting = new Queue();
  /** @type {Callback | undefined} For the write that is under way. */
  #answer;
  #answerSize = 0;
  /** @type {{ callback: Callback, times: number } | undefined} The latest writes that were done at once. They share a tick. */
  #due;
  /** @type {Callback[]} Those given to end. */
  #atFinish = [];
  #feeding = false;
  corked = 0;
  writing = false;
  /** How many callbacks must be called before the stream can finish. */
  pendingcb = 0;
  needDrain = false;
  /** The steps from end to the finish event, in order; ended comes second. */
  ending = false;
  finalCalled = false;
  prefinished = false;
  finished = false;
  /** @type {boolean | undefined} False turns the side off. */
  writable;

  /**
   * @param {Emitter} stream
   * @param {any} options
   * @param {"writable"} [prefix]
   */
  constructor(stream, options, prefix) {
    super(stream, options, prefix);
    this.decodeStrings = options?.decodeStrings !== false;
  }

  getBuffer() {
    return this.#waiting.toArray();
  }

  get buffered() {
    return this.getBuffer();
  }

  get bufferedRequestCount() {
    return this.#waiting.length;
  }

  /** The stream's writable property. */
  get open() {
    return this.writable !== false && !this.life.destroyed && !this.life.errored && !this.ending && !this.ended;
  }

  set open(value) {
    this.writable = Boolean(value);
  }

  get aborted() {
    return this.writable !== false && Boolean(this.life.destroyed || this.life.errored) && !this.finished;
  }

  get owesDrain() {
    return this.needDrain && !this.ending && !this.life.destroyed;
  }

  /** _construct is done. */
  start() {
    if (!this.writing) this.#feed();
    this.#advance((step) => step());
  }

  /** @param {any} encoding */
  setDefaultEncoding(encoding) {
    if (!Buffer.isEncoding(encoding)) throw problems.unknownEncoding(encoding);
    this.defaultEncoding = encoding.toLowerCase();
  }

  /**
   * Says whether there is room for more, or gives the error for which the chunk was refused.
   * @type {(chunk: any, encoding: any, callback: any) => boolean | Error}
   */
  write(chunk, encoding, callback) {
    if (typeof encoding === "function") [encoding, callback] = [null, encoding];
    if (typeof callback !== "function") callback = ignore;
    if (chunk === null) throw problems.nullValue();
    if (!this.objectMode) {
      if (!encoding) encoding = this.defaultEncoding;
      else if (encoding !== "buffer" && !Buffer.isEncoding(encoding)) throw problems.unknownEncoding(encoding);
      if (typeof chunk !== "string" || this.decodeStrings) {
        const bytes = typeof chunk === "string" ? Buffer.from(chunk, encoding) : asBuffer(chunk);
        if (!bytes) throw problems.invalidType("chunk", "string, Buffer, TypedArray or DataView", chunk);
        chunk = bytes;
        encoding = "buffer";
      }
    }

    const { life } = this;
    if (this.ending || life.destroyed) {
      const error = this.ending ? problems.writeAfterEnd() : problems.destroyed("write");
      nextTick(callback, error);
      life.failSoon(error);
      return error;
    }
    const size = this.objectMode ? 1 : chunk.length;
    this.pendingcb++;
    this.length += size;
    if (this.writing || this.corked || life.errored || !life.constructed) {
      this.#waiting.push({ chunk, encoding, callback });
    } else {
      this.#expect(size, callback);
      this.stream._write(chunk, encoding, this.onwrite);
      this.sync = false;
    }
    const hasRoom = this.length < this.highWaterMark || this.length === 0;
    if (!hasRoom) this.needDrain = true;
    return hasRoom && !life.errored && !life.destroyed;
  }

  /** @type {(size: number, callback: Callback) => void} */
  #expect(size, callback) {
    this.#answer = callback;
    this.#answerSize = size;
    this.writing = this.sync = true;
  }

  /** @type {Callback} What _write and _writev call. */
  onwrite = (error) => {
    const callback = this.#answer;
    if (!callback) return this.life.fail(problems.multipleCallback());
    const atOnce = this.sync;
    this.#answer = undefined;
    this.writing = false;
    this.length -= this.#answerSize;
    if (error) {
      this.life.errored ||= error;
      return atOnce ? nextTick(() => this.#failed(callback, error)) : this.#failed(callback, error);
    }
    if (this.#waiting.length > 0) this.#feed();
    if (atOnce) this.#writtenSoon(callback);
    else this.#written(callback, 1);
  };

  /** @param {Callback} callback */
  #writtenSoon(callback) {
    if (this.#due?.callback === callback) return void this.#due.times++;
    const matters = this.objectMode || this.life.destroyed || (this.needDrain && this.length === 0);
    if (callback === ignore && (this.#due || !matters)) {
      this.pendingcb--; // nobody would notice the tick
      return this.#advance(nextTick);
    }
    const due = (this.#due = { callback, times: 1 });
    nextTick(() => {
      this.#due = undefined;
      this.#written(callback, due.times);
    });
  }

  /** @type {(callback: Callback, times: number) => void} */
  #written(callback, times) {
    if (this.length === 0 && this.owesDrain) {
      this.needDrain = false;
      this.stream.emit("drain");
    }
    while (times-- > 0) {
      this.pendingcb--;
      callback(null);
    }
    if (this.life.destroyed) this.#refuseRest();
    this.#advance(nextTick);
  }

  /** @type {(callback: Callback, error: unknown) => void} */
  #failed(callback, error) {
    this.pendingcb--;
    callback(error);
    this.#refuseRest();
    this.life.fail(error);
  }

  #refuseRest() {
    if (this.writing) return;
    for (const { chunk, callback } of this.#waiting.takeAll()) {
      this.length -= this.objectMode ? 1 : chunk.length;
      callback(this.life.errored ?? problems.destroyed("write"));
    }
    for (const callback of this.#atFinish.splice(0)) callback(this.life.errored ?? problems.destroyed("end"));
  }

  /** The stream is about to be destroyed. */
  abandon() {
    if (!this.life.destroyed && this.#waiting.length + this.#atFinish.length > 0) nextTick(() => this.#refuseRest());
  }

  /** Passes on what waits, for as long as it is written at once. */
  #feed() {
    const { life, stream } = this;
    const waiting = this.#waiting;
    if (this.corked || this.#feeding || life.destroyed || !life.constructed || waiting.length === 0) return;
    this.#feeding = true;
    if (waiting.length > 1 && stream._writev) {
      /** @type {Write[]} */
      const batch = waiting.takeAll();
      const callbacks = batch.map((write) => write.callback).filter((callback) => callback !== ignore);
      this.pendingcb -= batch.length - 1;
      this.#expect(this.length, callbacks.length === 0 ? ignore : (error) => callbacks.forEach((callback) => callback(error)));
      stream._writev(Object.assign(batch, { allBuffers: batch.every((write) => write.encoding === "buffer") }), this.onwrite);
      this.sync = false;
    } else {
      do {
        const { chunk, encoding, callback } = waiting.shift();
        this.#expect(this.objectMode ? 1 : chunk.length, callback);
        if (life.destroyed) this.onwrite(problems.destroyed("write"));
        else stream._write(chunk, encoding, this.onwrite);
        this.sync = false;
      } while (waiting.length > 0 && !this.writing);
    }
    this.#feeding = false;
  }

  uncork() {
    if (this.corked === 0) return;
    this.corked--;
    if (!this.writing) this.#feed();
  }

  /** @type {(chunk: any, encoding: any, callback: any) => void} */
  end(chunk, encoding, callback) {
    if (typeof chunk === "function") [chunk, callback] = [undefined, chunk];
    else if (typeof encoding === "function") [encoding, callback] = [null, encoding];
    const { life } = this;
    const written = chunk === undefined || chunk === null || this.write(chunk, encoding, undefined);
    let error = typeof written === "boolean" ? undefined : written;
    if (this.corked) {
      this.corked = 1;
      this.stream.uncork();
    }
    if (!error && !this.ending && !life.errored) {
      this.ending = true;
      this.#advance(nextTick);
      this.ended = true;
    } else if (typeof callback === "function") {
      if (this.finished) error ??= problems.alreadyFinished("end");
      if (life.destroyed) error ??= problems.destroyed("end");
    }
    if (typeof callback !== "function") return;
    if (error || life.errored || this.finished) nextTick(callback, error ?? life.errored);
    else this.#atFinish.push(callback);
  }

  /** Whether end was called, all is written, and nothing has gone wrong. */
  #isSpent() {
    const { life } = this;
    const healthy = life.constructed && !life.destroyed && !life.errored && !life.errorEmitted && !life.closeEmitted;
    return this.ending && !this.finished && healthy && !this.writing && this.length === 0 && this.#waiting.length === 0;
  }

  /**
   * Takes the next step towards the finish event, if it is time.
   * @param {(step: () => void) => void} schedule
   */
  #advance(schedule) {
    if (!this.ending || !this.#isSpent()) return;
    if (!this.prefinished && !this.finalCalled) {
      if (typeof this.stream._final === "function") this.#callFinal();
      else this.#prefinish();
    }
    if (this.pendingcb > 0) return;
    this.pendingcb++;
    schedule(() => (this.#isSpent() ? this.#finish() : void this.pendingcb--));
  }

  #callFinal() {
    let called = false;
    /** @type {Callback} */
    const done = (error) => {
      if (called) return this.life.fail(error ?? problems.multipleCallback());
      called = true;
      this.pendingcb--;
      if (error) {
        for (const callback of this.#atFinish.splice(0)) callback(error);
        this.life[this.sync ? "failSoon" : "fail"](error);
      } else if (this.#isSpent()) {
        this.#prefinish();
        this.pendingcb++;
        nextTick(() => this.#finish());
      }
    };
    this.finalCalled = this.sync = true;
    this.pendingcb++;
    try {
      this.stream._final(done);
    } catch (error) {
      done(error);
    }
    this.sync = false;
  }

  #prefinish() {
    this.prefinished = true;
    this.stream.emit("prefinish");
  }

  #finish() {
    this.pendingcb--;
    this.finished = true;
    for (const callback of this.#atFinish.splice(0)) callback(null);
    this.stream.emit("finish");
    this.life.sideEnded();
  }
}

module.exports = { Writing };
