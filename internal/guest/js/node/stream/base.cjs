// Stream, the ancestor of the other classes, and the means to define them.
"use strict";

const EventEmitter = require("../events.cjs");

/**
 * Makes a plain function a class. A real one could not be called on an existing object, as util.inherits expects.
 * @param {Function} type
 * @param {Function} parent
 * @param {EmitterMethods} methods
 */
function extend(type, parent, methods) {
  Object.setPrototypeOf(type, parent);
  Object.assign(Object.setPrototypeOf(type.prototype, parent.prototype), methods);
}

/**
 * Defines properties that show the fields of a stream's side.
 * @param {Function} type
 * @param {"_readableState" | "_writableState"} side
 * @param {Record<string, string>} fields By the name of the property. Those that end in = can be set.
 */
function expose(type, side, fields) {
  for (const [name, spelled] of Object.entries(fields)) {
    const field = spelled.replace("=", "");
    /** @type {EmitterMethods} */
    const { get, set } = {
      get() {
        return this[side]?.[field];
      },
      set(value) {
        if (this[side]) this[side][field] = value;
      },
    };
    Object.defineProperty(type.prototype, name, { configurable: true, get, set: field === spelled ? undefined : set });
  }
}

/**
 * Takes the functions that a constructor's options give, such as read, as the stream's _read and so on.
 * @type {(stream: Emitter, options: any, names: string[]) => void}
 */
function adopt(stream, options, names) {
  for (const name of names) if (typeof options?.[name] === "function") stream[`_${name}`] = options[name];
}

/** @type {(this: Emitter, options?: object) => void} */
function Stream(options) {
  EventEmitter.call(this, options);
}

extend(Stream, EventEmitter, {
  pipe(destination, options) {
    return require("./pipe.cjs").pipeEvents(this, destination, options);
  },
});

const marks = { bytes: 16 * 1024, objects: 16 };

/** @param {boolean} objectMode */
const getDefaultHighWaterMark = (objectMode) => (objectMode ? marks.objects : marks.bytes);

/** @type {(objectMode: boolean, mark: number) => void} */
function setDefaultHighWaterMark(objectMode, mark) {
  marks[objectMode ? "objects" : "bytes"] = require("../errors.cjs").checkInteger(mark, "value", 0);
}

module.exports = { Stream, adopt, expose, extend, getDefaultHighWaterMark, setDefaultHighWaterMark };
