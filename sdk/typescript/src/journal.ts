// Runs that wait for approval: the decisions, and journals in the application's own store.
import { Aborted, ignore, invalid } from "./errors.js";
import type { Awaitable } from "./options.js";
import type * as wire from "./protocol.js";
import type { Scope } from "./scope.js";

/** The place of one run's journal, such as rows in a database. */
export interface JournalStore {
  /** Waits until it alone holds the journal. The signal is the run's, if that has one. */
  open(context: { readonly signal: AbortSignal | undefined }): Awaitable<HeldJournal>;
}

/** A journal that is held against all others. */
export interface HeldJournal {
  /** All that was ever appended. */
  readonly text: string;
  /** Adds whole lines, and must not finish before they would survive a crash. */
  append(text: string): unknown;
  /** Lets go of the journal. It is called once, after the run and after its last append. */
  close?(): unknown;
}

/** Lets a pending call run, with exactly the arguments that were shown. */
export function approve(seq: number): wire.Decision {
  return { seq, action: "approve" };
}

/** Has a call that is pending or in doubt throw in the script. */
export function refuse(seq: number, reason?: string): wire.Decision {
  return { seq, action: "refuse", reason };
}

/** Says that a call in doubt took effect, and what it gave. */
export function settle(seq: number, result: unknown = null): wire.Decision {
  return { seq, action: "settle", result };
}

/** Says that a call in doubt had no effect, and is to run again. */
export function retry(seq: number): wire.Decision {
  return { seq, action: "retry" };
}

/**
 * Holds a store's journal for the time of a run, which gets the function that puts it into a request.
 * @internal
 */
export async function withJournal<T>(
  store: JournalStore,
  signal: AbortSignal | undefined,
  run: (params: (scope: Scope) => wire.HeldJournal) => Promise<T>,
): Promise<T> {
  if (typeof store?.open !== "function") throw invalid("journal must be a path, or a store that has a function named open");
  let held: HeldJournal;
  try {
    signal?.throwIfAborted();
    held = await store.open({ signal });
  } catch (error) {
    throw signal?.aborted ? new Aborted(signal) : error;
  }
  let appended: Promise<unknown> = Promise.resolve();
  const append = async ({ text }: wire.Text) => {
    const appending = appended.then(() => held.append(text));
    appended = appending.catch(ignore);
    await appending;
    return {};
  };
  try {
    if (typeof held?.text !== "string" || typeof held.append !== "function")
      throw invalid("a journal store's open must give { text, append, close }");
    return await run((scope) => ({ text: held.text, append: scope.func(append) }));
  } finally {
    await appended;
    await held?.close?.();
  }
}
