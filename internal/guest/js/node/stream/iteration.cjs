// A Readable as an async iterator, and an iterable as a Readable.
"use strict";

const { nextTick } = require("../../web/timers.cjs");
const problems = require("./problems.cjs");
const status = require("./status.cjs");

/** @type {(stream: Emitter, options?: { destroyOnReturn?: boolean }) => AsyncGenerator<any>} */
function iterate(stream, options = {}) {
  if (typeof options !== "object" || options === null) throw problems.invalidType("options", "object", options);
  const readable = typeof stream.read === "function" ? stream : require("./pipe.cjs").wrapped(stream, { objectMode: true });
  return Object.assign(chunksOf(readable, options), { stream: readable });
}

/** @type {(stream: Emitter, options: { destroyOnReturn?: boolean }) => AsyncGenerator<any>} */
async function* chunksOf(stream, { destroyOnReturn }) {
  /** @type {(value?: unknown) => void} */
  let wake = () => {};
  /** @type {{ error: unknown } | undefined} */
  let ending;
  const changed = () => wake();
  stream.on("readable", changed);
  const stopWatching = require("./finished.cjs").finished(stream, { writable: false }, (/** @type {unknown} */ error) => {
    ending = { error };
    wake();
  });
  try {
    for (;;) {
      const chunk = stream.destroyed ? null : stream.read();
      if (chunk !== null) yield chunk;
      else if (!ending) await new Promise((resolve) => (wake = resolve));
      else if (ending.error) throw ending.error;
      else return;
    }
  } finally {
    if ((ending?.error || destroyOnReturn !== false) && (!ending || stream._readableState?.autoDestroy)) {
      status.destroy(stream);
    } else {
      stream.removeListener("readable", changed);
      stopWatching();
    }
  }
}

/** @type {(type: any, iterable: any, options?: object) => Emitter} */
function from(type, iterable, options) {
  const isWhole = typeof iterable === "string" || iterable instanceof require("../buffer.cjs").Buffer;
  if (!status.isIterable(iterable)) throw problems.invalidType("iterable", "Iterable", iterable);
  const isAsync = Boolean(iterable[Symbol.asyncIterator]);
  const iterator = isWhole ? [iterable].values() : iterable[isAsync ? Symbol.asyncIterator : Symbol.iterator]();
  let pulling = false;

  /** Until it meets a promise, it runs within _read. */
  async function pull() {
    pulling = true;
    try {
      for (let wanted = true; wanted; ) {
        const { value, done } = isAsync ? await iterator.next() : iterator.next();
        if (done) return void readable.push(null);
        const chunk = typeof value?.then === "function" ? await value : value;
        if (chunk === null) throw problems.nullValue();
        wanted = readable.push(chunk);
      }
      pulling = false;
    } catch (error) {
      readable.destroy(error);
    }
  }

  /** @param {unknown} error */
  async function close(error) {
    if (error && typeof iterator.throw === "function") {
      const { value, done } = await iterator.throw(error);
      await value;
      if (done) return;
    }
    if (typeof iterator.return === "function") await (await iterator.return()).value;
  }

  const readable = new type({ objectMode: true, ...(!isWhole && { highWaterMark: 1 }), ...options });
  readable._read = () => void (pulling || pull());
  readable._destroy = (/** @type {unknown} */ error, /** @type {() => void} */ callback) => {
    close(error).then(() => nextTick(callback, error), (thrown) => nextTick(callback, thrown || error));
  };
  return readable;
}

module.exports = { from, iterate };
