// Any number of calls may share a signal or a stream, which warns of a leak beyond ten listeners. So it gets one.

/**
 * Gives a function by which many can watch a target. `listen` is called for the first of them, and what it returns
 * when the last has stopped.
 */
export function sharedWatch<Target extends object, Event = void>(
  listen: (target: Target, tell: (event: Event) => void) => () => void,
): (target: Target, watcher: (event: Event) => void) => () => void {
  const watched = new WeakMap<Target, { watchers: Set<(event: Event) => void>; stop: () => void }>();
  return (target, watcher) => {
    let entry = watched.get(target);
    if (!entry) {
      const watchers = new Set<(event: Event) => void>();
      entry = { watchers, stop: listen(target, (event) => watchers.forEach((tell) => tell(event))) };
      watched.set(target, entry);
    }
    const { watchers, stop } = entry;
    watchers.add(watcher);
    return () => {
      if (!watchers.delete(watcher) || watchers.size > 0) return;
      watched.delete(target);
      stop();
    };
  };
}

/** Calls a function when a signal is aborted, and gives the way to stop watching. */
export const watchSignal = sharedWatch<AbortSignal>((signal, tell) => {
  const listener = () => tell();
  signal.addEventListener("abort", listener);
  return () => signal.removeEventListener("abort", listener);
});
