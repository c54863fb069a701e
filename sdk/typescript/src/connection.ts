// JSON-RPC with one sidecar, for as long as it lives.
import { Child, type Ending, type Launch } from "./child.js";
import { HutchError, PluginError, messageOf } from "./errors.js";
import { FrameReader, framesOf, type Message } from "./frames.js";
import type { Failure, FailureCode, Invoke, Methods } from "./protocol.js";
import { Invocation, type Registered, type Registry, type Scope } from "./scope.js";
import { encodeResult } from "./values.js";

export type Method = keyof Methods;
export type Params<M extends Method> = Methods[M]["params"];
export type Answer<M extends Method> = Methods[M]["result"];

const RPC_FAILED = -32000;
/** Our codes for the errors that the bridge itself gives, which have no data. */
const RPC_CODES: Partial<Record<number, string>> = { [-32601]: "version_mismatch", [-32001]: "overloaded", [-32002]: "canceled" };
/** The failures of a request about a plugin that are not the plugin's. */
const NOT_A_PLUGINS: string[] = ["invalid", "closed", "canceled", "failed"] satisfies FailureCode[];
/** How much of an exception's message is passed on, in units of UTF-16. */
const MAX_ERROR_TEXT = 1 << 20;

interface Pending {
  method: Method;
  resolve(result: never): void;
  reject(error: unknown): void;
}

export class Connection {
  readonly child: Child;
  /** It resolves once the process has gone, and all that was in flight has failed. */
  readonly gone: Promise<void>;

  readonly #binary: string;
  readonly #registry: Registry;
  readonly #pending = new Map<number, Pending>();
  readonly #invocations = new Map<number, Invocation>();
  #lastId = 0;
  #answered = false;
  #over = false;
  /** Why we ended it ourselves. Nothing more is read then. */
  #reason: { code: string; message: string } | undefined;
  #ending: Ending = {};

  constructor(launch: Launch, registry: Registry) {
    this.#binary = launch.binary;
    this.#registry = registry;
    const reader = new FrameReader((message) => this.#receive(message));
    this.child = new Child(launch, (data) => {
      try {
        if (!this.#reason) reader.push(data);
      } catch (error) {
        this.#hangUp(messageOf(error));
      }
    });
    this.gone = this.child.gone.then((ending) => this.#end(ending));
  }

  /** Sends a request, whose parameters are encoded already. From then on its scope can cancel it. */
  request<M extends Method>(method: M, params: Params<M>, scope?: Scope): Promise<Answer<M>> {
    return new Promise((resolve, reject) => {
      if (this.#over) throw this.#failure();
      const id = ++this.#lastId;
      this.#send({ jsonrpc: "2.0", id, method, params });
      this.#pending.set(id, { method, resolve, reject });
      this.child.hold();
      if (!scope) return;
      scope.cancel = () => {
        if (this.#pending.has(id)) this.#send({ jsonrpc: "2.0", method: "$/cancel", params: { id } });
      };
    });
  }

  close(): Promise<void> {
    this.#reason ??= { code: "closed", message: "hutch was closed before the call ended; await it before close()" };
    this.child.stop();
    return this.gone;
  }

  #hangUp(fault: string): void {
    const code = this.#answered ? "lost" : "version_mismatch";
    this.#reason = {
      code,
      message: `${this.#binary} does not speak this package's protocol (${fault}); use the hutch of the same release`,
    };
    this.child.kill();
  }

  #send(message: Message): void {
    this.child.write(framesOf(message));
  }

  #receive(message: Message): void {
    if (this.#reason) return;
    const { id, method, params } = message;
    if (method === "invoke") this.#invoke(id, params as Invoke);
    else if (method === "$/cancel") this.#invocations.get((params as { id: number }).id)?.abort();
    else if (id === undefined) return;
    else if (method === undefined) this.#settle(id, message);
    else this.#send({ jsonrpc: "2.0", id, error: { code: -32601, message: "no such method" } });
  }

  #settle(id: number, { result, error }: Message): void {
    const pending = this.#pending.get(id);
    if (!pending) return;
    this.#answered = true;
    this.#pending.delete(id);
    this.child.release();
    if (!error) return pending.resolve(result as never);
    const { code, stack, ...details } = error.data ?? {};
    // A method of the API may choose one of the sidecar's codes, and only a plugin's failure has a stack.
    const ofPlugin = pending.method.startsWith("plugin.") && (stack !== undefined || !NOT_A_PLUGINS.includes(code ?? "failed"));
    const Class = ofPlugin ? PluginError : HutchError;
    pending.reject(new Class(code ?? RPC_CODES[error.code] ?? "failed", error.message, { ...details, pluginStack: stack }));
  }

  #invoke(id: number | undefined, { func, argument }: Invoke): void {
    const registered = this.#registry.get(func);
    if (id === undefined) {
      registered?.scope.invoke(registered.fn, argument, new Invocation(this));
    } else if (registered) {
      void this.#serve(id, registered, argument);
    } else {
      this.#send({ jsonrpc: "2.0", id, error: { code: RPC_FAILED, message: "the call that had this function has ended" } });
    }
  }

  async #serve(id: number, { scope, fn, coded }: Registered, argument: unknown): Promise<void> {
    const invocation = new Invocation(this);
    this.#invocations.set(id, invocation);
    scope.running.add(invocation);
    try {
      this.#send({ jsonrpc: "2.0", id, result: encodeResult(await scope.invoke(fn, argument, invocation)) });
    } catch (error) {
      const data: Failure | undefined =
        coded && error instanceof coded ? { code: String(error.code), inDoubt: Boolean(error.inDoubt) } : undefined;
      this.#send({ jsonrpc: "2.0", id, error: { code: RPC_FAILED, message: messageOf(error).slice(0, MAX_ERROR_TEXT), data } });
    } finally {
      this.#invocations.delete(id);
      scope.running.delete(invocation);
    }
  }

  #end(ending: Ending): void {
    this.#over = true;
    this.#ending = ending;
    for (const pending of this.#pending.values()) pending.reject(this.#failure());
    this.#pending.clear();
    for (const invocation of this.#invocations.values()) invocation.abort();
  }

  #failure(): HutchError {
    const { error, signal, status } = this.#ending;
    if (this.#reason) return new HutchError(this.#reason.code, this.#reason.message);
    if (error) {
      const outOfSomething = ["EAGAIN", "EMFILE", "ENFILE", "ENOMEM"].includes(error.code ?? "");
      const cure = outOfSomething
        ? "the system has run out of something"
        : "check that it is a hutch binary for this system, and that the directory of open() still exists";
      return new HutchError(
        outOfSomething ? "lost" : "binary_missing",
        `cannot start ${this.#binary} (${error.code ?? error.message}): ${cure}`,
        { cause: error },
      );
    }
    if (!this.#answered && !signal) {
      const cure = "it may be a release that has no sidecar command; use the hutch of the same release as this package";
      return new HutchError("version_mismatch", `${this.#binary} exited with status ${status} before it answered: ${cure}`);
    }
    const how = signal ? `was killed by ${signal}` : `exited with status ${status}`;
    return new HutchError(
      "lost",
      `the hutch process ${how} during the call, which may have had its effect; the next call starts another`,
    );
  }
}
