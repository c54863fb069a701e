// Mends QuickJS's Date when a script first reads it. Where local time is UTC there is little to mend, and nothing more is loaded.
"use strict";

/** @param {DateConstructor} EngineDate */
function isUTC(EngineDate) {
  const environ = `\0${natives.environ()}\0`;
  if (environ.includes("\0TZ=")) return environ.includes("\0TZ=UTC\0");
  return [0, 1.72e12, 1.735e12].every((time) => new EngineDate(time).getTimezoneOffset() === 0);
}

/** @type {Function | undefined} */
let mended;

/**
 * Gives the class that scripts are to know as Date. Its prototype is the engine's.
 * @param {DateConstructor} EngineDate
 */
function mend(EngineDate) {
  if (mended) return mended; // a frozen globalThis asks every time
  mended = isUTC(EngineDate) ? EngineDate : require("./localtime.cjs").localize(EngineDate);
  const { getTime, toString, toTimeString } = EngineDate.prototype;
  /** @type {(text: string, date: unknown) => string} */
  const named = (text, date) => require("./zonelabel.cjs").labeled(text, getTime.call(date));
  Object.assign(EngineDate.prototype, {
    toString() {
      return named(toString.call(this), this);
    },
    toTimeString() {
      return named(toTimeString.call(this), this);
    },
  });
  return mended;
}

module.exports = { mend };
