// One request and its response, as package fetch makes them. The event loop calls countAwaited and runNext.
"use strict";

const { encode, view } = require("./octets.cjs");

const { parse, stringify } = JSON;

// The most of a request's body that Go holds at once.
const PIECE = 256 * 1024;
const NOTHING = new ArrayBuffer(0);

/** @type {Map<number, Exchange>} Those that Go still works on. */
const active = new Map();
let awaited = 0;

/** @type {FinalizationRegistry<Exchange>} Closes the connection of a body that nothing can read any more. */
const abandoned = new FinalizationRegistry((exchange) => exchange.cancel());

class Exchange {
  #id;
  #signal;
  /** @type {FetchEvent[]} */
  #inbox = [];
  /** @type {(() => void) | undefined} */
  #wake;
  /** @type {{ reason: unknown } | undefined} */
  #failure;
  #upload;
  /** @type {Uint8Array} */
  #unsent = new Uint8Array(0);
  #onAbort = () => this.cancel(this.#signal?.reason);

  /**
   * @param {Omit<RequestHead, "streamed" | "useNode">} head
   * @param {import("./body.cjs").Message["content"]} content
   * @param {import("./request.cjs").Signal} [signal]
   */
  constructor(head, content, signal) {
    const bytes = content?.bytes;
    const streamed = content !== null && !(bytes && bytes.length <= PIECE);
    if (!bytes) this.#upload = content?.open();
    else if (streamed) this.#unsent = bytes;
    const text = stringify({ ...head, streamed, useNode: natives.useNode() });
    this.#id = natives.fetchStart(text, bytes && !streamed ? bytes.slice().buffer : NOTHING);
    this.#signal = signal;
    signal?.addEventListener("abort", this.#onAbort);
    active.set(this.#id, this);
  }

  /** @param {FetchEvent} event */
  receive(event) {
    if (event.kind === "pull") return void this.#send().catch((error) => this.cancel(error));
    if (event.kind === "end" || event.kind === "error") this.#release();
    this.#inbox.push(event);
    this.#wake?.();
  }

  async #send() {
    while (this.#unsent.length === 0 && this.#upload) {
      const value = await this.#upload.next();
      if (value === undefined) break;
      const chunk = typeof value === "string" ? encode(value) : view(value);
      if (!chunk) throw new TypeError("Received non-Uint8Array chunk");
      this.#unsent = chunk;
    }
    natives.fetchSend(this.#id, this.#unsent.slice(0, PIECE).buffer);
    this.#unsent = this.#unsent.subarray(PIECE);
  }

  /** @param {unknown} [reason] */
  #release(reason) {
    active.delete(this.#id);
    this.#signal?.removeEventListener("abort", this.#onAbort);
    Promise.resolve(this.#upload?.cancel?.(reason)).catch(() => {});
  }

  /** @param {unknown} [reason] */
  cancel(reason) {
    this.#failure ??= { reason };
    this.#inbox = [];
    natives.fetchCancel(this.#id);
    this.#release(reason);
    this.#wake?.();
  }

  /** Gives the next event. Only while this waits does the exchange keep the script alive. */
  async #next() {
    if (this.#inbox.length === 0 && !this.#failure) {
      awaited++;
      await new Promise((resolve) => (this.#wake = () => resolve(undefined)));
      this.#wake = undefined;
      awaited--;
    }
    const event = this.#inbox.shift();
    if (!event) throw this.#failure?.reason;
    if (event.kind !== "error") return event;
    const { message, ...rest } = parse(event.json);
    throw Object.assign(new Error(message), rest);
  }

  /** @returns {Promise<ResponseHead>} */
  async head() {
    return parse((await this.#next()).json);
  }

  /** Gives the response's body, once its head has come. */
  body() {
    /** @type {import("./octets.cjs").Feed} */
    const feed = {
      next: async () => {
        try {
          if (this.#signal?.aborted) throw this.#signal.reason;
          const { kind, data } = await this.#next();
          if (kind === "end") return undefined;
          natives.fetchResume(this.#id);
          return new Uint8Array(data);
        } catch (cause) {
          throw this.#signal?.aborted ? this.#signal.reason : new TypeError("terminated", { cause });
        }
      },
      cancel: (reason) => this.cancel(reason),
    };
    abandoned.register(feed, this);
    return feed;
  }
}

module.exports = {
  Exchange,
  countAwaited: () => awaited,
  runNext() {
    const event = natives.fetchEvent();
    if (event) active.get(event.id)?.receive(event);
  },
};
