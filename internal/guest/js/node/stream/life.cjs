// What a stream's reading and writing sides have in common: one life, from _construct to the close event.
"use strict";

const { nextTick } = require("../../web/timers.cjs");
const { Buffer } = require("../buffer.cjs");
const { getDefaultHighWaterMark } = require("./base.cjs");
const problems = require("./problems.cjs");

class Life {
  #stream;
  /** @type {((error: unknown) => void) | undefined} A destruction that waits for _construct. */
  #postponed;
  constructed = true;
  destroyed = false;
  /** Whether _destroy is done. */
  closed = false;
  closeEmitted = false;
  /** @type {unknown} The first error. */
  errored = null;
  errorEmitted = false;

  /**
   * @param {Emitter} stream
   * @param {any} options
   */
  constructor(stream, options) {
    this.#stream = stream;
    this.autoDestroy = options?.autoDestroy !== false;
    this.emitClose = options?.emitClose !== false;
  }

  /**
   * It is the last step of a constructor.
   * @param {any} options
   */
  begin(options) {
    const stream = this.#stream;
    if (options?.signal) require("./finished.cjs").addAbortSignal(options.signal, stream);
    if (typeof stream._construct !== "function" || !this.constructed) return;
    this.constructed = false;
    const done = (/** @type {unknown} */ error) => nextTick(() => this.#constructed(error));
    nextTick(() => {
      try {
        stream._construct(done);
      } catch (error) {
        done(error);
      }
    });
  }

  /** @param {unknown} error */
  #constructed(error) {
    if (this.constructed) return this.fail(error ?? problems.multipleCallback());
    this.constructed = true;
    if (this.destroyed) return this.#postponed?.(error);
    if (error) return this.failSoon(error);
    this.#stream._readableState?.start();
    this.#stream._writableState?.start();
  }

  /**
   * Ends the stream for an error, as its options say.
   * @param {unknown} error
   */
  fail(error) {
    if (this.#mustTell(error)) this.#tell(error);
  }

  /**
   * It is fail, for a caller who may not have returned yet.
   * @param {unknown} error
   */
  failSoon(error) {
    if (this.#mustTell(error)) nextTick(() => this.#tell(error));
  }

  /** @param {unknown} error */
  #mustTell(error) {
    if (this.destroyed) return false;
    if (this.autoDestroy) return this.#stream.destroy(error), false;
    this.errored ||= error || null;
    return Boolean(error);
  }

  /** @param {unknown} error */
  #tell(error) {
    if (this.errorEmitted) return;
    this.errorEmitted = true;
    this.#stream.emit("error", error);
  }

  /** A side has come to its end. With the last, the stream is destroyed. */
  sideEnded() {
    const { _readableState: reading, _writableState: writing } = this.#stream;
    const stillReads = reading && !reading.endEmitted && reading.readable !== false;
    const stillWrites = writing && !writing.finished && writing.writable !== false;
    if (this.autoDestroy && !stillReads && !stillWrites) this.#stream.destroy();
  }

  /** @type {(error: unknown, callback: unknown) => void} */
  destroy(error, callback) {
    const told = typeof callback === "function" ? callback : () => {};
    if (this.destroyed) return void told();
    this.errored ||= error || null;
    this.destroyed = true;
    if (this.constructed) this.#close(error, told);
    else this.#postponed = (failure) => this.#close(together(failure, error), told);
  }

  /** @type {(reason: unknown, told: Function) => void} */
  #close(reason, told) {
    let called = false;
    /** @param {unknown} error */
    const done = (error) => {
      if (called) return;
      called = this.closed = true;
      this.errored ||= error || null;
      told(error);
      nextTick(() => {
        if (error) this.#tell(error);
        this.closeEmitted = true;
        if (this.emitClose) this.#stream.emit("close");
      });
    };
    try {
      this.#stream._destroy(reason || null, done);
    } catch (error) {
      done(error);
    }
  }
}

/**
 * Gives one error for two, either of which may be missing.
 * @type {(later: any, first: any) => unknown}
 */
function together(later, first) {
  if (!later || !first || later === first) return later || first;
  return Object.assign(new AggregateError([first, later], first.message), { code: first.code });
}

/** A stream's _readableState or _writableState. Packages read these, so their fields have Node's names. */
class Side {
  /** How much is buffered: bytes, characters or objects. */
  length = 0;
  /** Whether the script's _read or _write is on the stack. */
  sync = true;
  ended = false;

  /**
   * @param {Emitter} stream
   * @param {any} options
   * @param {"readable" | "writable"} [prefix] Of the options for this side of a Duplex.
   */
  constructor(stream, options, prefix) {
    const other = (stream._readableState ?? stream._writableState)?.life;
    /** @type {Life} */
    this.life = other ?? new Life(stream, options);
    this.stream = stream;
    Object.defineProperty(this, "stream", { enumerable: false }); // JSON.stringify would meet a cycle

    this.objectMode = Boolean(options?.objectMode || (prefix && options?.[`${prefix}ObjectMode`]));
    const key = prefix && (options?.highWaterMark ?? null) === null ? `${prefix}HighWaterMark` : "highWaterMark";
    /** @type {number} */
    this.highWaterMark = options?.[key] ?? getDefaultHighWaterMark(this.objectMode);
    if (!Number.isInteger(this.highWaterMark) || this.highWaterMark < 0) throw problems.invalidValue(`options.${key}`, options[key]);
    /** @type {string} */
    this.defaultEncoding = options?.defaultEncoding ?? "utf8";
    if (this.defaultEncoding !== "utf8" && !Buffer.isEncoding(this.defaultEncoding)) throw problems.unknownEncoding(this.defaultEncoding);
  }
}

for (const name of ["autoDestroy", "closeEmitted", "closed", "constructed", "destroyed", "emitClose", "errorEmitted", "errored"]) {
  Object.defineProperty(Side.prototype, name, {
    get() {
      return this.life[name];
    },
    set(value) {
      this.life[name] = value;
    },
  });
}

/**
 * Gives a chunk that is no string as a Buffer, or undefined if it isn't bytes.
 * @param {unknown} chunk
 */
function asBuffer(chunk) {
  if (chunk instanceof Buffer) return chunk;
  return ArrayBuffer.isView(chunk) ? Buffer.from(chunk.buffer, chunk.byteOffset, chunk.byteLength) : undefined;
}

module.exports = { Side, asBuffer, together };
