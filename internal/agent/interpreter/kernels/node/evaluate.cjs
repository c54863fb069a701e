// Evaluates code in V8's mode for consoles, which has top-level await, and lets a name be declared again.
"use strict";

const { Session } = require("node:inspector");
const { promiseHooks } = require("node:v8");

/** @typedef {{value: unknown, threw: boolean}} Outcome */

const session = new Session();
session.connect();

/**
 * The promises of cells that have not ended. If one were collected, the inspector would say so from within the
 * collector, which is fatal in Node 24.
 * @type {Set<unknown>}
 */
const unsettled = new Set();

/** @type {unknown} */
let received;

/** The inspector's name for a function through which its other names are turned into values. */
const receiver = (() => {
  /** @type {string | undefined} */
  let id;
  Reflect.set(globalThis, "hutchReceiver", (/** @type {unknown} */ value) => void (received = value));
  session.post("Runtime.evaluate", { expression: "hutchReceiver" }, (_, answer) => (id = answer.result.objectId));
  Reflect.deleteProperty(globalThis, "hutchReceiver");
  return id;
})();

/** @param {import("node:inspector").Runtime.RemoteObject} remote */
function valueOf({ objectId, unserializableValue, value }) {
  if (objectId === undefined && unserializableValue === undefined) return value;
  session.post("Runtime.callFunctionOn", {
    objectId: receiver,
    functionDeclaration: "function (value) { this(value) }",
    arguments: [{ objectId, unserializableValue }],
  });
  session.post("Runtime.releaseObjectGroup", { objectGroup: "cell" });
  const found = received;
  received = undefined;
  return found;
}

/**
 * Calls done when the code has ended, unless it is terminated.
 * @param {string} code
 * @param {string} name what stacks call it
 * @param {(outcome: Outcome) => void} done
 */
function evaluate(code, name, done) {
  /** @type {import("node:inspector").Runtime.EvaluateParameterType & {replMode: boolean}} */
  const request = { expression: `${code}\n//# sourceURL=${name}`, replMode: true, objectGroup: "cell" };
  /** @type {unknown} */
  let own;
  const unhook = promiseHooks.onInit((first) => {
    unhook();
    own = first;
    unsettled.add(own);
  });
  session.post("Runtime.evaluate", request, (failed, answer) => {
    if (own === undefined) unhook(); // the code did not compile
    unsettled.delete(own);
    if (failed) return;
    const details = answer.exceptionDetails;
    const value = valueOf(details?.exception ?? answer.result);
    if (details && value instanceof SyntaxError && !value.stack?.includes("cell-")) {
      value.stack = `${value}\n    at ${name}:${details.lineNumber + 1}:${details.columnNumber + 1}`;
    }
    done({ value, threw: details !== undefined });
  });
}

module.exports = { evaluate };
