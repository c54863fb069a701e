// Events, aborting and channels.

interface EventInit {
  bubbles?: boolean;
  cancelable?: boolean;
  composed?: boolean;
}

declare class Event {
  constructor(type: string, init?: EventInit);
  readonly type: string;
  readonly target: EventTarget | null;
  readonly currentTarget: EventTarget | null;
  readonly eventPhase: number;
  readonly timeStamp: number;
  readonly bubbles: boolean;
  readonly cancelable: boolean;
  readonly composed: boolean;
  readonly defaultPrevented: boolean;
  readonly isTrusted: boolean;
  composedPath(): EventTarget[];
  preventDefault(): void;
  stopPropagation(): void;
  stopImmediatePropagation(): void;
}

declare class CustomEvent<Detail = any> extends Event {
  constructor(type: string, init?: EventInit & { detail?: Detail });
  readonly detail: Detail;
}

declare class MessageEvent<Data = any> extends Event {
  constructor(type: string, init?: EventInit & { data?: Data; origin?: string; lastEventId?: string; ports?: MessagePort[] });
  readonly data: Data;
  readonly origin: string;
  readonly lastEventId: string;
  readonly source: MessagePort | null;
  readonly ports: readonly MessagePort[];
}

declare class ErrorEvent extends Event {
  constructor(type: string, init?: EventInit & { error?: unknown; message?: string; filename?: string; lineno?: number; colno?: number });
  readonly error: any;
  readonly message: string;
  readonly filename: string;
  readonly lineno: number;
  readonly colno: number;
}

declare class PromiseRejectionEvent extends Event {
  constructor(type: string, init: EventInit & { promise: Promise<unknown>; reason?: unknown });
  readonly promise: Promise<unknown>;
  readonly reason: any;
}

declare namespace Hutch {
  type Listener<E extends Event> = ((event: E) => void) | { handleEvent(event: E): void } | null;
  type ListenerOptions = boolean | { capture?: boolean; once?: boolean; passive?: boolean; signal?: AbortSignal };

  interface GlobalEvents {
    error: ErrorEvent;
    unhandledrejection: PromiseRejectionEvent;
    rejectionhandled: PromiseRejectionEvent;
  }
}

declare class EventTarget {
  addEventListener<E extends Event = Event>(type: string, listener: Hutch.Listener<E>, options?: Hutch.ListenerOptions): void;
  removeEventListener<E extends Event = Event>(type: string, listener: Hutch.Listener<E>, options?: Hutch.ListenerOptions): void;
  dispatchEvent(event: Event): boolean;
}

/** A listener that calls `preventDefault()` keeps an uncaught error or rejection from failing the script. */
declare function addEventListener<Type extends keyof Hutch.GlobalEvents>(
  type: Type, listener: Hutch.Listener<Hutch.GlobalEvents[Type]>, options?: Hutch.ListenerOptions,
): void;
declare function addEventListener<E extends Event = Event>(type: string, listener: Hutch.Listener<E>, options?: Hutch.ListenerOptions): void;
declare var removeEventListener: EventTarget["removeEventListener"], dispatchEvent: EventTarget["dispatchEvent"];
/** Treats a value as an uncaught error. */
declare function reportError(error: unknown): void;
declare var onerror: ((message: string, filename: string, line: number, column: number, error: any) => unknown) | null;
declare var onunhandledrejection: ((event: PromiseRejectionEvent) => unknown) | null;
declare var onrejectionhandled: ((event: PromiseRejectionEvent) => unknown) | null;

declare class DOMException extends Error {
  constructor(message?: string, name?: string | { name?: string; cause?: unknown });
  readonly code: number;
}

declare class AbortController {
  readonly signal: AbortSignal;
  abort(reason?: unknown): void;
}

declare class AbortSignal extends EventTarget {
  private constructor();
  static abort(reason?: unknown): AbortSignal;
  static any(signals: readonly AbortSignal[]): AbortSignal;
  /** Aborts after a time, with a `DOMException` named "TimeoutError". */
  static timeout(ms: number): AbortSignal;
  readonly aborted: boolean;
  readonly reason: any;
  onabort: ((event: Event) => unknown) | null;
  throwIfAborted(): void;
}

type Transferable = ArrayBuffer | MessagePort;

declare class MessageChannel {
  readonly port1: MessagePort;
  readonly port2: MessagePort;
}

declare class MessagePort extends EventTarget {
  private constructor();
  onmessage: ((event: MessageEvent) => unknown) | null;
  onmessageerror: ((event: MessageEvent) => unknown) | null;
  addEventListener<E extends Event = MessageEvent>(type: string, listener: Hutch.Listener<E>, options?: Hutch.ListenerOptions): void;
  postMessage(message: unknown, transfer?: readonly Transferable[] | { transfer?: readonly Transferable[] }): void;
  start(): void;
  close(): void;
}

/** Reaches the other channels of the same name in this run, and nothing outside it. */
declare class BroadcastChannel extends EventTarget {
  constructor(name: string);
  readonly name: string;
  onmessage: ((event: MessageEvent) => unknown) | null;
  onmessageerror: ((event: MessageEvent) => unknown) | null;
  addEventListener<E extends Event = MessageEvent>(type: string, listener: Hutch.Listener<E>, options?: Hutch.ListenerOptions): void;
  postMessage(message: unknown): void;
  close(): void;
}
