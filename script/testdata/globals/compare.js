// Compares the runtime with the paths that globals_test.go read from the declarations.
import modules from "modules";

const ECMASCRIPT = `AggregateError Array ArrayBuffer Atomics BigInt BigInt64Array BigUint64Array Boolean DataView Date Error EvalError
  FinalizationRegistry Float16Array Float32Array Float64Array Function Infinity Int16Array Int32Array Int8Array Intl Iterator JSON Map Math
  NaN Number Object Promise Proxy RangeError ReferenceError Reflect RegExp Set SharedArrayBuffer String Symbol SyntaxError TypeError
  URIError Uint16Array Uint32Array Uint8Array Uint8ClampedArray WeakMap WeakRef WeakSet decodeURI decodeURIComponent encodeURI
  encodeURIComponent escape eval globalThis isFinite isNaN parseFloat parseInt undefined unescape`.split(/\s+/);

const { assert, crypto, stream, zlib } = modules;

/** What a path stands for where following it would not lead there: a type without a class, or members that only an instance has. */
const examples = new Map(Object.entries({
  ...modules,
  "require": require,
  "Hutch.Body.prototype": Response.prototype,
  "Hutch.BufferNumbers.prototype": Buffer.prototype,
  "Hutch.Controller.prototype": ReadableStreamDefaultController.prototype,
  "Hutch.Emitter.prototype": process,
  "Hutch.Ends.prototype": TransformStream.prototype,
  "Hutch.Immediate.prototype": setImmediate(() => {}),
  "Hutch.Output.prototype": process.stdout,
  "Hutch.Pairs.prototype": Headers.prototype,
  "Hutch.Process.prototype": process,
  "Hutch.Reader.prototype": ReadableStreamDefaultReader.prototype,
  "Hutch.Timeout.prototype": setTimeout(() => {}).close(),
  "node:assert.assert": assert,
  "node:assert.assert.AssertionError.prototype": new assert.AssertionError({}),
  "node:crypto.Ciphering.prototype": crypto.Cipheriv.prototype,
  "node:crypto.KeyObject.prototype": crypto.createSecretKey("key"),
  "node:stream.Stream.Life.prototype": stream.Writable.prototype,
  "node:stream.Stream.Reading.prototype": stream.Readable.prototype,
  "node:stream.Stream.Writing.prototype": stream.Duplex.prototype,
  "node:zlib.Coder.prototype": zlib.createGzip(),
}));

function split(path) {
  const dot = path.lastIndexOf(".");
  return { owner: dot < 0 ? globalThis : find(path.slice(0, dot)), name: path.slice(dot + 1) };
}

function find(path) {
  if (examples.has(path)) return examples.get(path);
  const { owner, name } = split(path);
  return owner?.[name];
}

function isMissing(path) {
  const { owner, name } = split(path);
  return !examples.has(path) && !(name in Object(owner));
}

export default {
  undeclared: Object.getOwnPropertyNames(globalThis).filter((name) => !ECMASCRIPT.includes(name) && !context.values.includes(name)),
  missing: [...context.values, ...context.shapes.filter((path) => split(path).owner)].filter(isMissing),
};
