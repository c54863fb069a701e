// pipe and unpipe, and the ties to streams of the old kind, which only emit data and end.
"use strict";

const { nextTick } = require("../../web/timers.cjs");
const { Subscriptions } = require("../events/waiting.cjs");
const status = require("./status.cjs");

/** @type {(source: Emitter, destination: Emitter, options?: { end?: boolean }) => Emitter} */
function pipe(source, destination, options) {
  const reading = source._readableState;
  const ties = new Subscriptions();
  let tied = true;
  let hearsDrain = false;
  const cut = () => source.unpipe(destination);

  function block() {
    if (tied) {
      if (reading.pipes.includes(destination)) (reading.awaitDrainWriters ??= new Set()).add(destination);
      source.pause();
    }
    if (!hearsDrain) ties.add(destination, "drain", unblock);
    hearsDrain = true;
  }

  function unblock() {
    reading.awaitDrainWriters?.delete(destination);
    if (!reading.awaitDrainWriters?.size && source.listenerCount("data") > 0) source.resume();
  }

  /** @param {unknown} error */
  function failed(error) {
    cut();
    destination.removeListener("error", failed);
    if (destination.listenerCount("error") > 0) return;
    const state = status.stateOf(destination);
    if (state?.life && !state.errorEmitted) state.life.fail(error);
    else destination.emit("error", error); // to be thrown, as it would have been without the pipe
  }

  reading.pipes.push(destination);
  const atEnd = options?.end === false || status.isStdio(destination) ? cut : () => destination.end();
  if (reading.endEmitted) nextTick(atEnd);
  else ties.add(source, "end", atEnd);

  ties.add(destination, "unpipe", (from, notice) => {
    if (from !== source || notice?.hasUnpiped !== false) return;
    notice.hasUnpiped = true; // of two pipes between the same streams, one is cut
    tied = false;
    ties.clear();
    destination.removeListener("error", failed);
    const wasBlocking = hearsDrain && reading.awaitDrainWriters;
    if (wasBlocking && (!destination._writableState || destination._writableState.needDrain)) unblock();
  });
  ties.add(source, "data", (chunk) => {
    if (destination.write(chunk) === false) block();
  });
  (destination.prependListener ?? destination.on).call(destination, "error", failed);
  ties.add(destination, "close", cut);
  ties.add(destination, "finish", cut);

  destination.emit("pipe", source);
  if (destination.writableNeedDrain === true) block();
  else if (!reading.flowing) source.resume();
  return destination;
}

/** @type {(source: Emitter, destination?: Emitter) => Emitter} */
function unpipe(source, destination) {
  const { pipes } = source._readableState;
  const index = pipes.indexOf(destination);
  if (pipes.length === 0 || (destination && index < 0)) return source;
  const removed = destination ? pipes.splice(index, 1) : pipes.splice(0);
  if (pipes.length === 0) source.pause();
  for (const each of removed) each.emit("unpipe", source, { hasUnpiped: false });
  return source;
}

/**
 * Is the pipe of a bare Stream.
 * @type {(source: Emitter, destination: Emitter, options?: { end?: boolean }) => Emitter}
 */
function pipeEvents(source, destination, options) {
  const ties = new Subscriptions();
  const ends = options?.end !== false && !status.isStdio(destination);
  ties.add(source, "data", (chunk) => destination.writable && destination.write(chunk) === false && source.pause?.());
  ties.add(destination, "drain", () => source.readable && source.resume?.());
  ties.add(source, "end", () => (ties.clear(), ends && destination.end()));
  ties.add(source, "close", () => (ties.clear(), ends && destination.destroy?.()));
  ties.add(destination, "close", () => ties.clear());
  for (const stream of [source, destination]) {
    ties.add(stream, "error", (error) => {
      const heard = stream.listenerCount("error") > 1;
      ties.clear();
      if (!heard) stream.emit("error", error);
    });
  }
  destination.emit("pipe", source);
  return destination;
}

/**
 * Makes a stream of the old kind the source of a Readable.
 * @type {(readable: Emitter, old: Emitter) => Emitter}
 */
function wrap(readable, old) {
  let paused = false;
  old.on("data", (/** @type {unknown} */ chunk) => {
    if (readable.push(chunk) || !old.pause) return;
    paused = true;
    old.pause();
  });
  old.on("end", () => readable.push(null));
  old.on("error", (/** @type {unknown} */ error) => readable._readableState.life.fail(error));
  for (const name of ["close", "destroy"]) old.on(name, () => readable.destroy());
  readable._read = () => {
    if (!paused) return;
    paused = false;
    old.resume?.();
  };
  for (const [name, member] of Object.entries(old)) if (typeof member === "function") readable[name] ??= member.bind(old);
  return readable;
}

/** @type {(old: Emitter, options?: object) => Emitter} */
function wrapped(old, options) {
  const readable = new (require("./readable.cjs").Readable)({
    objectMode: old.readableObjectMode ?? old.objectMode ?? true,
    ...options,
    /** @type {(error: unknown, callback: Function) => void} */
    destroy(error, callback) {
      status.destroy(old, error);
      callback(error);
    },
  });
  return wrap(readable, old);
}

module.exports = { pipe, pipeEvents, unpipe, wrap, wrapped };
