// What Node's engine has and QuickJS lacks, by the name of its class.
"use strict";

module.exports = {
  Array: {
    /**
     * @param {any} items
     * @param {(item: unknown, index: number) => unknown} [map]
     * @param {unknown} [receiver]
     */
    async fromAsync(items, map, receiver) {
      if (map !== undefined && typeof map !== "function") throw new TypeError("The mapper must be a function");
      /** @type {unknown[]} */
      const all = [];
      for await (const item of items[Symbol.asyncIterator] || items[Symbol.iterator] ? items : Array.from(items)) {
        all.push(map ? await map.call(receiver, item, all.length) : item);
      }
      return all;
    },
  },

  Error: {
    /**
     * Gives an object a stack that starts below a function, or else at the caller.
     * @param {object} target
     * @param {Function} [above]
     */
    captureStackTrace(target, above) {
      const frames = `${new Error().stack}`.split("\n").slice(1);
      const skipped = above?.name ? frames.findIndex((frame) => frame.startsWith(`    at ${above.name} (`)) + 1 : 0;
      Object.defineProperty(target, "stack", { value: frames.slice(skipped).join("\n"), writable: true, configurable: true });
    },
  },

  // The compiler's code for "using" knows these.
  Symbol: { asyncDispose: Symbol.for("Symbol.asyncDispose"), dispose: Symbol.for("Symbol.dispose") },
};
