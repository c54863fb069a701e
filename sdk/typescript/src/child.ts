// The sidecar's process.
import { spawn, type ChildProcess } from "node:child_process";
import { clearTimeout, setTimeout } from "node:timers";
import { ignore } from "./errors.js";

/** How long the sidecar may take to remove its sandboxes and exit. */
const EXIT_MS = 10_000;
/** How long its last output is awaited after its exit, in case another process holds the pipe. */
const DRAIN_MS = 250;

/** How to start a sidecar, now and again. */
export interface Launch {
  binary: string;
  cwd: string | undefined;
  env: Record<string, string | undefined>;
}

/** How a process ended, or why it never began. */
export interface Ending {
  status?: number | null;
  signal?: string | null;
  error?: NodeJS.ErrnoException;
}

interface Referenced {
  ref?(): unknown;
  unref?(): unknown;
}

export class Child {
  /** It is false once the process has gone, or has been told to. */
  alive = true;
  readonly gone: Promise<Ending>;

  #process: ChildProcess | undefined;
  #holds = 0;
  #referenced = true;
  #timer: NodeJS.Timeout | undefined;
  #over = false;
  #settle: (ending: Ending) => void = ignore;

  constructor({ binary, cwd, env }: Launch, read: (data: Buffer) => void) {
    this.gone = new Promise((resolve) => (this.#settle = resolve));
    try {
      this.#process = spawn(binary, ["sidecar"], { cwd, env, stdio: ["pipe", "pipe", "inherit"], windowsHide: true });
    } catch (error) {
      this.#end({ error: error as Error });
      return;
    }
    this.#process.on("error", (error) => {
      if (this.pid === undefined) this.#end({ error });
    });
    this.#process.on("exit", (status, signal) => this.#within(DRAIN_MS, () => this.#end({ status, signal })));
    this.#process.on("close", (status, signal) => this.#end({ status, signal }));
    // A pipe that breaks means that the process is going, and its exit says more.
    const stop = () => this.stop();
    this.#process.stdin?.on("error", stop);
    this.#process.stdout?.on("error", stop).on("end", stop).on("data", read);
    (this.#process.stdin as Referenced | null)?.unref?.();
  }

  get pid(): number | undefined {
    return this.#process?.pid;
  }

  write(frames: string[]): void {
    if (!this.alive) return;
    for (const frame of frames) this.#process?.stdin?.write(frame);
  }

  /** Keeps the parent alive, until as many calls of release. */
  hold(): void {
    this.#holds++;
    this.#reference();
  }

  release(): void {
    this.#holds--;
    this.#reference();
  }

  /** Bun counts the calls of ref and unref, so each is made only for a change. */
  #reference(): void {
    const wanted = this.#holds > 0;
    if (wanted === this.#referenced || this.#over) return;
    this.#referenced = wanted;
    const change = wanted ? "ref" : "unref";
    this.#process?.[change]();
    (this.#process?.stdout as Referenced | null)?.[change]?.();
  }

  /** Has the process exit, by the end of its input, and kills it if it does not. */
  stop(): void {
    if (!this.alive) return;
    this.#within(EXIT_MS, () => this.kill());
    this.#process?.stdin?.end();
  }

  kill(): void {
    this.alive = false;
    this.#process?.kill("SIGKILL");
  }

  #within(ms: number, otherwise: () => void): void {
    if (this.#over) return;
    this.alive = false;
    this.hold();
    clearTimeout(this.#timer);
    this.#timer = setTimeout(otherwise, ms);
  }

  #end(ending: Ending): void {
    this.alive = false;
    this.#over = true;
    clearTimeout(this.#timer);
    this.#process?.stdin?.destroy();
    this.#process?.stdout?.destroy();
    this.#settle(ending);
  }
}
