// The two ends of the streams that we give to the application: those of a process, and of a connection.
import { Buffer } from "node:buffer";
import type { Readable, WritableOptions } from "node:stream";
import { ignore } from "./errors.js";
import type { Empty, Piece } from "./protocol.js";

/** How much of a stream waits on our side before its writer has to. */
export const HIGH_WATER_MARK = 256 << 10;

/** Makes a Writable's data the source of a request. A write is finished once the sidecar asks for the next. */
export class Inlet {
  #write: { data: Buffer; finish: () => void } | undefined;
  #ended = false;
  #wake: () => void = ignore;

  /** The Writable's methods. */
  readonly methods = {
    writev: (chunks, finish) => {
      this.#write = { data: Buffer.concat(chunks.map(({ chunk }) => chunk as Buffer)), finish };
      this.#wake();
    },
    final: (finish) => {
      this.end();
      finish();
    },
  } satisfies WritableOptions;

  end(): void {
    this.#ended = true;
    this.#wake();
  }

  /** Lets go of a write that will never be read. The stream must have been destroyed. */
  drop(): void {
    const write = this.#write;
    this.#write = undefined;
    write?.finish();
  }

  async *[Symbol.asyncIterator](): AsyncGenerator<Buffer> {
    while (this.#write || !this.#ended) {
      if (this.#write) {
        yield this.#write.data;
        this.drop();
      } else {
        await new Promise<void>((resolve) => (this.#wake = resolve));
      }
    }
  }
}

/** Feeds a Readable from the sidecar, which gets its answer when the Readable wants more. */
export class Outlet {
  #resume: () => void = ignore;

  /** The Readable calls this when it is read, and when it is destroyed. */
  readonly resume = (): void => this.#resume();

  async take(stream: Readable, { data }: Piece): Promise<Empty> {
    if (stream.destroyed) throw new Error("the application has closed the stream");
    await new Promise<void>((resolve) => {
      this.#resume = resolve;
      if (stream.push(Buffer.from(data, "base64"))) resolve();
    });
    return {};
  }
}
