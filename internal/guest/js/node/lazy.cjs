// Functions whose files are loaded when one of them is first called.
"use strict";

/**
 * Gives target a stand-in for each name. Packages copy and wrap these as they load, which a getter would take for use.
 * @param {any} target
 * @param {string[]} names
 * @param {() => Record<string, Function>} load
 */
function deferCalls(target, names, load) {
  for (const name of names) {
    /** @type {Function | undefined} */
    let real;
    /** @this {unknown} @param {unknown[]} args */
    const standIn = function (...args) {
      if (!real) {
        real = load()[name];
        if (target[name] === standIn) Reflect.set(target, name, real);
      }
      return real.apply(this, args);
    };
    target[name] = standIn;
  }
}

/**
 * Gives target properties that are loaded when read. They aren't enumerable, so that copying a module loads none.
 * @param {object} target
 * @param {string[]} names
 * @param {() => Record<string, unknown>} load
 */
function deferValues(target, names, load) {
  for (const name of names) {
    /** @type {unknown} */
    let loaded;
    Object.defineProperty(target, name, {
      configurable: true,
      get: () => (loaded ??= load()[name]),
      set(value) {
        Object.defineProperty(this, name, { value, writable: true, configurable: true, enumerable: true });
      },
    });
  }
}

module.exports = { deferCalls, deferValues };
