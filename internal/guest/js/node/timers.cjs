// Node's timers module.
"use strict";

const { clearImmediate, clearInterval, clearTimeout, setImmediate, setInterval, setTimeout } = require("../web/timers.cjs");

module.exports = {
  setTimeout,
  clearTimeout,
  setImmediate,
  clearImmediate,
  setInterval,
  clearInterval,
  get promises() {
    return require("./timers/promises.cjs");
  },
};
