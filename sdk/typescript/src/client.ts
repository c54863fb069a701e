// Requests to a sidecar that is started again whenever it has been lost.
import type { Launch } from "./child.js";
import { Connection, type Answer, type Method, type Params } from "./connection.js";
import { Aborted, HutchError, ignore, invalid } from "./errors.js";
import { VERSION, type OpenParams } from "./protocol.js";
import { Registry, Scope } from "./scope.js";
import { encodeParams } from "./values.js";
import { watchSignal } from "./watch.js";

export class Client {
  readonly registry = new Registry();
  version = "";

  readonly #launch: Launch;
  readonly #scope = new Scope(this.registry);
  readonly #params: OpenParams;
  #connection: Connection | undefined;
  #opening: Promise<void> | undefined;
  #closing: Promise<void> | undefined;

  constructor(launch: Launch, build: (scope: Scope) => OpenParams) {
    this.#launch = launch;
    this.#params = encodeParams(build(this.#scope));
  }

  get pid(): number | undefined {
    return this.#connection?.child.alive ? this.#connection.child.pid : undefined;
  }

  /** Makes one request. Its parameters are copied before this returns, and its functions last until its answer. */
  async call<M extends Method>(method: M, build: (scope: Scope) => Params<M>, signal?: AbortSignal): Promise<Answer<M>> {
    const scope = new Scope(this.registry);
    try {
      const params = encodeParams(build(scope));
      return await this.perform(scope, signal, (connection) => connection.request(method, params, scope));
    } finally {
      scope.end();
    }
  }

  /** Calls send once there is a sidecar that has the scope's handles, which is at once if there is one now. */
  async perform<T>(scope: Scope, signal: AbortSignal | undefined, send: (connection: Connection) => Promise<T>): Promise<T> {
    if (this.#closing) throw new HutchError("closed", "hutch has been closed; call open() for another");
    if (signal && typeof signal.addEventListener !== "function")
      throw invalid("signal must be an AbortSignal, such as an AbortController's signal");
    if (signal?.aborted) throw new Aborted(signal);
    const stopWatching = signal && watchSignal(signal, () => scope.abort());
    try {
      const connection = this.#connection?.child.alive ? this.#connection : this.#start();
      if (this.#opening || !scope.needs.every((remote) => remote.isOn(connection))) {
        await new Promise((resolve, reject) => {
          scope.cancel = () => resolve(undefined);
          this.#prepare(connection, scope).then(resolve, reject);
        });
      }
      if (scope.failure) throw scope.failure.error;
      if (signal?.aborted) throw new Aborted(signal);
      const answer = await send(connection);
      if (!scope.failure) return answer;
    } catch (error) {
      if (!scope.failure) throw error;
    } finally {
      stopWatching?.();
    }
    throw scope.failure.error;
  }

  close(): Promise<void> {
    return (this.#closing ??= Promise.resolve(this.#connection?.close()).then(() => this.#scope.end()));
  }

  async #prepare(connection: Connection, scope: Scope): Promise<void> {
    await this.#opening;
    await Promise.all(scope.needs.map((remote) => remote.makeOn(connection)));
  }

  #start(): Connection {
    const connection = (this.#connection = new Connection(this.#launch, this.registry));
    this.#opening = this.#open(connection);
    this.#opening.catch(ignore); // whoever waits for it hears of that
    return connection;
  }

  async #open(connection: Connection): Promise<void> {
    try {
      const { protocol, version } = await connection.request("open", this.#params);
      if (protocol !== VERSION) {
        const versions = `speaks protocol ${protocol}, and this package ${VERSION}`;
        throw new HutchError("version_mismatch", `${this.#launch.binary} ${versions}; use the hutch of the same release`);
      }
      this.version = version;
      if (this.#connection === connection) this.#opening = undefined;
    } catch (error) {
      await connection.close();
      throw error;
    }
  }
}
