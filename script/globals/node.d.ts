// The rest of Node's modules, and their names without "node:".

declare module "node:assert" {
  function assert(value: unknown, message?: assert.Message): asserts value;
  namespace assert {
    type Message = string | Error;
    /** A class, a pattern for the error as text, a test, or properties that the error must have. */
    type Expected = (new (...args: any[]) => unknown) | RegExp | ((error: any) => boolean) | object;
    function ok(value: unknown, message?: Message): asserts value;
    function fail(message?: Message): never;
    function ifError(value: unknown): asserts value is null | undefined;
    function equal(actual: unknown, expected: unknown, message?: Message): void;
    function notEqual(actual: unknown, expected: unknown, message?: Message): void;
    function deepEqual(actual: unknown, expected: unknown, message?: Message): void;
    function notDeepEqual(actual: unknown, expected: unknown, message?: Message): void;
    function strictEqual<T>(actual: unknown, expected: T, message?: Message): asserts actual is T;
    function notStrictEqual(actual: unknown, expected: unknown, message?: Message): void;
    function deepStrictEqual<T>(actual: unknown, expected: T, message?: Message): asserts actual is T;
    function notDeepStrictEqual(actual: unknown, expected: unknown, message?: Message): void;
    function match(text: string, pattern: RegExp, message?: Message): void;
    function doesNotMatch(text: string, pattern: RegExp, message?: Message): void;
    function throws(action: () => unknown, expected?: Expected | string, message?: Message): void;
    function doesNotThrow(action: () => unknown, message?: Message): void;
    function rejects(action: Promise<unknown> | (() => Promise<unknown>), expected?: Expected | string, message?: Message): Promise<void>;
    function doesNotReject(action: Promise<unknown> | (() => Promise<unknown>), message?: Message): Promise<void>;
    class AssertionError extends Error {
      constructor(options: { message?: string; actual?: unknown; expected?: unknown; operator?: string });
      code: "ERR_ASSERTION"; actual: unknown; expected: unknown; operator: string; generatedMessage: boolean;
    }
    /** The same functions, of which `equal` and `deepEqual` are strict too. */
    const strict: typeof assert;
  }
  export = assert;
}

declare module "node:assert/strict" { import same = require("node:assert"); export = same; }

declare module "node:buffer" {
  export import Buffer = globalThis.Buffer;
  export import Blob = globalThis.Blob;
  export import File = globalThis.File;
  export const atob: typeof globalThis.atob, btoa: typeof globalThis.btoa;
  export const kMaxLength: number, constants: { MAX_LENGTH: number; MAX_STRING_LENGTH: number };
  export function isAscii(data: BufferSource): boolean;
  export function isUtf8(data: BufferSource): boolean;
  export function transcode(data: Uint8Array, from: BufferEncoding, to: BufferEncoding): Buffer;
}

declare module "node:path" {
  type ParsedPath = { root: string; dir: string; base: string; name: string; ext: string };
  const sep: "/" | "\\", delimiter: ":" | ";";
  const posix: typeof import("node:path"), win32: typeof import("node:path");
  function join(...parts: string[]): string;
  function resolve(...parts: string[]): string;
  function normalize(path: string): string;
  function relative(from: string, to: string): string;
  function isAbsolute(path: string): boolean;
  function dirname(path: string): string;
  function basename(path: string, suffix?: string): string;
  function extname(path: string): string;
  function parse(path: string): ParsedPath;
  function format(parts: Partial<ParsedPath>): string;
  function toNamespacedPath(path: string): string;
}

declare module "node:path/posix" { import same = require("node:path"); export = same; }
declare module "node:path/win32" { import same = require("node:path"); export = same; }

declare module "node:process" {
  const same: Hutch.Process;
  export = same;
}

declare module "node:os" {
  const EOL: string;
  function arch(): string;
  function endianness(): "BE" | "LE";
  function platform(): string;
  function release(): string;
  function type(): string;
}

declare module "node:querystring" {
  type Scalar = string | number | bigint | boolean | null | undefined;
  type ParsedUrlQuery = Record<string, string | string[] | undefined>;
  type ParsedUrlQueryInput = Record<string, Scalar | readonly Scalar[]>;
  function parse(
    query: string, separator?: string | null, equals?: string | null,
    options?: { maxKeys?: number; decodeURIComponent?(text: string): string },
  ): ParsedUrlQuery;
  function stringify(
    values?: ParsedUrlQueryInput, separator?: string | null, equals?: string | null, options?: { encodeURIComponent?(text: string): string },
  ): string;
  const decode: typeof parse, encode: typeof stringify;
  function escape(text: string): string;
  function unescape(text: string): string;
}

