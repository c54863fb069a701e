// Keeps track of the work that a script starts on Node, Bun or Deno. No runtime can say all of this itself.
"use strict";

const process = require("node:process");
const timersModule = require("node:timers");

/** @typedef {Set<any>} Timers */

/** @type {Timers} */
const timeouts = new Set();
/** @type {Timers} */
const intervals = new Set();
let intervalsHold = true;
let fetches = 0;

/**
 * Replaces a function with one that looks the same.
 * @param {any} owner
 * @param {string} name
 * @param {(call: () => any) => unknown} around
 */
function intercept(owner, name, around) {
  if (typeof owner[name] !== "function") return;
  owner[name] = new Proxy(owner[name], { apply: (original, self, args) => around(() => Reflect.apply(original, self, args)) });
}

// Bun's loop does not always wait for Web Crypto, and the script would then seem to await what can never settle.
if ("bun" in process.versions) {
  const { setInterval, clearInterval } = timersModule;
  /** @param {() => Promise<unknown>} start */
  const holdingLoop = async (start) => {
    const hold = setInterval(() => {}, 60_000);
    try {
      return await start();
    } finally {
      clearInterval(hold);
    }
  };
  const methods = Object.getPrototypeOf(globalThis.crypto?.subtle ?? {}); // a script may have removed it
  for (const name of Object.keys(methods)) intercept(methods, name, holdingLoop);
}

/** @param {any} timer */
function release(timer) {
  timer.unref();
  timer.ref = () => timer;
}

for (const [name, timers] of Object.entries({ setTimeout: timeouts, setInterval: intervals })) {
  let sweepAt = 64;
  /** @param {() => any} start */
  const track = (start) => {
    const timer = start();
    if (typeof timer !== "object") return timer; // a script may have put its own function there
    if (timers.add(timer).size > sweepAt) {
      for (const each of timers) if (each._destroyed) timers.delete(each);
      sweepAt = 2 * timers.size + 64;
    }
    if (timers === intervals && !intervalsHold) release(timer);
    return timer;
  };
  const isShared = Reflect.get(globalThis, name) === Reflect.get(timersModule, name);
  intercept(timersModule, name, track);
  if (isShared) Reflect.set(globalThis, name, Reflect.get(timersModule, name));
  else intercept(globalThis, name, track);
}

/** @param {() => Promise<any>} start */
async function counted(start) {
  fetches++;
  try {
    return await start();
  } finally {
    fetches--;
  }
}

let watchingBodies = false;
intercept(globalThis, "fetch", async (start) => {
  const response = await counted(start);
  if (!watchingBodies) {
    watchingBodies = true; // only now, since Node is slow to load Response
    for (const name of ["arrayBuffer", "blob", "bytes", "formData", "json", "text"]) {
      intercept(Object.getPrototypeOf(response), name, counted);
    }
  }
  return response;
});

/** @param {Timers} timers */
const countHolding = (timers) => [...timers].filter((timer) => !timer._destroyed && timer.hasRef()).length;

/**
 * Reports whether a handle is a running program, or the socket of a request whose response is awaited or being read.
 * Any other may be idle, as a server or a client's open connection is.
 * @param {any} handle
 */
function isBusy(handle) {
  if ("spawnfile" in handle) return handle.exitCode === null && handle.signalCode === null;
  const request = handle._httpMessage;
  if (!request?.method || request.destroyed) return false;
  return !request.res || (!request.res.complete && request.res.readableFlowing === true);
}

/** @type {Pick<Platform, "pending" | "releaseIntervals">} */
module.exports = {
  pending() {
    const { getActiveResourcesInfo, _getActiveHandles, _getActiveRequests } = /** @type {any} */ (process);
    // This list also has the timers of node:timers/promises. Bun's is empty.
    const listed = getActiveResourcesInfo?.().filter((/** @type {string} */ kind) => kind === "Timeout").length ?? 0;
    const files = _getActiveRequests?.().filter((/** @type {object} */ request) => request?.constructor.name.startsWith("FSReq")) ?? [];
    return {
      timers: Math.max(countHolding(timeouts), listed - countHolding(intervals)),
      fetches,
      io: files.length + (_getActiveHandles?.().filter(isBusy).length ?? 0),
    };
  },

  releaseIntervals() {
    intervalsHold = false;
    intervals.forEach(release);
  },
};
