// The functions that the sidecar may call, and how long they last.
import { AsyncResource } from "node:async_hooks";
import process from "node:process";
import type { Connection } from "./connection.js";
import { HutchError, messageOf } from "./errors.js";
import type { Func, Handle, Listener } from "./protocol.js";
import type { Remote } from "./remote.js";
import { LateHandle } from "./values.js";

export interface Registered {
  scope: Scope;
  fn: (argument: never, invocation: Invocation) => unknown;
  /** The class of error by which the function may choose a code. */
  coded: typeof HutchError | undefined;
}

/** The functions of one client, by number. They outlast a sidecar, and no number is used twice. */
export class Registry extends Map<number, Registered> {
  last = 0;
}

/** One call of a function by the sidecar. */
export class Invocation {
  #controller: AbortController | undefined; // made on demand: it costs more than all the rest of a call

  constructor(readonly connection: Connection) {}

  get signal(): AbortSignal {
    return (this.#controller ??= new AbortController()).signal;
  }

  abort(): void {
    (this.#controller ??= new AbortController()).abort();
  }
}

/** All that belongs to one request or one handle. Its functions run in the asynchronous context that added them. */
export class Scope {
  /** The handles that must exist before the request is sent. */
  readonly needs: Remote[] = [];
  /** The invocations that have yet to answer. */
  readonly running = new Set<Invocation>();
  /** What the request is to throw, whatever its answer. */
  failure: { error: unknown } | undefined;
  /** Cancels the request, once that has been sent. */
  cancel: (() => void) | undefined;

  readonly #registry: Registry;
  readonly #cleanups: (() => void)[] = [];
  #context: AsyncResource | undefined;
  #aborted = false;

  constructor(registry: Registry) {
    this.#registry = registry;
  }

  func<Argument, Result>(
    fn: (argument: Argument, invocation: Invocation) => NoInfer<Result> | PromiseLike<NoInfer<Result>>,
    coded?: typeof HutchError,
  ): Func<Argument, Result> {
    this.#context ??= new AsyncResource("hutch");
    const id = ++this.#registry.last;
    this.#registry.set(id, { scope: this, fn, coded });
    this.defer(() => this.#registry.delete(id));
    return id;
  }

  /** Adds a listener. Its exceptions have no caller to go to, so they become warnings. */
  listener<Event>(name: string, listen: (event: Event) => unknown): Listener<Event> {
    return this.func(async (event: Event) => {
      try {
        await listen(event);
      } catch (error) {
        const detail = error instanceof Error ? error.stack : undefined;
        process.emitWarning(`${name} threw: ${messageOf(error)}`, { type: "HutchWarning", detail });
      }
    });
  }

  /** Gives what stands for a handle in the request's parameters. */
  use(remote: Remote): Handle {
    this.needs.push(remote);
    return new LateHandle(() => remote.handle) as unknown as Handle;
  }

  invoke(fn: Registered["fn"], argument: unknown, invocation: Invocation): unknown {
    return this.#context?.runInAsyncScope(fn as (...args: unknown[]) => unknown, undefined, argument, invocation);
  }

  /** Ends the request, as its signal asks. */
  abort(): void {
    this.#aborted = true;
    this.cancel?.();
  }

  /** Ends the request, and has it throw error. The first one counts, and none after an abort, which often breaks streams too. */
  fail(error: unknown): void {
    if (!this.#aborted) this.failure ??= { error };
    this.cancel?.();
  }

  defer(cleanup: () => unknown): void {
    this.#cleanups.push(cleanup);
  }

  end(): void {
    for (const cleanup of this.#cleanups.splice(0)) cleanup();
    for (const invocation of this.running) invocation.abort();
  }
}
