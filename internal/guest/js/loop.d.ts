// The types of the event loop and of pending work. Nothing here is shipped.

interface Natives {
  runMicrotasks(): void;
  /** Not from Go. The calls that process.nextTick has queued. */
  ticks: [callback: Function, args: unknown[]][];
  /** Not from Go. Reports an error that no caller can catch. It ends the run, unless a listener handles it. */
  uncaught(error: unknown): void;
}
