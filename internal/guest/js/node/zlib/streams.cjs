// The classes of node:zlib.
"use strict";

const { nextTick } = require("../../web/timers.cjs");
const { Buffer } = require("../buffer.cjs");
const { extend } = require("../stream/base.cjs");
const { Transform } = require("../stream/duplex.cjs");
const { Coder, flushes } = require("./coder.cjs");
const modes = require("./modes.cjs");
const { levelOf, settingsOf } = require("./options.cjs");

/** @typedef {import("./options.cjs").Mode} Mode */
/** @typedef {(error?: unknown) => void} Callback */

/** @type {WeakMap<Uint8Array, number>} A flush takes its turn among the writes as an empty chunk. */
const flushRequests = new WeakMap();
const work = Symbol("work");

/** Runs a stream's coder, no faster than its output is read: a little input may hold gigabytes. */
class Work {
  #stream;
  /** @type {(() => void) | undefined} */
  #continuation;
  /** Whether a decoder met input after the end of its data. */
  #cutOff = false;

  /**
   * @param {Emitter} stream
   * @param {import("./options.cjs").Settings} settings
   */
  constructor(stream, settings) {
    this.#stream = stream;
    this.settings = settings;
    this.coder = new Coder(settings.kind, settings.coder);
  }

  /** @type {(input: Uint8Array, flush: number, callback: Callback) => void} */
  start(input, flush, callback) {
    if (this.#cutOff) return callback();
    const { coder } = this;
    const stream = this.#stream;
    const pieces = coder.run(input, flush, Math.min(this.settings.kind === "decoder" ? this.settings.chunkSize : Infinity, 2 ** 20));
    const advance = () => {
      while (!stream.destroyed) {
        const before = coder.used;
        let next;
        try {
          next = pieces.next();
        } catch (error) {
          return callback(error);
        }
        stream.bytesWritten += coder.used - before;
        if (next.done) {
          this.#cutOff = next.value.length > 0 && this.settings.kind === "decoder";
          if (this.#cutOff) stream.push(null);
          break;
        }
        const wanted = stream.push(Buffer.from(next.value.buffer));
        if (!wanted && this.settings.kind === "decoder") return void (this.#continuation = advance);
      }
      callback();
    };
    nextTick(advance); // callers count on having returned before the first data
  }

  resume() {
    const continuation = this.#continuation;
    this.#continuation = undefined;
    if (continuation) nextTick(continuation);
  }

  reset() {
    this.coder.close();
    this.coder = new Coder(this.settings.kind, this.settings.coder);
  }
}

/** @type {(this: Emitter, mode: Mode, options: any) => void} */
function Zlib(mode, options) {
  const settings = settingsOf(mode, options);
  Transform.call(this, { ...options, autoDestroy: true, encoding: null, objectMode: false, writableObjectMode: false });
  this[work] = new Work(this, settings);
  this.bytesWritten = 0;
}

/** @type {any} */
const transform = Transform.prototype;

extend(Zlib, Transform, {
  _transform(chunk, _encoding, callback) {
    const { flush, kind } = this[work].settings;
    const wanted = flushRequests.get(chunk) ?? flush;
    this[work].start(chunk, kind === "decoder" ? flushes.none : wanted, callback);
  },
  _flush(callback) {
    this[work].start(Buffer.alloc(0), this[work].settings.finishFlush, callback);
  },
  _final(callback) {
    callback(); // so that finish doesn't wait for the last output to be read
  },
  _read(size) {
    this[work].resume();
    transform._read.call(this, size);
  },
  _destroy(error, callback) {
    this[work].coder.close();
    this[work].resume();
    callback(error);
  },

  flush(kind, callback) {
    if (typeof kind === "function") [kind, callback] = [undefined, kind];
    const request = Buffer.alloc(0);
    flushRequests.set(request, this[work].settings.flushOf(kind));
    if (!this.writableEnded) this.write(request, callback);
    else if (callback && this.writableFinished) nextTick(callback);
    else if (callback) this.once("end", callback);
  },
  params(level, strategy, callback) {
    const chosen = levelOf(level, strategy, "");
    this.flush(require("./constants.cjs").constants.Z_SYNC_FLUSH, () => {
      const { kind, coder } = this[work].settings;
      if (kind === "encoder" && coder.format !== "brotli") this[work].coder.tune(chosen);
      callback?.();
    });
  },
  reset() {
    this[work].reset();
  },
  close(callback) {
    if (callback) require("../stream/finished.cjs").finished(this, callback);
    this.destroy();
  },
});

/** @type {Record<string, any>} */
const classes = {};
for (const [name, mode] of Object.entries(modes)) {
  /** @type {(this: Emitter, options?: object) => unknown} */
  const type = function (options) {
    return this instanceof type ? Zlib.call(this, mode, options) : Reflect.construct(type, [options]);
  };
  extend(Object.defineProperty(type, "name", { value: name }), Zlib, {});
  classes[name] = type;
}

/**
 * Gives the engine that the option info asks for.
 * @type {(mode: Mode, options: object, bytesWritten: number) => Emitter}
 */
function spent(mode, options, bytesWritten) {
  const [name] = Object.keys(modes).filter((each) => modes[each] === mode);
  return Object.assign(new classes[name](options).destroy(), { bytesWritten });
}

module.exports = { classes, spent };
