// node:zlib. Its work is done in Go, and its streams are loaded only when one is made.
"use strict";

const { deferValues } = require("./lazy.cjs");
const { codes, constants } = require("./zlib/constants.cjs");
const modes = require("./zlib/modes.cjs");

const whole = () => require("./zlib/whole.cjs");
const classes = () => require("./zlib/streams.cjs").classes;

/** @type {Record<string, any>} */
const zlib = { codes, constants, crc32: (/** @type {unknown} */ data, /** @type {number} */ sum) => whole().crc32(data, sum) };

for (const [name, mode] of Object.entries(modes)) {
  const verb = name[0].toLowerCase() + name.slice(1);
  /** @type {Record<string, (...args: any[]) => unknown>} */
  const functions = {
    [verb]: (data, options, callback) => whole().withCallback(mode, data, options, callback),
    [`${verb}Sync`]: (data, options) => whole().prepare(mode, data, options)(),
    [`create${name}`]: (options) => new (classes()[name])(options),
  };
  Object.assign(zlib, functions);
}
deferValues(zlib, Object.keys(modes), classes);

// Older packages read zlib.Z_SYNC_FLUSH.
for (const [name, value] of Object.entries(constants)) if (!name.startsWith("BROTLI")) Object.defineProperty(zlib, name, { value });

module.exports = zlib;
