// The globals of a hutch script on the embedded runtime, and the modules of Node's that it has.
// They need TypeScript 5.7 or later and "lib": ["esnext"]. Leave out the DOM's library and @types/node, which declare the same names.

/**
 * The fields of `context`. Until some are declared, `context` is `any`:
 *
 *     declare global { interface ScriptContext { url: string } }
 */
interface ScriptContext {}

/** The script's input: a JSON value, with binary data as `Uint8Array`. {@link ScriptContext} gives it a type. */
declare var context: keyof ScriptContext extends never ? any : ScriptContext;

/** Loads a module. The name must be a literal. */
declare function require<Name extends keyof Hutch.NodeModules>(name: Name | `node:${Name}`): Hutch.NodeModules[Name];
declare function require(name: string): any;

declare var global: typeof globalThis, self: typeof globalThis;

/** What the engine throws when it runs out of stack or memory. */
declare class InternalError extends Error {}

declare var console: {
  log(...values: unknown[]): void;
  info(...values: unknown[]): void;
  debug(...values: unknown[]): void;
  warn(...values: unknown[]): void;
  error(...values: unknown[]): void;
  trace(...values: unknown[]): void;
  assert(condition: unknown, ...values: unknown[]): void;
  dir(value: unknown, options?: Hutch.InspectOptions): void;
  table(rows: unknown, columns?: readonly string[]): void;
  group(...values: unknown[]): void;
  groupCollapsed(...values: unknown[]): void;
  groupEnd(): void;
  count(label?: string): void;
  countReset(label?: string): void;
  time(label?: string): void;
  timeLog(label?: string, ...values: unknown[]): void;
  timeEnd(label?: string): void;
  clear(): void;
};

declare function setTimeout<A extends unknown[]>(callback: (...args: A) => void, ms?: number, ...args: A): Hutch.Timeout;
declare function setTimeout(resolve: (value: void) => void, ms?: number): Hutch.Timeout;
/** An interval does not keep a script running once the rest of its work is done. */
declare function setInterval<A extends unknown[]>(callback: (...args: A) => void, ms?: number, ...args: A): Hutch.Timeout;
declare function setImmediate<A extends unknown[]>(callback: (...args: A) => void, ...args: A): Hutch.Immediate;
declare function setImmediate(resolve: (value: void) => void): Hutch.Immediate;
declare function clearTimeout(timer: Hutch.Timeout | number | undefined): void;
declare function clearInterval(timer: Hutch.Timeout | number | undefined): void;
declare function clearImmediate(immediate: Hutch.Immediate | undefined): void;
declare function queueMicrotask(callback: () => void): void;

declare function structuredClone<T>(value: T, options?: { transfer?: readonly Transferable[] }): T;
/** Decodes base64 to a string with one character for each byte. */
declare function atob(base64: string): string;
/** Encodes a string with one character for each byte. For other text, use `Buffer.from(text).toString("base64")`. */
declare function btoa(bytes: string): string;

declare var process: Hutch.Process;
declare var navigator: Navigator;
declare var performance: Performance;

declare class Navigator {
  private constructor();
  readonly userAgent: string;
  readonly platform: string;
  readonly language: string;
  readonly languages: readonly string[];
  readonly hardwareConcurrency: number;
}

declare class Performance extends EventTarget {
  private constructor();
  readonly timeOrigin: number;
  /** Milliseconds since `timeOrigin`, on a clock that never goes back. */
  now(): number;
  mark(name: string, options?: { startTime?: number; detail?: unknown }): PerformanceMark;
  measure(name: string, startMark?: string, endMark?: string): PerformanceMeasure;
  measure(name: string, span: { start?: string | number; end?: string | number; duration?: number; detail?: unknown }): PerformanceMeasure;
  getEntries(): PerformanceEntry[];
  getEntriesByName(name: string, type?: "mark" | "measure"): PerformanceEntry[];
  getEntriesByType(type: "mark" | "measure"): PerformanceEntry[];
  clearMarks(name?: string): void;
  clearMeasures(name?: string): void;
  toJSON(): object;
}

