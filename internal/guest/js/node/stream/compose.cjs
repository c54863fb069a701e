// Duplexes that are made of other things: Duplex.from, compose and duplexPair.
"use strict";

const { nextTick } = require("../../web/timers.cjs");
const { Duplex, PassThrough } = require("./duplex.cjs");
const { finished } = require("./finished.cjs");
const { from } = require("./iteration.cjs");
const problems = require("./problems.cjs");
const { Readable } = require("./readable.cjs");
const status = require("./status.cjs");

/** @typedef {(error?: unknown) => void} Callback */

/**
 * Gives a Duplex that writes to one stream and reads from another. Either may be missing.
 * @param {{ readable?: Emitter, writable?: Emitter, outcome?: Promise<unknown> }} parts It doesn't finish before the outcome.
 */
function join({ readable, writable, outcome }) {
  const duplex = new Duplex({
    readable: Boolean(readable),
    writable: Boolean(writable),
    readableObjectMode: Boolean(readable?.readableObjectMode),
    writableObjectMode: Boolean(writable?.writableObjectMode),
  });
  /** @type {Callback} */
  const fail = (error) => void (error && duplex.destroy(error));
  outcome?.catch(fail);

  if (writable) {
    const written = new Promise((resolve) => finished(writable, { readable: false }, resolve));
    written.then(fail);
    /** @type {(chunk: unknown, encoding: string, callback: Callback) => void} */
    duplex._write = (chunk, encoding, callback) => (writable.write(chunk, encoding) ? callback() : writable.once("drain", callback));
    /** @param {Callback} callback */
    duplex._final = (callback) => {
      writable.end();
      Promise.all([written, outcome]).then(([error]) => nextTick(callback, error), fail);
    };
  }
  if (readable) {
    finished(readable, { writable: false }, (/** @type {unknown} */ error) => (error ? fail(error) : duplex.push(null)));
    readable.pause().on("data", (/** @type {unknown} */ chunk) => duplex.push(chunk) || readable.pause());
    duplex._read = () => readable.resume();
  }
  /** @type {(error: unknown, callback: Callback) => void} */
  duplex._destroy = (error, callback) => {
    const complete = duplex.readableEnded && duplex.writableFinished;
    if (!complete) error ||= problems.aborted();
    if (error) for (const part of [readable, writable]) status.destroy(part, error);
    callback(error);
  };
  return duplex;
}

/**
 * A function is given what is written, as an iterable. An async generator's output can be read.
 * @type {(body: Function, name: string) => Emitter}
 */
function fromFunction(body, name) {
  const controller = new (require("../../web/events.cjs").AbortController)();
  const input = new PassThrough({ objectMode: true, highWaterMark: 1 });
  const result = body(input.iterator({ destroyOnReturn: false }), { signal: controller.signal });
  if (status.canRead(result) && status.canWrite(result)) return result;
  let duplex;
  if (status.isIterable(result)) {
    const output = from(Readable, result);
    output.once("end", () => input.resume()); // it may not have wanted all
    duplex = join({ writable: input, readable: output });
  } else if (typeof result?.then === "function") {
    const outcome = Promise.resolve(result).then((value) => {
      if (value !== undefined && value !== null) throw problems.invalidReturn("nothing", name);
      input.resume();
    });
    duplex = join({ writable: input, outcome });
  } else {
    throw problems.invalidReturn("an Iterable, an AsyncIterable or a Promise", name);
  }
  return duplex.once("close", () => controller.abort());
}

/** @type {(body: any, name: string) => Emitter} */
function duplexFrom(body, name) {
  const [reads, writes] = [status.canRead(body), status.canWrite(body)];
  if (reads && writes) return body;
  if (reads) return join({ readable: typeof body.read === "function" ? body : require("./pipe.cjs").wrapped(body) });
  if (writes) return join({ writable: body });
  if (status.isWebReadable(body)) return join({ readable: require("./adapters.cjs").readableFromWeb(body) });
  if (status.isWebWritable(body)) return join({ writable: require("./adapters.cjs").writableFromWeb(body) });
  if (typeof body === "function") return fromFunction(body, name);
  if (status.isIterable(body)) return from(Duplex, body, { writable: false });
  if (typeof body?.readable === "object" || typeof body?.writable === "object") {
    const part = (/** @type {any} */ half) => (!half || status.isNodeStream(half) ? half : duplexFrom(half, name));
    return join({ readable: part(body.readable), writable: part(body.writable) });
  }
  if (typeof body?.arrayBuffer === "function") return duplexFrom(body.arrayBuffer(), name);
  if (typeof body?.then !== "function") throw problems.invalidType(name, "Blob, Stream, Iterable, AsyncIterable, Function or Promise", body);
  const duplex = new Duplex({ objectMode: true, writable: false, read() {} });
  /** @param {unknown} value */
  const give = (value) => (value === undefined || value === null || duplex.push(value), duplex.push(null));
  body.then(give, (/** @type {unknown} */ error) => status.destroy(duplex, error));
  return duplex;
}

/** @param {any[]} stages */
function compose(...stages) {
  if (stages.length === 0) throw problems.missing('The "streams" argument must be specified');
  if (stages.length === 1) return duplexFrom(stages[0], "body");
  /** @type {Emitter[]} */
  const streams = stages.map((stage, index) => (status.isNodeStream(stage) ? stage : duplexFrom(stage, `streams[${index}]`)));
  for (const [index, stream] of streams.entries()) {
    const fits = (index === 0 || status.isWritable(stream)) && (index === streams.length - 1 || status.isReadable(stream));
    if (!fits) throw problems.invalidValue(`streams[${index}]`, stages[index]);
  }
  const [first, last] = [streams[0], streams[streams.length - 1]];
  const outcome = require("./promises.cjs").pipeline(streams);
  const readable = status.isReadable(last) ? last : undefined;
  const duplex = join({ writable: status.isWritable(first) ? first : undefined, readable, outcome });
  if (!duplex.readable && !duplex.writable) outcome.then(() => duplex.destroy(), () => {});
  return duplex;
}

/** @param {object} [options] */
function duplexPair(options) {
  const pair = [new Duplex(options), new Duplex(options)];
  for (const [writer, reader] of [pair, pair.toReversed()]) {
    /** @type {Callback | undefined} */
    let held;
    reader._read = () => {
      const callback = held;
      held = undefined;
      callback?.();
    };
    /** @type {(chunk: any, encoding: string, callback: Callback) => void} */
    writer._write = (chunk, _encoding, callback) => {
      if (chunk.length === 0) return nextTick(callback);
      reader.push(chunk);
      held = callback;
    };
    writer._final = (/** @type {Callback} */ callback) => reader.once("end", callback).push(null);
  }
  return pair;
}

module.exports = { compose, duplexFrom, duplexPair };
