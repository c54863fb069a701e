// Readable. Its workings are in reading.cjs.
"use strict";

const { Stream, adopt, expose, extend } = require("./base.cjs");

/** @type {any} */
const emitter = Stream.prototype;

/**
 * @this {Emitter}
 * @param {any} [options]
 * @returns {any}
 */
function Readable(options) {
  if (!(this instanceof Readable)) return Reflect.construct(Readable, [options]);
  const side = new (require("./reading.cjs").Reading)(this, options);
  this._readableState = side;
  adopt(this, options, ["read", "destroy", "construct"]);
  Stream.call(this, options);
  side.life.begin(options);
}

/** @type {EmitterMethods} */
const methods = {
  _read() {
    throw require("./problems.cjs").notImplemented("_read()");
  },
  _destroy(error, callback) {
    callback(error);
  },
  destroy(error, callback) {
    this._readableState.life.destroy(error, callback);
    return this;
  },
  [Symbol.for("nodejs.rejection")](error) {
    this.destroy(error);
  },
  [Symbol.asyncDispose ?? Symbol.for("Symbol.asyncDispose")]() {
    return require("./finished.cjs").dispose(this);
  },

  push(chunk, encoding) {
    return this._readableState.push(chunk, encoding);
  },
  unshift(chunk, encoding) {
    return this._readableState.unshift(chunk, encoding);
  },
  read(size) {
    return this._readableState.read(size);
  },
  setEncoding(encoding) {
    this._readableState.setEncoding(encoding);
    return this;
  },
  isPaused() {
    return this._readableState.paused;
  },
  pause() {
    this._readableState.pause();
    return this;
  },
  resume() {
    this._readableState.resume();
    return this;
  },

  on(name, listener) {
    emitter.on.call(this, name, listener);
    if (name === "data") this._readableState.dataListenerAdded();
    else if (name === "readable") this._readableState.readableListenerAdded();
    return this;
  },
  removeListener(name, listener) {
    emitter.removeListener.call(this, name, listener);
    if (name === "readable") this._readableState.readableListenerRemoved();
    return this;
  },
  removeAllListeners(...names) {
    emitter.removeAllListeners.apply(this, names);
    if (names[0] === "readable" || names[0] === undefined) this._readableState.readableListenerRemoved();
    return this;
  },

  pipe(destination, options) {
    return require("./pipe.cjs").pipe(this, destination, options);
  },
  unpipe(destination) {
    return require("./pipe.cjs").unpipe(this, destination);
  },
  wrap(old) {
    return require("./pipe.cjs").wrap(this, old);
  },
  [Symbol.asyncIterator]() {
    return require("./iteration.cjs").iterate(this);
  },
  iterator(options) {
    return require("./iteration.cjs").iterate(this, options);
  },
};
for (const name of ["compose", "drop", "every", "filter", "find", "flatMap", "forEach", "map", "reduce", "some", "take", "toArray"]) {
  methods[name] = function (...args) {
    /** @type {Record<string, Function>} */
    const operators = require("./operators.cjs");
    return operators[name](this, ...args);
  };
}

extend(Readable, Stream, { ...methods, addListener: methods.on, off: methods.removeListener });
expose(Readable, "_readableState", {
  closed: "closed",
  destroyed: "destroyed=",
  errored: "errored",
  readable: "open=",
  readableAborted: "aborted",
  readableBuffer: "buffer",
  readableDidRead: "dataEmitted",
  readableEncoding: "encoding",
  readableEnded: "endEmitted",
  readableFlowing: "flowing=",
  readableHighWaterMark: "highWaterMark",
  readableLength: "length",
  readableObjectMode: "objectMode",
});

/** @type {Record<string, (...args: any[]) => unknown>} */
const statics = {
  from: (iterable, options) => require("./iteration.cjs").from(Readable, iterable, options),
  fromWeb: (stream, options) => require("./adapters.cjs").readableFromWeb(stream, options),
  toWeb: (stream, options) => require("./adapters.cjs").readableToWeb(stream, options),
  wrap: (old, options) => require("./pipe.cjs").wrapped(old, options),
};
Object.assign(Readable, statics);

module.exports = { Readable: /** @type {StreamClass} */ (/** @type {unknown} */ (Readable)) };
