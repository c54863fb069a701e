// A command with streams, as child_process.spawn has them.
import { Readable, Writable } from "node:stream";
import type { Client } from "./client.js";
import { run, type Command } from "./command.js";
import type { Connection } from "./connection.js";
import { HutchError, ignore } from "./errors.js";
import type * as node from "./node-types.js";
import { HIGH_WATER_MARK, Inlet, Outlet } from "./pipes.js";
import type { Held, Piece } from "./protocol.js";
import type { Result } from "./result.js";
import { reader } from "./source.js";

/** A command that runs. A stream for which the options have a source or a sink is closed from the start. */
export interface Process {
  /** The command's input. End it, or the command may wait for more. */
  readonly stdin: node.Writable;
  /** The command waits while 256 KiB of this are unread. Destroying it is like closing a pipe. */
  readonly stdout: node.Readable;
  /** It is like stdout, so read both. */
  readonly stderr: node.Readable;
  /** It settles once the command's processes are dead, and its output is in the streams. */
  readonly result: Promise<Result<null>>;
  /** Sends a signal, SIGTERM by default, as soon as the command has started. It gives false if that has ended. */
  kill(signal?: string): Promise<boolean>;
}

type Started = Held & { connection: Connection };

/** @internal */
export function spawn(client: Client, command: Command): Process {
  let fail: (error: Error) => void = ignore;
  let start: (started: Started | undefined) => void = ignore;
  const started = new Promise<Started | undefined>((resolve) => (start = resolve));
  const inlet = new Inlet();
  const stdin = new Writable({
    ...inlet.methods,
    highWaterMark: HIGH_WATER_MARK,
    destroy(error, done) {
      if (error)
        fail(error); // so that a broken input is not taken for a whole one
      else inlet.end();
      done(error);
    },
  }).on("error", ignore);
  const outputs = { stdout: output(), stderr: output() };

  const result = run(client, command, (params, scope) => {
    params.started = scope.func(({ handle }: Held, { connection }) => start({ handle, connection }));
    if (command.options.stdin === undefined) {
      fail = (error) => scope.fail(error);
      params.stdin = reader(scope, "stdin", inlet);
    } else {
      stdin.destroy();
    }
    for (const name of ["stdout", "stderr"] as const) {
      const { stream, outlet } = outputs[name];
      if (params[name]) stream.push(null);
      else params[name] = scope.func((piece: Piece) => outlet.take(stream, piece));
    }
  });

  const finish = (end: (stream: Readable) => void) => {
    start(undefined);
    stdin.destroy();
    inlet.drop();
    end(outputs.stdout.stream);
    end(outputs.stderr.stream);
  };
  result.then(
    () => finish((stream) => stream.push(null)),
    (error: Error) => finish((stream) => stream.destroy(error)),
  );
  return {
    stdin,
    stdout: outputs.stdout.stream,
    stderr: outputs.stderr.stream,
    result,
    kill: (signal = "SIGTERM") => kill(started, signal),
  };
}

function output(): { stream: Readable; outlet: Outlet } {
  const outlet = new Outlet();
  const stream = new Readable({
    highWaterMark: HIGH_WATER_MARK,
    read: outlet.resume,
    destroy(error, done) {
      outlet.resume();
      done(error);
    },
  });
  return { stream: stream.on("error", ignore), outlet }; // the result has the error too
}

async function kill(started: Promise<Started | undefined>, signal: string): Promise<boolean> {
  const target = await started;
  try {
    return target !== undefined && (await target.connection.request("signal", { handle: target.handle, signal }));
  } catch (error) {
    if (error instanceof HutchError && ["lost", "closed"].includes(error.code)) return false;
    throw error;
  }
}