declare module "node:string_decoder" {
  class StringDecoder {
    constructor(encoding?: BufferEncoding);
    /** Holds back the bytes of a character that is not yet whole. */
    write(data: string | ArrayBufferView): string;
    end(data?: string | ArrayBufferView): string;
  }
}

declare module "node:timers" {
  const setTimeout: typeof globalThis.setTimeout, clearTimeout: typeof globalThis.clearTimeout;
  const setInterval: typeof globalThis.setInterval, clearInterval: typeof globalThis.clearInterval;
  const setImmediate: typeof globalThis.setImmediate, clearImmediate: typeof globalThis.clearImmediate;
  const promises: typeof import("node:timers/promises");
}

declare module "node:timers/promises" {
  type TimerOptions = { signal?: AbortSignal; ref?: boolean };
  function setTimeout<T = void>(ms?: number, value?: T, options?: TimerOptions): Promise<T>;
  function setImmediate<T = void>(value?: T, options?: TimerOptions): Promise<T>;
  function setInterval<T = void>(ms?: number, value?: T, options?: TimerOptions): AsyncIterableIterator<T>;
  const scheduler: {
    wait(ms: number, options?: TimerOptions): Promise<void>;
    yield(): Promise<void>;
  };
}

declare module "node:url" {
  import { ParsedUrlQuery, ParsedUrlQueryInput } from "node:querystring";

  export import URL = globalThis.URL;
  export import URLSearchParams = globalThis.URLSearchParams;
  type Part = "protocol" | "auth" | "host" | "hostname" | "port" | "path" | "pathname" | "search" | "hash";
  export type Url<Query = string | null> = Record<Part, string | null> & { href: string; slashes: boolean | null; query: Query };
  export type UrlObject = Partial<Omit<Url<string | ParsedUrlQueryInput | null>, "port">> & { port?: string | number | null };
  export function parse(url: string, parseQuery?: false, slashesDenoteHost?: boolean): Url;
  export function parse(url: string, parseQuery: true, slashesDenoteHost?: boolean): Url<ParsedUrlQuery>;
  export function format(url: URL, options?: { auth?: boolean; fragment?: boolean; search?: boolean; unicode?: boolean }): string;
  export function format(url: string | UrlObject): string;
  export function resolve(base: string, url: string): string;
  export function fileURLToPath(url: string | URL): string;
  export function pathToFileURL(path: string): URL;
  export function domainToASCII(domain: string): string;
  export function domainToUnicode(domain: string): string;
}

declare module "node:util" {
  export import TextDecoder = globalThis.TextDecoder;
  export import TextEncoder = globalThis.TextEncoder;
  export const types: typeof import("node:util/types");
  export type InspectOptions = Hutch.InspectOptions;
  export const inspect: {
    (value: unknown, options?: InspectOptions): string;
    (value: unknown, showHidden?: boolean, depth?: number | null, colors?: boolean): string;
    readonly custom: unique symbol;
    defaultOptions: InspectOptions;
  };
  export function format(...values: unknown[]): string;
  export function formatWithOptions(options: InspectOptions, ...values: unknown[]): string;
  export const promisify: {
    <Promised>(action: { __promisify__: Promised }): Promised;
    <A extends unknown[], T = void>(action: (...args: [...A, (error: any, result: T) => void]) => unknown): (...args: A) => Promise<T>;
    (action: Function): (...args: any[]) => Promise<any>;
    readonly custom: unique symbol;
  };
  export function callbackify<A extends unknown[], T>(action: (...args: A) => Promise<T>): (...args: [...A, Hutch.Callback<T>]) => void;
  export function deprecate<F extends Function>(action: F, message: string, code?: string): F;
  export function debuglog(section: string): ((...values: unknown[]) => void) & { enabled: boolean };
  export function inherits(child: Function, parent: Function): void;
  export function isDeepStrictEqual(a: unknown, b: unknown): boolean;
  export function stripVTControlCharacters(text: string): string;
  export function styleText(style: string | readonly string[], text: string): string;
  export function toUSVString(text: string): string;
  export function aborted(signal: AbortSignal, resource: object): Promise<void>;

  type Option = { type: "string" | "boolean"; short?: string; multiple?: boolean; default?: unknown };
  type Single<O extends Option> = O["type"] extends "string" ? string : boolean;
  type Given<O extends Option> = (O["multiple"] extends true ? Single<O>[] : Single<O>) | (O extends { default: {} } ? never : undefined);
  export function parseArgs<const Options extends Record<string, Option>>(
    config: { args?: readonly string[]; options?: Options; strict?: boolean; allowPositionals?: boolean },
  ): { values: { -readonly [Name in keyof Options]: Given<Options[Name]> }; positionals: string[] };
}

