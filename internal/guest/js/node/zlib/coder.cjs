// A compressor or a decompressor, which is Go's. The web's streams use it too.
"use strict";

/** @type {Builtins["compress"] | undefined} */
let functions;
const go = () => (functions ??= natives.builtin("compress"));

/** What may follow a piece of input; flush in Go. */
const flushes = { none: 0, sync: 2, full: 3, finish: 4, cut: 6 };

/** @type {Record<string, number>} */
const errnos = { Z_NEED_DICT: 2, Z_DATA_ERROR: -3, Z_BUF_ERROR: -5 };

class Coder {
  #handle;
  /** How many bytes of input it has taken. */
  used = 0;
  /** Whether the compressed data is complete. */
  done = false;

  /**
   * @param {"encoder" | "decoder"} kind
   * @param {CoderOptions} options
   */
  constructor(kind, options) {
    this.#handle = go()[kind](options);
  }

  /**
   * Yields the output for some input, in pieces, and gives what is left of the input after the end of the data.
   * @param {Uint8Array} input
   * @param {number} flush
   * @param {number} limit The size of a decoder's pieces, and of those that an encoder takes.
   * @returns {Generator<Uint8Array<ArrayBuffer>, Uint8Array>}
   */
  *run(input, flush, limit) {
    for (let more = true; more; ) {
      let progress;
      try {
        progress = go().step(this.#handle, input, flush, limit);
      } catch (error) {
        const { code } = /** @type {any} */ (error);
        throw code in errnos ? Object.assign(/** @type {Error} */ (error), { errno: errnos[code] }) : error;
      }
      ({ more, done: this.done } = progress);
      this.used += progress.used;
      input = input.subarray(progress.used);
      if (progress.output.length > 0) yield progress.output;
    }
    return input;
  }

  /** @param {number} level It follows a flush. */
  tune(level) {
    go().tune(this.#handle, level);
  }

  close() {
    go().close(this.#handle);
  }
}

module.exports = { Coder, flushes, go };
