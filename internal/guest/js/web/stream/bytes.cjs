// The core of a ReadableStream of bytes, whose reads may bring the memory that they are to be read into.
"use strict";

const { invalidState } = require("./parts.cjs");
const { Source } = require("./source.cjs");

/**
 * @typedef {import("./source.cjs").Read} Read
 * @typedef {Uint8Array<ArrayBuffer>} Bytes
 */

/**
 * Takes a view's memory from whoever gave it, so that only one side can see it at a time.
 * @param {ArrayBufferView} view
 */
function seize({ buffer, byteOffset, byteLength }) {
  return new Uint8Array(/** @type {ArrayBuffer} */ (buffer).transferToFixedLength(), byteOffset, byteLength);
}

const endedEarly = () => invalidState("The stream ended within an element");

/** The memory of one read. */
class Target {
  filled = 0;

  /**
   * @param {Bytes} bytes
   * @param {any} [View] The class of the reader's own view. Without it, the stream made this memory for a default reader.
   * @param {number} least How many elements end the read.
   */
  constructor(bytes, View, least = 1) {
    this.bytes = bytes;
    // A view forgets where it lay once its buffer is transferred.
    this.place = { byteOffset: bytes.byteOffset, byteLength: bytes.length, capacity: bytes.buffer.byteLength };
    this.View = View;
    /** @type {number} */
    this.unit = View?.BYTES_PER_ELEMENT ?? 1;
    this.least = least * this.unit;
  }

  get room() {
    return this.bytes.subarray(this.filled);
  }

  /** Gives the memory to the reader, as a view of the whole elements in it. */
  result() {
    const { buffer, byteOffset } = this.bytes;
    return new (this.View ?? Uint8Array)(buffer, byteOffset, Math.floor(this.filled / this.unit));
  }
}

class ByteSource extends Source {
  /** @type {Target | undefined} Its read is gone, but the underlying source may still be writing to it. */
  #orphan;
  /** @type {{ view: Bytes | null } | undefined} The memory that the underlying source has been shown. */
  #offer;
  /** How much of the first chunk has been read. The queue's size leaves that out. */
  #consumed = 0;
  #chunkSize;

  /**
   * @param {import("./source.cjs").Hooks} hooks
   * @param {number} highWaterMark
   * @param {number} [chunkSize] How much memory to make for a read that brings none.
   */
  constructor(hooks, highWaterMark, chunkSize) {
    super(hooks, { highWaterMark });
    this.#chunkSize = chunkSize;
  }

  /** What the underlying source is to fill next. */
  get target() {
    return this.#orphan ?? this.reads.first?.target;
  }