declare module "node:util/types" {
  type Is<T> = (value: unknown) => value is T;
  const isDate: Is<Date>, isRegExp: Is<RegExp>, isPromise: Is<Promise<unknown>>, isNativeError: Is<Error>;
  const isMap: Is<Map<unknown, unknown>>, isSet: Is<Set<unknown>>, isWeakMap: Is<WeakMap<WeakKey, unknown>>, isWeakSet: Is<WeakSet<WeakKey>>;
  const isArrayBuffer: Is<ArrayBuffer>, isSharedArrayBuffer: Is<SharedArrayBuffer>, isAnyArrayBuffer: Is<ArrayBufferLike>;
  const isArrayBufferView: Is<ArrayBufferView>, isDataView: Is<DataView>, isTypedArray: Is<ArrayBufferView & ArrayLike<number | bigint>>;
  const isUint8Array: Is<Uint8Array>, isUint16Array: Is<Uint16Array>, isUint32Array: Is<Uint32Array>, isBigUint64Array: Is<BigUint64Array>;
  const isInt8Array: Is<Int8Array>, isInt16Array: Is<Int16Array>, isInt32Array: Is<Int32Array>, isBigInt64Array: Is<BigInt64Array>;
  const isUint8ClampedArray: Is<Uint8ClampedArray>, isFloat32Array: Is<Float32Array>, isFloat64Array: Is<Float64Array>;
  const isAsyncFunction: Is<(...args: any[]) => Promise<unknown>>, isGeneratorFunction: Is<GeneratorFunction>;
  const isGeneratorObject: Is<Generator>, isCryptoKey: Is<CryptoKey>, isKeyObject: Is<import("node:crypto").KeyObject>;
  function isBoxedPrimitive(value: unknown): boolean;
}

declare module "assert" { import same = require("node:assert"); export = same; }
declare module "assert/strict" { import same = require("node:assert/strict"); export = same; }
declare module "buffer" { import same = require("node:buffer"); export = same; }
declare module "crypto" { import same = require("node:crypto"); export = same; }
declare module "events" { import same = require("node:events"); export = same; }
declare module "path" { import same = require("node:path"); export = same; }
declare module "path/posix" { import same = require("node:path/posix"); export = same; }
declare module "path/win32" { import same = require("node:path/win32"); export = same; }
declare module "process" { import same = require("node:process"); export = same; }
declare module "os" { import same = require("node:os"); export = same; }
declare module "querystring" { import same = require("node:querystring"); export = same; }
declare module "stream" { import same = require("node:stream"); export = same; }
declare module "stream/consumers" { import same = require("node:stream/consumers"); export = same; }
declare module "stream/promises" { import same = require("node:stream/promises"); export = same; }
declare module "stream/web" { import same = require("node:stream/web"); export = same; }
declare module "string_decoder" { import same = require("node:string_decoder"); export = same; }
declare module "timers" { import same = require("node:timers"); export = same; }
declare module "timers/promises" { import same = require("node:timers/promises"); export = same; }
declare module "url" { import same = require("node:url"); export = same; }
declare module "util" { import same = require("node:util"); export = same; }
declare module "util/types" { import same = require("node:util/types"); export = same; }
declare module "zlib" { import same = require("node:zlib"); export = same; }

declare namespace Hutch {
  /** What `require` gives for each name. */
  interface NodeModules {
    "assert": typeof import("node:assert");
    "assert/strict": typeof import("node:assert/strict");
    "buffer": typeof import("node:buffer");
    "crypto": typeof import("node:crypto");
    "events": typeof import("node:events");
    "path": typeof import("node:path");
    "path/posix": typeof import("node:path/posix");
    "path/win32": typeof import("node:path/win32");
    "process": typeof import("node:process");
    "querystring": typeof import("node:querystring");
    "stream": typeof import("node:stream");
    "stream/consumers": typeof import("node:stream/consumers");
    "stream/promises": typeof import("node:stream/promises");
    "stream/web": typeof import("node:stream/web");
    "string_decoder": typeof import("node:string_decoder");
    "timers": typeof import("node:timers");
    "timers/promises": typeof import("node:timers/promises");
    "url": typeof import("node:url");
    "util": typeof import("node:util");
    "util/types": typeof import("node:util/types");
    "zlib": typeof import("node:zlib");
  }
}
