// CompressionStream and DecompressionStream.
"use strict";

const { Coder, flushes } = require("../node/zlib/coder.cjs");
const { coded, expose, wrongType, wrongValue } = require("./contract.cjs");
const { ReadableStream, WritableStream } = require("./stream.cjs");

/** @type {Record<string, CoderOptions>} */
const formats = {
  brotli: { format: "brotli", level: 11, windowBits: 22 },
  deflate: { format: "zlib", level: -1, windowBits: 15 },
  "deflate-raw": { format: "raw", level: -1, windowBits: 15 },
  gzip: { format: "gzip", level: -1, windowBits: 15 },
};

const pieceSize = 64 * 1024;

/** @param {unknown} chunk */
function bytesOf(chunk) {
  if (ArrayBuffer.isView(chunk)) return new Uint8Array(chunk.buffer, chunk.byteOffset, chunk.byteLength);
  if (chunk instanceof ArrayBuffer) return new Uint8Array(chunk);
  if (typeof chunk === "string") return new Uint8Array(natives.encode(chunk.toWellFormed())); // Node takes these, though browsers don't
  throw wrongType("chunk", "an ArrayBuffer or a view of one");
}

/**
 * Gives both ends of a coder. A TransformStream would decode all of a chunk at once, and a small one may hold gigabytes.
 * Here a write pauses whenever a piece of output is waiting to be read.
 * @param {"encoder" | "decoder"} kind
 * @param {unknown} format
 */
function endsOf(kind, format) {
  if (!Object.hasOwn(formats, `${format}`)) throw wrongValue("format", `one of ${Object.keys(formats).join(", ")}`);
  const coder = new Coder(kind, formats[`${format}`]);
  /** @type {any} */
  let output;
  /** @type {any} */
  let input;
  /** @type {PromiseWithResolvers<void> | undefined} */
  let room;

  /** @param {unknown} reason */
  function fail(reason) {
    coder.close();
    room?.reject(reason);
    output.error(reason);
    input.error(reason);
  }

  /** @type {(chunk: unknown, flush: number) => Promise<void>} */
  async function feed(chunk, flush) {
    try {
      for (const piece of coder.run(bytesOf(chunk).slice(), flush, pieceSize)) {
        output.enqueue(piece);
        if (output.desiredSize <= 0) await (room = Promise.withResolvers()).promise;
      }
    } catch (error) {
      const { code, message } = /** @type {any} */ (error) ?? {};
      const reason = /^(Z_|ERR__)/.test(code) ? coded(TypeError, code, message) : error;
      fail(reason);
      throw reason;
    }
  }

  return {
    readable: new ReadableStream(
      { start: (/** @type {unknown} */ controller) => void (output = controller), pull: () => room?.resolve(), cancel: fail },
      { highWaterMark: pieceSize, size: (/** @type {Uint8Array} */ piece) => piece.length },
    ),
    writable: new WritableStream({
      start: (/** @type {unknown} */ controller) => void (input = controller),
      write: (/** @type {unknown} */ chunk) => feed(chunk, flushes.none),
      close: () => feed(new Uint8Array(), flushes.finish).then(() => output.close()),
      abort: fail,
    }),
  };
}

class CompressionStream {
  #ends;

  /** @param {string} format */
  constructor(format) {
    this.#ends = endsOf("encoder", format);
  }

  get readable() {
    return this.#ends.readable;
  }

  get writable() {
    return this.#ends.writable;
  }
}

class DecompressionStream {
  #ends;

  /** @param {string} format */
  constructor(format) {
    this.#ends = endsOf("decoder", format);
  }

  get readable() {
    return this.#ends.readable;
  }

  get writable() {
    return this.#ends.writable;
  }
}

expose(CompressionStream, DecompressionStream);

module.exports = { CompressionStream, DecompressionStream };