declare class PerformanceEntry {
  protected constructor();
  readonly name: string;
  readonly entryType: "mark" | "measure";
  readonly startTime: number;
  readonly duration: number;
  readonly detail: any;
  toJSON(): object;
}

declare class PerformanceMark extends PerformanceEntry {
  constructor(name: string, options?: { startTime?: number; detail?: unknown });
}

declare class PerformanceMeasure extends PerformanceEntry {}

/** Types that have no global of their own. */
declare namespace Hutch {
  type Callback<T> = (error: Error | null, result: T) => void;

  interface Immediate {
    ref(): this;
    /** Lets the script end without waiting for this. */
    unref(): this;
    hasRef(): boolean;
  }

  interface Timeout extends Immediate {
    /** Starts the delay again. */
    refresh(): this;
    close(): this;
    [Symbol.toPrimitive](): number;
  }

  interface Process extends Emitter {
    /** The variables that the host gave the script. */
    env: Record<string, string | undefined>;
    /** Always empty: a script's input is `context`. */
    argv: string[];
    exitCode: number | undefined;
    readonly stdout: Output;
    readonly stderr: Output;
    readonly platform: string;
    readonly arch: string;
    readonly pid: number;
    readonly title: string;
    readonly version: string;
    readonly versions: Record<string, string | undefined>;
    cwd(): string;
    chdir(directory: string): void;
    /** Ends the script without a value. */
    exit(code?: number): never;
    nextTick<A extends unknown[]>(callback: (...args: A) => void, ...args: A): void;
    hrtime: { (since?: [number, number]): [seconds: number, nanoseconds: number]; bigint(): bigint };
    uptime(): number;
    emitWarning(warning: string | Error, type?: string | { type?: string; code?: string; detail?: string }, code?: string): void;
  }

  interface Output extends Emitter {
    readonly fd: number;
    write(data: string | Uint8Array, written?: () => void): boolean;
    write(data: string, encoding: BufferEncoding, written?: () => void): boolean;
    end(data?: string | Uint8Array): this;
  }

  /** For each event's name, the arguments of its listeners. */
  type EventMap<Events> = Record<keyof Events, any[]>;

  interface Emitter<Events extends EventMap<Events> = Record<string | symbol, any[]>> {
    on<Name extends keyof Events>(name: Name, listener: (...args: Events[Name]) => void): this;
    once<Name extends keyof Events>(name: Name, listener: (...args: Events[Name]) => void): this;
    off<Name extends keyof Events>(name: Name, listener: (...args: Events[Name]) => void): this;
    addListener<Name extends keyof Events>(name: Name, listener: (...args: Events[Name]) => void): this;
    prependListener<Name extends keyof Events>(name: Name, listener: (...args: Events[Name]) => void): this;
    prependOnceListener<Name extends keyof Events>(name: Name, listener: (...args: Events[Name]) => void): this;
    removeListener<Name extends keyof Events>(name: Name, listener: (...args: Events[Name]) => void): this;
    emit<Name extends keyof Events>(name: Name, ...args: Events[Name]): boolean;
    removeAllListeners(name?: keyof Events): this;
    listeners(name: keyof Events): Function[];
    rawListeners(name: keyof Events): Function[];
    listenerCount(name: keyof Events): number;
    eventNames(): (string | symbol)[];
    getMaxListeners(): number;
    setMaxListeners(most: number): this;
  }

  interface InspectOptions {
    depth?: number | null;
    colors?: boolean;
    compact?: boolean | number;
    breakLength?: number;
    maxArrayLength?: number | null;
    maxStringLength?: number | null;
    sorted?: boolean | ((a: string, b: string) => number);
    getters?: boolean | "get" | "set";
    showHidden?: boolean;
    customInspect?: boolean;
    numericSeparator?: boolean;
  }
}
