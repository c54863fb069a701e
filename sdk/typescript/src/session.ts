import type { Client } from "./client.js";
import { run, type CommandOptions } from "./command.js";
import { checkObject, signalOf, type Abortable } from "./options.js";
import { spawn, type Process } from "./process.js";
import type { Report, SessionParams } from "./protocol.js";
import { Remote } from "./remote.js";
import type { Result } from "./result.js";
import { sandboxParams, type SandboxOptions } from "./sandbox.js";
import { dial, type Socket } from "./socket.js";

export interface SessionOptions extends SandboxOptions, Omit<SessionParams, keyof SandboxOptions> {
  /** Cancels the start of the session, and has no effect after it. */
  signal?: AbortSignal | undefined;
}

/** One sandbox for many commands, which share its files and its loopback. It ends if the hutch process is lost. */
export class Session implements AsyncDisposable {
  /** States what is in force. */
  readonly report: Report;
  readonly #remote: Remote;

  private constructor(remote: Remote, report: Report) {
    this.#remote = remote;
    this.report = report;
  }

  /** @internal */
  static async open(client: Client, options: SessionOptions): Promise<Session> {
    const { signal, ...rest } = checkObject("the options", options);
    const [remote, { report }] = await Remote.open(client, "session.open", (scope) => sandboxParams(scope, rest), signal);
    return new Session(remote, report);
  }

  /** Runs a command in the session, and waits for its end. */
  run(args: readonly string[], options: CommandOptions = {}): Promise<Result<null>> {
    return run(this.#remote.client, { args, options, session: this.#remote });
  }

  /** Starts a command in the session, and gives its streams. */
  spawn(args: readonly string[], options: CommandOptions = {}): Process {
    return spawn(this.#remote.client, { args, options, session: this.#remote });
  }

  /** Connects to a TCP port on the session's own loopback. The signal also ends the connection later. */
  async dial(port: number, options?: Abortable): Promise<Socket> {
    return dial(this.#remote, port, signalOf(options));
  }

  /** Kills the session's processes and removes its files. It may be repeated. */
  close(): Promise<void> {
    return this.#remote.close();
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.close();
  }
}
