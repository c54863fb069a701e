// Decides what becomes of an error that nothing caught. Listeners on process hear of it, but as on the other runtimes
// it ends the run all the same. Only a listener on the global object can prevent that.
"use strict";

/**
 * Gives report.cjs, unless nothing can be listening there.
 * @param {string} handler
 * @returns {typeof import("./report.cjs") | undefined}
 */
const reporter = (handler) => (Reflect.get(globalThis, handler) ? require("./report.cjs") : natives.loaded("web/report.cjs"));

/** @type {(name: string, ...args: unknown[]) => void} */
function tellProcess(name, ...args) {
  try {
    natives.loaded("web/process.cjs")?.announce(name, ...args);
  } catch {
    // The first error is the one to report.
  }
}

let reporting = false;

/** @param {unknown} error */
function exception(error) {
  if (!reporting) {
    reporting = true; // an error in a listener is final
    try {
      if (reporter("onerror")?.fireError(error) === false) return;
      tellProcess("uncaughtException", error, "uncaughtException");
    } catch {
      // The first error is the one to report.
    } finally {
      reporting = false;
    }
  }
  natives.fail("exception", error);
}

/** @param {Rejection} rejection */
function rejection({ promise, reason, handled }) {
  const type = handled ? "rejectionhandled" : "unhandledrejection";
  if (reporter(`on${type}`)?.fireRejection(type, promise, reason) === false || handled) return;
  tellProcess("unhandledRejection", reason, promise);
  natives.fail("unhandled_rejection", reason);
}

module.exports = { exception, rejection };
