// The base of hashes, ciphers and signers. They are Transform streams, but few are used as such, so each becomes one,
// and node:stream is loaded, only when it is asked for a property that it lacks.
"use strict";

/** What the language and common libraries look for on any object. */
const PROBES = new Set([
  "then",
  "toJSON",
  Symbol.iterator,
  Symbol.toPrimitive,
  Symbol.toStringTag,
  Symbol.for("hutch.inspect"),
  Symbol.for("nodejs.util.inspect.custom"),
]);

/** @returns {Function} */
const transform = () => Reflect.get(require("../stream.cjs"), "Transform");

/** @type {(object: object) => void} */
let awaken = () => {};

class LatentStream {
  #options;
  #awake = false;

  static {
    awaken = (object) => {
      if (!(#awake in object) || object.#awake) return;
      object.#awake = true;
      // Strings are left for update to decode, since it is told their encoding.
      transform().call(object, { ...object.#options, decodeStrings: false });
    };
  }

  /** @param {object} [options] */
  constructor(options) {
    this.#options = options;
  }
}

Object.setPrototypeOf(
  LatentStream.prototype,
  new Proxy(
    {},
    {
      get(plain, key, receiver) {
        if (key in plain || PROBES.has(key)) return Reflect.get(plain, key, receiver);
        awaken(receiver);
        return Reflect.get(Object.hasOwn(receiver, key) ? receiver : transform().prototype, key, receiver);
      },
      set(plain, key, value, receiver) {
        // The stream's setters need a stream; what else is set needs none.
        const isSetter = key === "destroyed" || key === "readable" || key === "writable";
        if (isSetter) awaken(receiver);
        return Reflect.set(isSetter ? transform().prototype : plain, key, value, receiver);
      },
      has: (_plain, key) => key in transform().prototype,
      getPrototypeOf: () => transform().prototype,
    },
  ),
);

/**
 * Ends a step of a stream: gives its callback what the work made, or what it threw.
 * @param {(error?: unknown, chunk?: unknown) => void} done
 * @param {() => unknown} work
 */
function step(done, work) {
  let chunk;
  try {
    chunk = work();
  } catch (error) {
    done(error);
    return;
  }
  done(null, chunk);
}

module.exports = { LatentStream, step };
