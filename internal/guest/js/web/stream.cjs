// The classes of the Streams standard. Each file in stream is loaded when one of its classes is first read.
//
// A public class checks its arguments and hands the work to a core (Source, ByteSource or Sink), which holds all that a
// stream, its controller and its reader or writer share. Pipes, tees and transforms work on cores, which no script can patch.
"use strict";

module.exports = {
  get ByteLengthQueuingStrategy() {
    return require("./stream/strategy.cjs").ByteLengthQueuingStrategy;
  },
  get CountQueuingStrategy() {
    return require("./stream/strategy.cjs").CountQueuingStrategy;
  },
  get ReadableByteStreamController() {
    return require("./stream/byob.cjs").ReadableByteStreamController;
  },
  get ReadableStream() {
    return require("./stream/readable.cjs").ReadableStream;
  },
  get ReadableStreamBYOBReader() {
    return require("./stream/byob.cjs").ReadableStreamBYOBReader;
  },
  get ReadableStreamBYOBRequest() {
    return require("./stream/byob.cjs").ReadableStreamBYOBRequest;
  },
  get ReadableStreamDefaultController() {
    return require("./stream/readable.cjs").ReadableStreamDefaultController;
  },
  get ReadableStreamDefaultReader() {
    return require("./stream/readable.cjs").ReadableStreamDefaultReader;
  },
  get TransformStream() {
    return require("./stream/transform.cjs").TransformStream;
  },
  get TransformStreamDefaultController() {
    return require("./stream/transform.cjs").TransformStreamDefaultController;
  },
  get WritableStream() {
    return require("./stream/writable.cjs").WritableStream;
  },
  get WritableStreamDefaultController() {
    return require("./stream/writable.cjs").WritableStreamDefaultController;
  },
  get WritableStreamDefaultWriter() {
    return require("./stream/writable.cjs").WritableStreamDefaultWriter;
  },
  /** @param {unknown} stream Tells whether a ReadableStream was ever read or canceled. */
  isDisturbed: (stream) => require("./stream/readable.cjs").sourceOf(stream).disturbed,
};
