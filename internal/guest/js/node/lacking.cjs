// Stands for a module of Node's that the runtime lacks, in a package that imports it whether or not it will use it.
"use strict";

/**
 * Gives an object that has every member. Those can be passed around and subclassed, and throw when they are used.
 * @param {string} why
 */
module.exports = (why) => {
  const refuse = () => {
    throw new Error(why);
  };
  /** @type {ProxyHandler<object>} */
  const handler = {
    apply: refuse,
    construct: refuse,
    get(target, name) {
      if (name === Symbol.toPrimitive) return refuse;
      const asked = typeof name === "symbol" || name === "then" || Object.hasOwn(target, name);
      return asked ? Reflect.get(target, name) : new Proxy(function () {}, handler);
    },
  };
  // It says yes to __esModule too, so that compiled TypeScript takes it as it is, and copies no keys.
  const standIn = Object.create(new Proxy({}, handler));
  return Object.defineProperty(standIn, "default", { value: standIn });
};
