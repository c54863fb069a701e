// Streams from the application to the sidecar.
import { Buffer } from "node:buffer";
import { PassThrough, finished, type Readable } from "node:stream";
import { ignore, invalid } from "./errors.js";
import type { Empty, Func, Piece } from "./protocol.js";
import type { Scope } from "./scope.js";
import { bytesOf } from "./values.js";

/** Text or bytes, whole or piece by piece. A Readable and a ReadableStream are such iterables. */
export type Source = string | Uint8Array | ArrayBuffer | Iterable<string | Uint8Array> | AsyncIterable<string | Uint8Array>;

/**
 * The most bytes that fit in one frame with room to spare, in base64.
 * @internal
 */
export const MAX_PIECE = 512 << 10;

type Pieces = Iterator<unknown> | AsyncIterator<unknown>;

/**
 * Gives the bytes of text or binary data, and undefined for anything else.
 * @internal
 */
export function wholeBytes(source: unknown): Buffer | undefined {
  return typeof source === "string" ? Buffer.from(source) : bytesOf(source);
}

/**
 * Gives a function that reads a source, no further than the sidecar asks. If the source fails, so does the request.
 * @internal
 */
export function reader(scope: Scope, name: string, source: Source): Func<Empty, Piece> {
  const pieces = piecesOf(scope, name, source);
  let unread: Buffer = Buffer.alloc(0);
  let done = false;
  scope.defer(async () => {
    try {
      if (!done) await pieces.return?.();
    } catch {
      // The call is over, so there is nobody to tell.
    }
  });
  return scope.func(async () => {
    try {
      while (unread.length === 0 && !done) {
        const next = await pieces.next();
        done = next.done === true;
        const bytes = done ? unread : wholeBytes(next.value);
        if (!bytes) throw invalid(`${name} gave a piece that is neither a string nor a Uint8Array`);
        unread = bytes;
      }
    } catch (error) {
      scope.fail(error);
      throw error;
    }
    const data = unread.toString("base64", 0, MAX_PIECE);
    unread = unread.subarray(MAX_PIECE);
    return { data };
  });
}

function piecesOf(scope: Scope, name: string, source: Source): Pieces {
  const whole = wholeBytes(source);
  if (whole) return [whole].values();
  if (typeof source === "object" && source !== null) {
    if ("pipe" in source && "unpipe" in source) return borrow(scope, source as Readable);
    if (Symbol.asyncIterator in source) return source[Symbol.asyncIterator]();
    if (Symbol.iterator in source) return source[Symbol.iterator]();
  }
  throw invalid(`${name} must be a string, a Uint8Array, a stream or an iterable`);
}

/**
 * Reads a stream until the request ends. Its own iterator would miss an error before the first read, and could not be
 * stopped while it waits.
 */
function borrow(scope: Scope, stream: Readable): Pieces {
  const relay = new PassThrough({ objectMode: true, highWaterMark: 1 }).on("error", ignore);
  const stopWatching = finished(stream, { writable: false }, (error) => error && scope.fail(error));
  stream.pipe(relay);
  scope.defer(() => {
    stopWatching();
    stream.unpipe(relay);
    relay.destroy();
    if (!hasOtherUses(stream)) stream.on("error", ignore).destroy();
  });
  return relay[Symbol.asyncIterator]();
}

/** Says whether destroying a stream would take more than its unread data: a socket, a server's request, or process.stdin. */
function hasOtherUses(stream: Readable & { method?: unknown; fd?: unknown }): boolean {
  return "write" in stream || typeof stream.method === "string" || stream.fd === 0;
}
