// V8's Error.captureStackTrace, which packages take as a sign that Error.prepareStackTrace works too.
"use strict";

/**
 * Describes a line of the engine's stack as V8 does.
 * @param {string} frame
 */
function callSite(frame) {
  const [, name = "", file, line, column] = /^\s*at (?:(.*) \()?(.*?)(?::(\d+):(\d+))?\)?$/.exec(frame) ?? [];
  const named = name && name !== "<anonymous>" ? name : null;
  return {
    getFunctionName: () => named,
    getFileName: () => file,
    getScriptNameOrSourceURL: () => file,
    getLineNumber: () => Number(line) || null,
    getColumnNumber: () => Number(column) || null,
    getMethodName: () => null,
    getTypeName: () => null,
    getThis() {},
    getFunction() {},
    getEvalOrigin() {},
    isNative: () => file === "native",
    isToplevel: () => true,
    isEval: () => false,
    isConstructor: () => false,
    isAsync: () => false,
    toString: () => frame.trim().slice("at ".length),
  };
}

/**
 * Gives an object a stack that starts below a function, or else at the caller.
 * @param {object} target
 * @param {Function} [above]
 */
function captureStackTrace(target, above) {
  const all = `${new Error().stack}`.split("\n").slice(1).filter(Boolean);
  const frames = all.slice(above?.name ? all.findIndex((frame) => frame.startsWith(`    at ${above.name} (`)) + 1 : 0);
  const prepare = Reflect.get(Error, "prepareStackTrace");
  const value =
    typeof prepare === "function"
      ? prepare(/** @type {Error} */ (target), /** @type {any} */ (frames.map(callSite)))
      : [Error.prototype.toString.call(target), ...frames].join("\n");
  Object.defineProperty(target, "stack", { value, writable: true, configurable: true });
}

module.exports = { Error: { captureStackTrace } };
