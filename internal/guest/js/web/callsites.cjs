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
 * Says whether a line of a stack is a frame of the script or of a package, and not the runtime's own.
 * @param {string} frame
 */
const isScripts = (frame) => frame !== "" && !/\(native\)|hutch:\S+\.cjs/.test(frame);

/** @type {(error: any, frames: string[]) => unknown} */
function prepareStack(error, frames) {
  const prepare = Reflect.get(Error, "prepareStackTrace");
  if (typeof prepare === "function") return prepare(error, /** @type {any} */ (frames.map(callSite)));
  return [Error.prototype.toString.call(error), ...frames.filter(isScripts)].join("\n");
}

/**
 * Gives an object a stack that starts below a function, or else at the caller. As in V8 it is put together when it is first
 * read, since packages set an error's name and message after this call.
 * @param {object} target
 * @param {Function} [above]
 */
function captureStackTrace(target, above) {
  const all = `${new Error().stack}`.split("\n").slice(1).filter(Boolean);
  const frames = all.slice(above?.name ? all.findIndex((frame) => frame.startsWith(`    at ${above.name} (`)) + 1 : 0);
  /** @type {unknown} */
  let stack;
  let isPreparing = false; // a getter of the message may read the stack
  Object.defineProperty(target, "stack", {
    get() {
      if (isPreparing) return undefined;
      isPreparing = true;
      try {
        return (stack ??= prepareStack(target, frames));
      } finally {
        isPreparing = false;
      }
    },
    set(value) {
      const isInherited = !Object.hasOwn(this, "stack");
      Reflect.defineProperty(this, "stack", { value, writable: true, configurable: true, enumerable: isInherited });
    },
    configurable: true,
  });
}

module.exports = { Error: { captureStackTrace }, isScripts };
