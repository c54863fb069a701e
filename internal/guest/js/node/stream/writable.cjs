// Writable. Its workings are in writing.cjs.
"use strict";

const { Stream, adopt, expose, extend } = require("./base.cjs");

/**
 * @this {Emitter}
 * @param {any} [options]
 * @returns {any}
 */
function Writable(options) {
  const inherits = Object.prototype.isPrototypeOf.call(Writable.prototype, this);
  if (!inherits && !(this instanceof require("./duplex.cjs").Duplex)) return Reflect.construct(Writable, [options]);
  const side = new (require("./writing.cjs").Writing)(this, options, inherits ? undefined : "writable");
  this._writableState = side;
  adopt(this, options, ["write", "writev", "final", "destroy", "construct"]);
  Stream.call(this, options);
  side.life.begin(options);
}

/** @type {EmitterMethods} Duplex has these too. */
const methods = {
  _write(chunk, encoding, callback) {
    if (!this._writev) throw require("./problems.cjs").notImplemented("_write()");
    this._writev([{ chunk, encoding }], callback);
  },
  _destroy(error, callback) {
    callback(error);
  },
  destroy(error, callback) {
    this._writableState.abandon();
    this._writableState.life.destroy(error, callback);
    return this;
  },
  [Symbol.for("nodejs.rejection")](error) {
    this.destroy(error);
  },

  write(chunk, encoding, callback) {
    return this._writableState.write(chunk, encoding, callback) === true;
  },
  end(chunk, encoding, callback) {
    this._writableState.end(chunk, encoding, callback);
    return this;
  },
  cork() {
    this._writableState.corked++;
  },
  uncork() {
    this._writableState.uncork();
  },
  setDefaultEncoding(encoding) {
    this._writableState.setDefaultEncoding(encoding);
    return this;
  },
};

const properties = {
  writable: "open=",
  writableAborted: "aborted",
  writableBuffer: "buffered",
  writableCorked: "corked",
  writableEnded: "ending",
  writableFinished: "finished",
  writableHighWaterMark: "highWaterMark",
  writableLength: "length",
  writableNeedDrain: "owesDrain",
  writableObjectMode: "objectMode",
};

extend(Writable, Stream, {
  ...methods,
  pipe() {
    this._writableState.life.fail(require("./problems.cjs").notReadable());
  },
  [Symbol.asyncDispose ?? Symbol.for("Symbol.asyncDispose")]() {
    return require("./finished.cjs").dispose(this);
  },
});
expose(Writable, "_writableState", { ...properties, closed: "closed", destroyed: "destroyed=", errored: "errored" });

// A Duplex is a Writable, though it inherits from Readable.
Object.defineProperty(Writable, Symbol.hasInstance, {
  /** @type {(this: Function, value: any) => boolean} */
  value(value) {
    if (Function.prototype[Symbol.hasInstance].call(this, value)) return true;
    return this === Writable && Boolean(value?._writableState?.life);
  },
});

/** @type {Record<string, (...args: any[]) => unknown>} */
const statics = {
  fromWeb: (stream, options) => require("./adapters.cjs").writableFromWeb(stream, options),
  toWeb: (stream) => require("./adapters.cjs").writableToWeb(stream),
};
Object.assign(Writable, statics);

module.exports = { Writable: /** @type {StreamClass} */ (/** @type {unknown} */ (Writable)), methods, properties };
