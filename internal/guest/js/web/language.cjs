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

  // The compiler's code for "using" knows these.
  Symbol: { asyncDispose: Symbol.for("Symbol.asyncDispose"), dispose: Symbol.for("Symbol.dispose") },
};
