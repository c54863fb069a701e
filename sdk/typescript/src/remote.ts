// What the sidecar holds for us under a handle.
import type { Client } from "./client.js";
import type { Answer, Connection, Params } from "./connection.js";
import { Aborted, HutchError, ignore } from "./errors.js";
import type { CompileOutcome, Handle } from "./protocol.js";
import { Scope } from "./scope.js";
import { encodeParams } from "./values.js";

const KINDS = {
  "browser.open": "browser",
  "mcp.connect": "connection to MCP servers",
  "plugin.load": "plugin",
  "script.compile": "compiled script",
  "session.open": "session",
} as const;

type Opener = keyof typeof KINDS;

/** A handle, and the request that makes it again in a later sidecar. */
export class Remote {
  handle: Handle = 0;
  readonly client: Client;
  /** Throws if what a later sidecar has made is not the same thing. */
  verify: (answer: never) => void = ignore;

  readonly #method: Opener;
  readonly #scope: Scope;
  #params: Params<Opener> = {};
  #connection: Connection | undefined;
  #making: { connection: Connection; done: Promise<void> } | undefined;
  #closing: Promise<void> | undefined;

  private constructor(client: Client, method: Opener) {
    this.client = client;
    this.#method = method;
    this.#scope = new Scope(client.registry);
  }

  /** Makes the request. The functions that build adds last until the handle is closed. */
  static async open<M extends Opener>(
    client: Client,
    method: M,
    build: (scope: Scope) => Params<M>,
    signal: AbortSignal | undefined,
  ): Promise<[Remote, Answer<M>]> {
    const remote = new Remote(client, method);
    const scope = remote.#scope;
    try {
      const params = (remote.#params = encodeParams(build(scope)));
      const answer = await client.perform(scope, signal, (connection) => {
        remote.#connection = connection;
        return connection.request(method, params, scope);
      });
      remote.handle = answer.handle ?? 0;
      if (signal?.aborted && remote.handle) throw new Aborted(signal);
      return [remote, answer];
    } catch (error) {
      await remote.close();
      throw error;
    }
  }

  /** Gives the sidecar that has it, or last had it. */
  get connection(): Connection | undefined {
    return this.#connection;
  }

  isOn(connection: Connection): boolean {
    return this.#connection === connection && !this.#closing;
  }

  /** Sees to it that the handle is good in that sidecar. */
  async makeOn(connection: Connection): Promise<void> {
    if (this.#closing) throw new HutchError("closed", `the ${KINDS[this.#method]} is closed`);
    if (this.#connection === connection) return;
    if (this.#method === "session.open") {
      throw new HutchError("lost", "the session ended when the hutch process was lost, and its files with it; open another");
    }
    if (this.#making?.connection !== connection) this.#making = { connection, done: this.#make(connection) };
    await this.#making.done;
  }

  async #make(connection: Connection): Promise<void> {
    try {
      const answer = await connection.request(this.#method, this.#params);
      if (!answer.handle) {
        const { error } = (answer as CompileOutcome).result;
        throw new HutchError(
          error?.code ?? "failed",
          `the hutch process was lost, and the script no longer compiles: ${error?.message}`,
        );
      }
      try {
        this.verify(answer as never);
      } catch (error) {
        await connection.request("close", { handle: answer.handle });
        throw error;
      }
      this.handle = answer.handle;
      this.#connection = connection;
    } finally {
      if (this.#making?.connection === connection) this.#making = undefined;
    }
  }

  close(): Promise<void> {
    return (this.#closing ??= this.#close());
  }

  async #close(): Promise<void> {
    if (this.#making) await this.#making.done.catch(ignore);
    // This fails only if the sidecar has gone, and the thing with it.
    if (this.handle) await this.#connection?.request("close", { handle: this.handle }).catch(ignore);
    this.#scope.end();
  }
}