  get offer() {
    return (this.#offer ??= this.target && { view: this.target.room });
  }

  #withdraw() {
    if (this.#offer) this.#offer.view = null;
    this.#offer = undefined;
  }

  /** @param {Read} read */
  wait(read) {
    if (this.#chunkSize) read.target ??= new Target(new Uint8Array(this.#chunkSize));
    super.wait(read);
  }

  /**
   * @param {ArrayBufferView} view
   * @param {number} least
   * @param {Read} read
   */
  readInto(view, least, read) {
    this.disturbed = true;
    if (this.status === "errored") return read.reject(this.error);
    // A subclass, such as Buffer, comes back as the class that it extends.
    const name = /** @type {Uint8Array} */ (view)[Symbol.toStringTag];
    const target = (read.target = new Target(seize(view), globalThis[name], least));
    if (this.target) return this.reads.push(read); // the source has been asked already
    if (this.status === "closed") return read.resolve({ value: target.result(), done: true });
    if (this.#fill(target)) {
      this.refill();
      return read.resolve({ value: target.result(), done: false });
    }
    this.wait(read);
    if (this.closing) this.fail(endedEarly());
  }

  take() {
    const rest = this.chunks.first.subarray(this.#consumed);
    this.chunks.size += this.#consumed;
    this.#consumed = 0;
    this.chunks.shift();
    return rest;
  }

  /**
   * Moves queued bytes to a target, and tells whether it has enough.
   * @param {Target} target
   */
  #fill(target) {
    const reach = Math.min(target.filled + this.chunks.size, target.bytes.length);
    const enough = reach >= target.least;
    const end = enough ? reach - (reach % target.unit) : reach;
    while (target.filled < end) {
      const chunk = this.chunks.first;
      const piece = chunk.subarray(this.#consumed, this.#consumed + end - target.filled);
      target.bytes.set(piece, target.filled);
      target.filled += piece.length;
      this.#consumed += piece.length;
      this.chunks.size -= piece.length;
      if (this.#consumed === chunk.length) this.take();
    }
    return enough;
  }

  /** @param {Bytes} bytes */
  #store(bytes) {
    if (bytes.length > 0) this.chunks.push(bytes, bytes.length);
  }

  /** Serves waiting reads from the queue, and asks for more. */
  #serve() {
    for (let read; !this.chunks.isEmpty && (read = this.reads.first); ) {
      const own = read.target?.View ? read.target : undefined;
      if (own && !this.#fill(own)) break;
      this.reads.shift().resolve({ value: own ? own.result() : this.take(), done: false });
    }
    this.pull();
  }

  /**
   * Takes back the memory that was offered. What an orphan holds is kept for later reads.
   * @param {Target} target
   * @param {ArrayBufferLike} buffer Where that memory is now.
   */
  #reclaim(target, buffer) {
    this.#withdraw();
    target.bytes = seize({ ...target.place, buffer });
    if (target !== this.#orphan) return;
    this.#orphan = undefined;
    if (this.status === "readable") this.#store(target.bytes.slice(0, target.filled));
  }

  /** @param {ArrayBufferView} chunk */
  enqueue(chunk) {
    if (this.target?.bytes.buffer.detached) throw invalidState("The buffer of the BYOB request is detached");
    this.adopt(seize(chunk));
  }

  /** @param {Bytes} bytes Nobody else holds these. That spares a transfer, which may copy. */
  adopt(bytes) {
    const { target } = this;
    if (target) this.#reclaim(target, target.bytes.buffer);
    this.#store(bytes);
    this.#serve();
  }

  /**
   * Says that bytes were written to the target.
   * @param {number} count
   * @param {ArrayBufferLike} buffer The target's, or what that was transferred to.
   */
  respond(count, buffer) {
    const target = /** @type {Target} */ (this.target);
    const orphaned = target === this.#orphan;
    target.filled += count;
    this.#reclaim(target, buffer);
    if (this.status === "closed") {
      for (const read of this.reads.drain()) read.resolve({ value: read.target?.result(), done: true });
    } else if (!orphaned && target.filled >= target.least) {
      this.#store(target.bytes.slice(target.filled - (target.filled % target.unit), target.filled));
      this.reads.shift().resolve({ value: target.result(), done: false });
    }
    this.#serve();
  }

  /** Fails the stream, and says so, if its last bytes are only part of an element. */
  #failsToEnd() {
    const { target } = this;
    if (this.chunks.isEmpty && target && target.filled % target.unit !== 0) this.fail(endedEarly());
    return this.status === "errored";
  }

  close() {
    if (this.#failsToEnd()) throw this.error;
    super.close();
  }

  /** Closes, for a source of ours that never holds on to a reader's memory. */
  end() {
    if (!this.#failsToEnd()) super.close();
    if (this.status === "closed" && this.target) this.respond(0, this.target.bytes.buffer);
  }

  /** A read that brought memory waits until the underlying source has given that back. */
  endReads() {
    if (this.reads.first?.target?.View) return;
    this.#orphan = this.target;
    super.endReads();
  }

  /** @param {unknown} error */
  rejectReads(error) {
    this.#orphan = this.status === "errored" ? undefined : this.target;
    if (!this.#orphan) this.#withdraw();
    super.rejectReads(error);
  }

  /** @param {unknown} reason */
  cancel(reason) {
    if (this.status === "readable") {
      this.#orphan = undefined;
      this.#withdraw();
      super.endReads();
    }
    return super.cancel(reason);
  }
}

module.exports = { ByteSource, Target };
