// The methods of a Readable that are like an array's. Each takes the stream first.
"use strict";

const { signalOf } = require("../events/waiting.cjs");
const { from } = require("./iteration.cjs");
const problems = require("./problems.cjs");
const { Readable } = require("./readable.cjs");
const status = require("./status.cjs");

/** @typedef {{ signal?: AbortSignal, concurrency?: number, highWaterMark?: number } | null} Options */
/** @typedef {(chunk: any, context: { signal: AbortSignal }) => any} Visitor */
/** @typedef {(stream: any, visit: Visitor, options?: Options) => Emitter} Operator */
/** @typedef {(stream: any, visit: Visitor, options?: Options) => Promise<unknown>} Consumer */

/** @param {AbortSignal | undefined} signal */
function checkAborted(signal) {
  if (signal?.aborted) throw problems.aborted(signal);
}

/** @type {(value: any, name: string, least: number) => number} */
function atLeast(value, name, least) {
  const count = Math.floor(value);
  if (!(count >= least)) throw problems.outOfRange(name, `>= ${least}`, value);
  return count;
}

/** @param {unknown} visit */
function checkFunction(visit) {
  if (typeof visit !== "function") throw problems.invalidType("fn", "function", visit);
}

/**
 * Gives a controller whose signal follows another.
 * @param {AbortSignal | undefined} outer
 */
function controllerUnder(outer) {
  const controller = new (require("../../web/events.cjs").AbortController)();
  if (outer?.aborted) controller.abort(outer.reason);
  else outer?.addEventListener("abort", () => controller.abort(outer.reason), { signal: /** @type {any} */ (controller.signal) });
  return /** @type {AbortController} */ (/** @type {unknown} */ (controller));
}

/**
 * Yields each chunk with what visit gave for it, in order, while it visits others ahead.
 * @type {(stream: any, visit: Visitor, options?: Options) => AsyncGenerator<{ chunk: any, result: any }>}
 */
function visited(stream, visit, options) {
  checkFunction(visit);
  const outer = signalOf(options ?? undefined);
  const concurrency = atLeast(options?.concurrency ?? 1, "options.concurrency", 1);
  const ahead = concurrency + atLeast(options?.highWaterMark ?? concurrency - 1, "options.highWaterMark", 0);

  /** @type {Promise<{ chunk: any, result: any } | undefined>[]} Undefined marks the end. */
  const outcomes = [];
  let running = 0;
  let stopped = false;
  let change = Promise.withResolvers();

  function changed() {
    change.resolve(undefined);
    change = Promise.withResolvers();
  }

  /** @param {(typeof outcomes)[0]} outcome */
  function add(outcome) {
    running++;
    outcomes.push(outcome);
    outcome.catch(() => (stopped = true)).then(() => (running--, changed()));
    changed();
  }

  /** @param {AbortSignal} signal */
  async function produce(signal) {
    const run = async (/** @type {unknown} */ chunk) => ({ chunk, result: await visit(chunk, { signal }) });
    try {
      for await (const chunk of stream) {
        if (stopped) break;
        checkAborted(signal);
        add(run(chunk));
        while (!stopped && (running >= concurrency || outcomes.length >= ahead)) await change.promise;
      }
      add(Promise.resolve(undefined));
    } catch (error) {
      add(Promise.reject(error));
    }
  }

  return (async function* () {
    const controller = controllerUnder(outer);
    produce(controller.signal);
    try {
      for (;;) {
        while (outcomes.length === 0) await change.promise;
        const outcome = await outcomes[0];
        if (!outcome) return;
        checkAborted(outer);
        yield outcome;
        outcomes.shift();
        changed();
      }
    } finally {
      stopped = true;
      controller.abort();
      changed();
    }
  })();
}

/** @type {(generate: () => AsyncGenerator<unknown>) => Emitter} */
const streamOf = (generate) => from(Readable, generate());

/** @type {Operator} */
function map(stream, visit, options) {
  const all = visited(stream, visit, options);
  return streamOf(async function* () {
    for await (const { result } of all) yield result;
  });
}

/** @type {Operator} */
function flatMap(stream, visit, options) {
  const all = visited(stream, visit, options);
  return streamOf(async function* () {
    for await (const { result } of all) yield* result;
  });
}

/** @type {Operator} */
function filter(stream, visit, options) {
  const all = visited(stream, visit, options);
  return streamOf(async function* () {
    for await (const { chunk, result } of all) if (result) yield chunk;
  });
}

/** @type {(stream: any, count: unknown, options?: Options) => Emitter} */
function drop(stream, count, options) {
  const signal = signalOf(options ?? undefined);
  let left = atLeast(Math.ceil(Number(count)) || 0, "number", 0);
  return streamOf(async function* () {
    checkAborted(signal);
    for await (const chunk of stream) {
      checkAborted(signal);
      if (left-- <= 0) yield chunk;
    }
  });
}

/** @type {(stream: any, count: unknown, options?: Options) => Emitter} */
function take(stream, count, options) {
  const signal = signalOf(options ?? undefined);
  let left = atLeast(Math.ceil(Number(count)) || 0, "number", 0);
  return streamOf(async function* () {
    checkAborted(signal);
    for await (const chunk of stream) {
      checkAborted(signal);
      if (left-- > 0) yield chunk;
      if (left <= 0) return;
    }
  });
}

/** @type {(stream: any, visit: Visitor, options?: Options) => Promise<void>} */
async function forEach(stream, visit, options) {
  for await (const _ of visited(stream, visit, options)) void _;
}

/** @type {Consumer} */
async function find(stream, visit, options) {
  for await (const { chunk, result } of visited(stream, visit, options)) if (result) return chunk;
}

/** @type {Consumer} */
async function some(stream, visit, options) {
  for await (const { result } of visited(stream, visit, options)) if (result) return true;
  return false;
}

/** @type {Consumer} */
async function every(stream, visit, options) {
  for await (const { result } of visited(stream, visit, options)) if (!result) return false;
  return true;
}

/** @type {(stream: any, options?: Options) => Promise<unknown[]>} */
async function toArray(stream, options) {
  const signal = signalOf(options ?? undefined);
  const chunks = [];
  for await (const chunk of stream) {
    checkAborted(signal);
    chunks.push(chunk);
  }
  return chunks;
}

/** @type {(stream: any, reducer: Function, ...rest: [initial?: unknown, options?: Options]) => Promise<unknown>} */
async function reduce(stream, reducer, ...rest) {
  checkFunction(reducer);
  const outer = signalOf(rest[1] ?? undefined);
  if (outer?.aborted) stream.on("error", () => {}).destroy(problems.aborted(outer));
  const controller = controllerUnder(outer);
  let [total, begun] = [rest[0], rest.length > 0];
  try {
    for await (const chunk of stream) {
      checkAborted(outer);
      total = begun ? await reducer(total, chunk, { signal: controller.signal }) : chunk;
      begun = true;
    }
  } finally {
    controller.abort();
  }
  if (!begun) throw problems.missing("Reduce of an empty stream requires an initial value");
  return total;
}

/** @type {(stream: any, next: unknown, options?: Options) => unknown} */
function compose(stream, next, options) {
  const signal = signalOf(options ?? undefined);
  if (status.isNodeStream(next) && !status.isWritable(next)) throw problems.invalidValue("stream", next);
  const composed = require("./compose.cjs").compose(stream, next);
  return signal ? require("./finished.cjs").addAbortSignal(signal, composed) : composed;
}

module.exports = { compose, drop, every, filter, find, flatMap, forEach, map, reduce, some, take, toArray };
