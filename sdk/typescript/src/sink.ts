// Streams from the sidecar to the application.
import { Buffer } from "node:buffer";
import { ignore, invalid } from "./errors.js";
import type { Bytes, Writable } from "./node-types.js";
import type { Empty, Func, Piece } from "./protocol.js";
import type { Scope } from "./scope.js";
import { sharedWatch } from "./watch.js";

/** Where bytes go. The next piece waits for the function's promise, or for the stream, which is never ended. */
export type Sink = ((bytes: Bytes) => unknown) | Writable;

/** Tells of a stream's error, and of its closing with none. */
const watchStream = sharedWatch<Writable, Error | undefined>((stream, tell) => {
  const closed = () => tell(undefined);
  stream.on("error", tell).on("close", closed);
  return () => stream.off("error", tell).off("close", closed);
});

/**
 * Gives a function that writes to a sink. If the sink fails, so does the request.
 * @internal
 */
export function writer(scope: Scope, name: string, sink: Sink): Func<Piece, Empty> {
  const write = typeof sink === "function" ? sink : streamWriter(scope, name, sink);
  return scope.func(async ({ data }: Piece) => {
    try {
      await write(Buffer.from(data, "base64"));
      return {};
    } catch (error) {
      scope.fail(error);
      throw error;
    }
  });
}

/** @internal */
export function optionalWriter(scope: Scope, name: string, sink: Sink | undefined): Func<Piece, Empty> | undefined {
  return sink === undefined ? undefined : writer(scope, name, sink);
}

function streamWriter(scope: Scope, name: string, stream: Writable): (bytes: Buffer) => Promise<void> {
  if (typeof stream?.write !== "function" || typeof stream.on !== "function")
    throw invalid(`${name} must be a function or a Writable`);
  let abandon: (error: Error) => void = ignore;
  scope.defer(
    watchStream(stream, (error) => {
      // An HTTP response that its client has left never finishes the write in flight.
      abandon(error ?? invalid(`${name} was closed before the output ended`));
      if (error) scope.fail(error);
    }),
  );
  return (bytes) =>
    new Promise((resolve, reject) => {
      abandon = reject;
      stream.write(bytes, (error) => {
        if (!error) return resolve();
        // The call throws this error, and the stream may emit it only after that.
        if (!stream.listeners("error").includes(ignore)) stream.once("error", ignore);
        reject(error);
      });
    });
}
