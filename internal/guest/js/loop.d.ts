// The types of the event loop and of pending work. Nothing here is shipped.

/** How much a script has left to wait for. Repeating timers and those that are unref'd don't count. */
interface Pending {
  timers: number;
  fetches: number;
  io?: number;
}

interface Platform {
  /** Counts the runtime's own share of the pending work. */
  pending(): Pending;
  /** From now on, repeating timers don't keep the guest from being idle. */
  releaseIntervals(): void;
  /** Gives what the script has set process.exitCode to. */
  exitCode(): unknown;
}

interface Bridge {
  /** For each method of the host's that a script may call, a function that counts the calls that await an answer. */
  unanswered: { call?(): number; sleep?(): number };
}

/** A promise that has no handler, or that has got one since it was reported. */
interface Rejection {
  promise: Promise<unknown>;
  reason: unknown;
  handled: boolean;
}

interface Natives {
  runMicrotasks(): void;
  /** Takes the oldest. */
  nextRejection(): Rejection | undefined;
  /** Gives an object properties that are loaded when they are first read. Among the names, "FILE:" says where those after it are. */
  defineLazily(target: object, options: { names: string; load(file: string, name: string): unknown }): void;
  arch(): string;
  pid(): number;
  /** Not from Go. The calls that process.nextTick has queued. */
  ticks: [callback: Function, args: unknown[]][];
  /** Not from Go. Reports an error that no caller can catch. It ends the run, unless a listener cancels its event. */
  uncaught(error: unknown): void;
  /** Not from Go. Gives a module's exports if it has been loaded, by its path from this directory. */
  loaded(name: string): any;
}
