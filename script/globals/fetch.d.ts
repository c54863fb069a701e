// fetch, and URLs.

/** Reaches only the hosts that the policy allows. Code mode has none. */
declare function fetch(resource: RequestInfo | URL, init?: RequestInit): Promise<Response>;

type RequestInfo = string | Request;
type HeadersInit = Record<string, string> | Iterable<readonly string[]>;
type BodyInit = string | BufferSource | Blob | FormData | URLSearchParams | ReadableStream<Uint8Array> | AsyncIterable<Uint8Array>;

interface RequestInit {
  method?: string;
  headers?: HeadersInit;
  body?: BodyInit | null;
  /** Needed when the body is a stream. */
  duplex?: "half";
  signal?: AbortSignal | null;
  redirect?: Request["redirect"];
  cache?: Request["cache"];
  credentials?: Request["credentials"];
  mode?: Request["mode"];
  integrity?: string;
  keepalive?: boolean;
  referrer?: string;
  referrerPolicy?: string;
}

interface ResponseInit {
  status?: number;
  statusText?: string;
  headers?: HeadersInit;
}

declare namespace Hutch {
  /** A body can be read once. */
  interface Body {
    readonly body: ReadableStream<Uint8Array<ArrayBuffer>> | null;
    readonly bodyUsed: boolean;
    json<T = any>(): Promise<T>;
    text(): Promise<string>;
    bytes(): Promise<Uint8Array<ArrayBuffer>>;
    arrayBuffer(): Promise<ArrayBuffer>;
    blob(): Promise<Blob>;
    formData(): Promise<FormData>;
  }

  /** A list of named values, in which a name may come more than once. */
  interface Pairs<Value> {
    get(name: string): Value | null;
    has(name: string): boolean;
    delete(name: string): void;
    forEach(visit: (value: Value, name: string, list: this) => void, thisArg?: unknown): void;
    keys(): IteratorObject<string, undefined>;
    values(): IteratorObject<Value, undefined>;
    entries(): IteratorObject<[string, Value], undefined>;
    [Symbol.iterator](): IteratorObject<[string, Value], undefined>;
  }

  type URLPart = "protocol" | "username" | "password" | "hostname" | "port" | "pathname" | "search" | "hash";
}

interface Request extends Hutch.Body {}
declare class Request {
  constructor(resource: RequestInfo | URL, init?: RequestInit);
  readonly url: string;
  readonly method: string;
  readonly headers: Headers;
  readonly signal: AbortSignal;
  readonly redirect: "follow" | "manual" | "error";
  readonly cache: "default" | "no-store" | "no-cache" | "reload" | "force-cache" | "only-if-cached";
  readonly credentials: "same-origin" | "include" | "omit";
  readonly mode: "cors" | "no-cors" | "same-origin";
  readonly destination: string;
  readonly duplex: "half";
  readonly integrity: string;
  readonly keepalive: boolean;
  readonly referrer: string;
  readonly referrerPolicy: string;
  clone(): Request;
}

interface Response extends Hutch.Body {}
declare class Response {
  constructor(body?: BodyInit | null, init?: ResponseInit);
  static json(value: unknown, init?: ResponseInit): Response;
  static redirect(url: string | URL, status?: number): Response;
  static error(): Response;
  /** Whether the status is from 200 to 299. */
  readonly ok: boolean;
  readonly status: number;
  readonly statusText: string;
  readonly headers: Headers;
  readonly url: string;
  readonly redirected: boolean;
  readonly type: string;
  clone(): Response;
}

interface Headers extends Hutch.Pairs<string> {}
declare class Headers {
  constructor(init?: HeadersInit);
  set(name: string, value: string): void;
  append(name: string, value: string): void;
  getSetCookie(): string[];
}

interface FormData extends Hutch.Pairs<string | File> {}
declare class FormData {
  set(name: string, value: string | Blob, filename?: string): void;
  append(name: string, value: string | Blob, filename?: string): void;
  getAll(name: string): (string | File)[];
}

interface URLSearchParams extends Hutch.Pairs<string> {}
declare class URLSearchParams {
  constructor(init?: string | Record<string, string> | Iterable<readonly string[]>);
  readonly size: number;
  set(name: string, value: string): void;
  append(name: string, value: string): void;
  getAll(name: string): string[];
  has(name: string, value?: string): boolean;
  delete(name: string, value?: string): void;
  sort(): void;
  toString(): string;
}

declare class URL {
  constructor(url: string | URL, base?: string | URL);
  static canParse(url: string | URL, base?: string | URL): boolean;
  static parse(url: string | URL, base?: string | URL): URL | null;
  static createObjectURL(blob: Blob): string;
  static revokeObjectURL(url: string): void;
  href: string; protocol: string; username: string; password: string; host: string; hostname: string; port: string;
  pathname: string; search: string; hash: string;
  readonly origin: string;
  readonly searchParams: URLSearchParams;
  toString(): string;
  toJSON(): string;
}

type URLPatternInit = Partial<Record<Hutch.URLPart | "baseURL", string>>;
type URLPatternResult = Record<Hutch.URLPart, { input: string; groups: Record<string, string | undefined> }> & {
  inputs: (string | URLPatternInit)[];
};

declare class URLPattern {
  constructor(pattern: string, base: string, options?: { ignoreCase?: boolean });
  constructor(pattern?: string | URLPatternInit, options?: { ignoreCase?: boolean });
  readonly protocol: string; readonly username: string; readonly password: string; readonly hostname: string; readonly port: string;
  readonly pathname: string; readonly search: string; readonly hash: string;
  readonly hasRegExpGroups: boolean;
  test(url?: string | URLPatternInit, base?: string): boolean;
  exec(url?: string | URLPatternInit, base?: string): URLPatternResult | null;
}
