// toWeb and fromWeb, and what node:stream needs to know of the web's streams.
"use strict";

const { nextTick } = require("../../web/timers.cjs");
const web = require("../../web/stream.cjs");
const { Duplex } = require("./duplex.cjs");
const { finished } = require("./finished.cjs");
const problems = require("./problems.cjs");
const { Readable } = require("./readable.cjs");
const status = require("./status.cjs");
const { Writable } = require("./writable.cjs");

/** @typedef {(error?: unknown) => void} Callback */

/**
 * Gives the workings of a web stream, which can be watched without its lock.
 * @param {unknown} stream
 */
function coreOf(stream) {
  if (status.isWebReadable(stream)) return require("../../web/stream/readable.cjs").sourceOf(stream);
  return require("../../web/stream/writable.cjs").sinkOf(stream);
}

/** @type {(promise: Promise<unknown>, callback: Callback) => void} It leaves the promise, so that what is thrown is no rejection. */
const follow = (promise, callback) => void promise.then(() => nextTick(callback), (error) => nextTick(callback, error ?? problems.aborted()));

/**
 * Gives a Node stream that reads from one web stream, writes to another, or both.
 * @param {{ readable?: ReadableStream, writable?: WritableStream }} pair
 * @param {StreamClass} type
 * @param {any} options
 */
function fromWeb({ readable, writable }, type, options = {}) {
  if (typeof options !== "object" || options === null) throw problems.invalidType("options", "object", options);
  const [reader, writer] = [readable?.getReader(), writable?.getWriter()];
  const { allowHalfOpen = false, decodeStrings, encoding, highWaterMark, objectMode, signal } = options;
  const stream = new type({ allowHalfOpen, decodeStrings, encoding, highWaterMark, objectMode, signal });
  /** @param {unknown} error */
  const fail = (error) => status.destroy(stream, error);
  /** @type {Set<object>} Those that have not closed or failed. */
  const open = new Set([reader, writer].filter((half) => half !== undefined));

  if (reader) {
    stream._read = () => void reader.read().then(({ value, done }) => stream.push(done ? null : value)).catch(fail);
    reader.closed.then(() => open.delete(reader), (error) => (open.delete(reader), fail(error)));
  }
  if (writer) {
    /** @type {(chunk: unknown, encoding: string, callback: Callback) => void} */
    stream._write = (chunk, _encoding, callback) => follow(writer.ready.then(() => writer.write(chunk)), callback);
    stream._final = (/** @type {Callback} */ callback) => follow(writer.close(), callback);
    const closed = () => stream.writableEnded || fail(problems.prematureClose());
    writer.closed.then(() => (open.delete(writer), closed()), (error) => (open.delete(writer), fail(error)));
  }
  /** @type {(error: unknown, callback: Callback) => void} */
  stream._destroy = (error, callback) => {
    const endings = [];
    if (reader && open.has(reader)) endings.push(reader.cancel(error));
    if (writer && open.has(writer)) endings.push(error ? writer.abort(error) : writer.close());
    follow(Promise.allSettled(endings), () => callback(error));
  };
  return stream;
}

/** @type {(stream: any, options?: object) => Emitter} */
function readableFromWeb(stream, options) {
  if (!status.isWebReadable(stream)) throw problems.invalidType("readableStream", "ReadableStream", stream);
  return fromWeb({ readable: stream }, Readable, options);
}

/** @type {(stream: any, options?: object) => Emitter} */
function writableFromWeb(stream, options) {
  if (!status.isWebWritable(stream)) throw problems.invalidType("writableStream", "WritableStream", stream);
  return fromWeb({ writable: stream }, Writable, options);
}

/** @type {(pair: any, options?: object) => Emitter} */
function duplexFromWeb(pair, options) {
  if (!status.isWebPair(pair)) throw problems.invalidType("pair", "{ readable: ReadableStream, writable: WritableStream }", pair);
  return fromWeb(pair, Duplex, options);
}

/** @param {any} error */
const forWeb = (error) => (error?.code === "ERR_STREAM_PREMATURE_CLOSE" ? Object.assign(problems.aborted(), { cause: error }) : error);

/** @type {(stream: any, options?: { strategy?: object }) => unknown} */
function readableToWeb(stream, options) {
  if (!stream?._readableState) throw problems.invalidType("streamReadable", "stream.Readable", stream);
  if (!status.isReadable(stream)) return new web.ReadableStream({ start: (/** @type {any} */ controller) => controller.close() });
  const { readableHighWaterMark: highWaterMark, readableObjectMode: objects } = stream;
  let canceled = false;
  const source = {
    /** @param {any} controller */
    start(controller) {
      stream.pause().on("data", (/** @type {any} */ chunk) => {
        if (canceled) return;
        controller.enqueue(objects || typeof chunk === "string" ? chunk : new Uint8Array(chunk));
        if (controller.desiredSize <= 0) stream.pause();
      });
      finished(stream, { writable: false }, (/** @type {unknown} */ error) => {
        if (error) controller.error(forWeb(error));
        else if (!canceled) controller.close();
      });
    },
    pull: () => void stream.resume(),
    /** @param {unknown} reason */
    cancel(reason) {
      canceled = true;
      status.destroy(stream, reason);
    },
  };
  const size = (/** @type {any} */ chunk) => (objects ? 1 : chunk.length);
  return new web.ReadableStream(source, options?.strategy ?? { highWaterMark, size });
}

/** @param {any} stream */
function writableToWeb(stream) {
  if (!status.canWrite(stream)) throw problems.invalidType("streamWritable", "stream.Writable", stream);
  if (status.isWritable(stream) === false) {
    const spent = new web.WritableStream();
    spent.close();
    return spent;
  }
  /** @type {Promise<void>} */
  const done = new Promise((resolve, reject) => {
    finished(stream, { readable: false }, (/** @type {unknown} */ error) => (error ? reject(forWeb(error)) : resolve()));
  });
  /** @type {PromiseWithResolvers<void> | undefined} */
  let room;
  let closing = false;
  stream.on("drain", () => room?.resolve());
  const sink = {
    /** @param {any} controller */
    start(controller) {
      /** @param {unknown} error */
      const fail = (error) => (room?.reject(error), controller.error(error));
      done.then(() => closing || fail(problems.aborted()), fail);
    },
    /** @param {unknown} chunk */
    write: (chunk) => (stream.write(chunk) ? undefined : (room = Promise.withResolvers()).promise),
    close: () => ((closing = true), stream.end(), done),
    /** @param {unknown} reason */
    abort: (reason) => status.destroy(stream, reason),
  };
  return new web.WritableStream(sink, { highWaterMark: stream.writableObjectMode ? stream.writableHighWaterMark : 1 });
}

/** @param {any} stream */
function duplexToWeb(stream) {
  if (!stream?._readableState || !stream._writableState) throw problems.invalidType("duplex", "stream.Duplex", stream);
  return { writable: writableToWeb(stream), readable: readableToWeb(stream) };
}

module.exports = {
  duplexFromWeb,
  duplexToWeb,
  /** @type {(stream: unknown, error: unknown) => void} */
  failWeb: (stream, error) => coreOf(stream).fail(error),
  readableFromWeb,
  readableToWeb,
  /** @type {(stream: unknown) => Promise<unknown>} */
  webEnding: (stream) => coreOf(stream).ended.promise,
  /** @type {(stream: unknown) => string} */
  webState: (stream) => coreOf(stream).status,
  writableFromWeb,
  writableToWeb,
};
