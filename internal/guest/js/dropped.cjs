// Words the work that is pending when a script gives its value.
"use strict";

/**
 * Gives a phrase such as "2 timers and 1 fetch".
 * @param {Pending} pending
 * @param {number} calls
 */
module.exports = ({ timers, fetches, io = 0 }, calls) => {
  /** @type {[number, string, string][]} */
  const kinds = [
    [timers, "timer", "timers"],
    [fetches, "fetch", "fetches"],
    [calls, "tool call", "tool calls"],
    [io, "I/O operation", "I/O operations"],
  ];
  const parts = kinds.filter(([count]) => count > 0).map(([count, one, several]) => `${count} ${count === 1 ? one : several}`);
  const last = parts.pop();
  return parts.length > 0 ? `${parts.join(", ")} and ${last}` : `${last}`;
};
