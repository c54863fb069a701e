// Duplex, Transform and PassThrough.
"use strict";

const { Stream, adopt, expose, extend } = require("./base.cjs");
const { Readable } = require("./readable.cjs");
const writable = require("./writable.cjs");

/**
 * @this {Emitter}
 * @param {any} [options]
 * @returns {any}
 */
function Duplex(options) {
  if (!(this instanceof Duplex)) return Reflect.construct(Duplex, [options]);
  const reading = new (require("./reading.cjs").Reading)(this, options, "readable");
  this._readableState = reading;
  const writing = new (require("./writing.cjs").Writing)(this, options, "writable");
  this._writableState = writing;
  this.allowHalfOpen = options?.allowHalfOpen !== false;
  if (options?.readable === false) Object.assign(reading, { readable: false, ended: true, endEmitted: true });
  if (options?.writable === false) Object.assign(writing, { writable: false, ending: true, ended: true, finished: true });
  adopt(this, options, ["read", "write", "writev", "final", "destroy", "construct"]);
  Stream.call(this, options);
  reading.life.begin(options);
}

extend(Duplex, Readable, writable.methods);
expose(Duplex, "_writableState", writable.properties);

/** @type {Record<string, (...args: any[]) => unknown>} */
const statics = {
  from: (body) => require("./compose.cjs").duplexFrom(body, "body"),
  fromWeb: (pair, options) => require("./adapters.cjs").duplexFromWeb(pair, options),
  toWeb: (stream) => require("./adapters.cjs").duplexToWeb(stream),
};
Object.assign(Duplex, statics);

/** The callback of a write whose output has filled the reading side. It is called when that is read. */
const heldWrite = Symbol("heldWrite");

/**
 * @this {Emitter}
 * @param {any} [options]
 * @returns {any}
 */
function Transform(options) {
  if (!(this instanceof Transform)) return Reflect.construct(Transform, [options]);
  // With no room for output, input must not pile up either.
  const unbuffered = (options?.highWaterMark ?? options?.readableHighWaterMark) === 0;
  const marks = unbuffered && { highWaterMark: null, readableHighWaterMark: 0, writableHighWaterMark: options.writableHighWaterMark || 0 };
  Duplex.call(this, marks ? { ...options, ...marks } : options);
  adopt(this, options, ["transform", "flush"]);
  prepare(this);
}

/** @param {Emitter} transform */
function prepare(transform) {
  transform._readableState.sync = false; // what it pushes never comes from within _read
  transform.on("prefinish", flushAfterOwnFinal);
}

/** @type {(this: Emitter, callback?: (error?: unknown) => void) => void} */
function flush(callback) {
  /** @type {(error?: unknown, last?: unknown) => void} */
  const done = (error, last) => {
    if (error) return callback ? callback(error) : void this.destroy(error);
    if (last !== undefined && last !== null) this.push(last);
    this.push(null);
    callback?.();
  };
  if (typeof this._flush === "function" && !this.destroyed) this._flush(done);
  else done();
}

/**
 * A subclass may have a _final of its own.
 * @this {Emitter}
 */
function flushAfterOwnFinal() {
  if (this._final !== flush) flush.call(this);
}

extend(Transform, Duplex, {
  _final: flush,
  _transform() {
    throw require("./problems.cjs").notImplemented("_transform()");
  },
  _write(chunk, encoding, callback) {
    const { _readableState: reading, _writableState: writing } = this;
    const before = reading.length;
    this._transform(chunk, encoding, (/** @type {unknown} */ error, /** @type {unknown} */ output) => {
      if (error) return callback(error);
      if (output !== undefined && output !== null) this.push(output);
      if (reading.ended) require("../../web/timers.cjs").nextTick(callback); // a consumer may yet stop the input
      else if (writing.ended || reading.length === before || reading.length < reading.highWaterMark) callback();
      else this[heldWrite] = callback;
    });
  },
  _read() {
    const callback = this[heldWrite];
    this[heldWrite] = undefined;
    callback?.();
  },
});

/**
 * @this {Emitter}
 * @param {any} [options]
 * @returns {any}
 */
function PassThrough(options) {
  if (!(this instanceof PassThrough)) return Reflect.construct(PassThrough, [options]);
  Transform.call(this, options);
}

extend(PassThrough, Transform, {
  _transform(chunk, _encoding, callback) {
    callback(null, chunk);
  },
});

/** @param {object} [options] */
const duplexPair = (options) => require("./compose.cjs").duplexPair(options);

/** @type {Record<string, any>} */
const exported = { Duplex, PassThrough, Transform, duplexPair };
module.exports = /** @type {Record<"Duplex" | "PassThrough" | "Transform", StreamClass>} */ (exported);
