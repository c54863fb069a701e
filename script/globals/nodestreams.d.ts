// Node's emitters and streams, and zlib.

declare module "node:events" {
  interface EventEmitter<Events extends Hutch.EventMap<Events> = Record<string | symbol, any[]>> extends Hutch.Emitter<Events> {}
  class EventEmitter<Events extends Hutch.EventMap<Events> = Record<string | symbol, any[]>> {
    constructor(options?: { captureRejections?: boolean });
    static defaultMaxListeners: number;
  }
  namespace EventEmitter {
    type Source = Hutch.Emitter<any> | EventTarget;
    export { EventEmitter };
    export const errorMonitor: unique symbol, captureRejectionSymbol: unique symbol;
    /** Gives the arguments of the next such event, and rejects on "error". */
    export function once(source: Source, name: string | symbol, options?: { signal?: AbortSignal }): Promise<any[]>;
    export function on(
      source: Source, name: string | symbol, options?: { signal?: AbortSignal; close?: string[] },
    ): AsyncIterableIterator<any[]>;
    export function getEventListeners(source: Source, name: string | symbol): Function[];
    export function getMaxListeners(source: Source): number;
    export function setMaxListeners(most: number, ...sources: Source[]): void;
  }
  export = EventEmitter;
}

declare module "node:stream" {
  import EventEmitter = require("node:events");

  class Stream extends EventEmitter {
    pipe<Destination extends Stream.Writing | Hutch.Output>(destination: Destination, options?: { end?: boolean }): Destination;
  }
  namespace Stream {
    export { Stream };
    export type Done = (error?: Error | null) => void;
    export type TransformCallback = (error?: Error | null, chunk?: any) => void;
    export type Chunks = Iterable<any> | AsyncIterable<any>;
    /** A stream, or a function such as an async generator, that takes what came before it in a pipeline. */
    export type Stage = Stream | Hutch.Output | WritableStream | Hutch.Ends<any, any> | ((source: AsyncIterable<any>) => unknown);
    export type Origin = Chunks | (() => Chunks);
    export type Watched = Stream | ReadableStream | WritableStream;
    export type FinishedOptions = { readable?: boolean; writable?: boolean; error?: boolean; signal?: AbortSignal };
    type Visit<Result> = (chunk: any, options: { signal: AbortSignal }) => Result;
    type VisitOptions = { concurrency?: number; signal?: AbortSignal };

    export interface StreamOptions<Self> {
      highWaterMark?: number;
      objectMode?: boolean;
      autoDestroy?: boolean;
      emitClose?: boolean;
      signal?: AbortSignal;
      construct?(this: Self, done: Done): void;
      destroy?(this: Self, error: Error | null, done: Done): void;
    }
    export interface ReadableOptions<Self = Readable> extends StreamOptions<Self> {
      encoding?: BufferEncoding;
      read?(this: Self, size: number): void;
    }
    export interface WritableOptions<Self = Writable> extends StreamOptions<Self> {
      decodeStrings?: boolean;
      defaultEncoding?: BufferEncoding;
      write?(this: Self, chunk: any, encoding: BufferEncoding, done: Done): void;
      writev?(this: Self, chunks: { chunk: any; encoding: BufferEncoding }[], done: Done): void;
      final?(this: Self, done: Done): void;
    }
    export interface DuplexOptions<Self = Duplex> extends ReadableOptions<Self>, WritableOptions<Self> {
      allowHalfOpen?: boolean;
      readableObjectMode?: boolean;
      writableObjectMode?: boolean;
      readableHighWaterMark?: number;
      writableHighWaterMark?: number;
    }
    export interface TransformOptions extends DuplexOptions<Transform> {
      transform?(this: Transform, chunk: any, encoding: BufferEncoding, done: TransformCallback): void;
      flush?(this: Transform, done: TransformCallback): void;
    }

    interface Life {
      readonly closed: boolean; readonly destroyed: boolean; readonly errored: Error | null;
      destroy(error?: Error): this;
      _construct?(done: Done): void;
      _destroy(error: Error | null, done: Done): void;
    }
    export interface Reading extends Life {
      readonly readable: boolean; readonly readableEnded: boolean; readonly readableFlowing: boolean | null;
      readonly readableLength: number; readonly readableHighWaterMark: number; readonly readableObjectMode: boolean;
      _read(size: number): void;
      read(size?: number): any;
      /** Null ends the stream. */
      push(chunk: any, encoding?: BufferEncoding): boolean;
      unshift(chunk: any, encoding?: BufferEncoding): void;
      setEncoding(encoding: BufferEncoding): this;
      pause(): this;
      resume(): this;
      isPaused(): boolean;
      unpipe(destination?: Writing | Hutch.Output): this;
      compose(stage: Stage): Duplex;
      map(change: Visit<unknown>, options?: VisitOptions): Readable;
      flatMap(change: Visit<unknown>, options?: VisitOptions): Readable;
      filter(test: Visit<unknown>, options?: VisitOptions): Readable;
      take(count: number): Readable;
      drop(count: number): Readable;
      forEach(visit: Visit<unknown>, options?: VisitOptions): Promise<void>;
      some(test: Visit<unknown>, options?: VisitOptions): Promise<boolean>;
      every(test: Visit<unknown>, options?: VisitOptions): Promise<boolean>;
      find(test: Visit<unknown>, options?: VisitOptions): Promise<any>;
      reduce<Total = any>(add: (total: Total, chunk: any) => Total | Promise<Total>, initial?: Total): Promise<Total>;
      toArray(options?: { signal?: AbortSignal }): Promise<any[]>;
      iterator(options?: { destroyOnReturn?: boolean }): AsyncIterableIterator<any>;
      [Symbol.asyncIterator](): AsyncIterableIterator<any>;
    }
    export interface Writing extends Life {
      readonly writable: boolean; readonly writableEnded: boolean; readonly writableFinished: boolean; readonly writableNeedDrain: boolean;
      readonly writableLength: number; readonly writableHighWaterMark: number; readonly writableObjectMode: boolean;
      _write(chunk: any, encoding: BufferEncoding, done: Done): void;
      _final?(done: Done): void;
      /** False asks the writer to wait for "drain". */
      write(chunk: any, done?: Done): boolean;
      write(chunk: any, encoding: BufferEncoding, done?: Done): boolean;
      end(chunk?: any, done?: Done): this;
      end(chunk: any, encoding: BufferEncoding, done?: Done): this;
      cork(): void;
      uncork(): void;
      setDefaultEncoding(encoding: BufferEncoding): this;
    }

    export interface Readable extends Reading {}
    export class Readable extends Stream {
      constructor(options?: ReadableOptions);
      static from(chunks: Chunks, options?: ReadableOptions): Readable;
      static fromWeb(stream: ReadableStream, options?: ReadableOptions): Readable;
      static toWeb(stream: Readable): ReadableStream;
    }
    export interface Writable extends Writing {}
    export class Writable extends Stream {
      constructor(options?: WritableOptions);
      static fromWeb(stream: WritableStream, options?: WritableOptions): Writable;
      static toWeb(stream: Writable): WritableStream;
    }
    export interface Duplex extends Reading, Writing {}
    export class Duplex extends Stream {
      constructor(options?: DuplexOptions);
      static from(source: Origin | Stage | Blob | Promise<unknown> | { readable?: Readable; writable?: Writable }): Duplex;
      static fromWeb(ends: Hutch.Ends<any, any>, options?: DuplexOptions): Duplex;
      static toWeb(stream: Duplex): Hutch.Ends<any, any>;
    }
    export class Transform extends Duplex {
      constructor(options?: TransformOptions);
      _transform(chunk: any, encoding: BufferEncoding, done: TransformCallback): void;
      _flush?(done: TransformCallback): void;
    }
    export class PassThrough extends Transform {}

    export function pipeline(origin: Origin, ...stagesThenDone: [...Stage[], Done]): any;
    export function compose(first: Origin | Stage, ...stages: Stage[]): Duplex;
    /** Gives a function that stops watching. */
    export function finished(stream: Watched, options: FinishedOptions, done: Done): () => void;
    export function finished(stream: Watched, done: Done): () => void;
    export function addAbortSignal<S extends Watched>(signal: AbortSignal, stream: S): S;
    export function duplexPair(options?: DuplexOptions): [Duplex, Duplex];
    export function isReadable(stream: Watched): boolean | null;
    export function isErrored(stream: Watched): boolean;
    export function getDefaultHighWaterMark(objectMode: boolean): number;
    export function setDefaultHighWaterMark(objectMode: boolean, value: number): void;
    export const promises: typeof import("node:stream/promises");
  }
  export = Stream;
}

declare module "node:stream/promises" {
  import { FinishedOptions, Origin, Stage, Watched } from "node:stream";

  function pipeline(origin: Origin, ...stages: Stage[]): Promise<any>;
  function pipeline(origin: Origin, ...stagesThenOptions: [...Stage[], { signal?: AbortSignal; end?: boolean }]): Promise<any>;
  function finished(stream: Watched, options?: FinishedOptions): Promise<void>;
}

declare module "node:stream/consumers" {
  function text(stream: AsyncIterable<BlobPart>): Promise<string>;
  function json<T = any>(stream: AsyncIterable<BlobPart>): Promise<T>;
  function buffer(stream: AsyncIterable<BlobPart>): Promise<Buffer>;
  function arrayBuffer(stream: AsyncIterable<BlobPart>): Promise<ArrayBuffer>;
  function blob(stream: AsyncIterable<BlobPart>): Promise<Blob>;
}

declare module "node:stream/web" {
  export import ByteLengthQueuingStrategy = globalThis.ByteLengthQueuingStrategy;
  export import CompressionStream = globalThis.CompressionStream;
  export import CountQueuingStrategy = globalThis.CountQueuingStrategy;
  export import DecompressionStream = globalThis.DecompressionStream;
  export import ReadableByteStreamController = globalThis.ReadableByteStreamController;
  export import ReadableStream = globalThis.ReadableStream;
  export import ReadableStreamBYOBReader = globalThis.ReadableStreamBYOBReader;
  export import ReadableStreamBYOBRequest = globalThis.ReadableStreamBYOBRequest;
  export import ReadableStreamDefaultController = globalThis.ReadableStreamDefaultController;
  export import ReadableStreamDefaultReader = globalThis.ReadableStreamDefaultReader;
  export import TextDecoderStream = globalThis.TextDecoderStream;
  export import TextEncoderStream = globalThis.TextEncoderStream;
  export import TransformStream = globalThis.TransformStream;
  export import TransformStreamDefaultController = globalThis.TransformStreamDefaultController;
  export import WritableStream = globalThis.WritableStream;
  export import WritableStreamDefaultController = globalThis.WritableStreamDefaultController;
  export import WritableStreamDefaultWriter = globalThis.WritableStreamDefaultWriter;
}

declare module "node:zlib" {
  import { Transform, TransformOptions } from "node:stream";

  interface Options extends TransformOptions {
    /** Fails rather than give more bytes than this. */
    maxOutputLength?: number;
    chunkSize?: number;
    finishFlush?: number;
  }
  interface ZlibOptions extends Options {
    level?: number;
    strategy?: number;
    windowBits?: number;
    memLevel?: number;
    dictionary?: BufferSource;
  }
  interface BrotliOptions extends Options {
    /** The keys are the `BROTLI_PARAM_` constants. */
    params?: Record<number, number | boolean>;
  }
  interface Coder extends Transform {
    readonly bytesWritten: number;
    flush(done?: () => void): void;
    flush(kind: number, done?: () => void): void;
    close(done?: () => void): void;
  }
  type Sync<O = ZlibOptions> = (data: string | BufferSource, options?: O) => Buffer;
  type Async<O = ZlibOptions> = {
    (data: string | BufferSource, done: Hutch.Callback<Buffer>): void;
    (data: string | BufferSource, options: O, done: Hutch.Callback<Buffer>): void;
    /** What `util.promisify` makes of it. This is only a type. */
    __promisify__(data: string | BufferSource, options?: O): Promise<Buffer>;
  };
  type Create<O = ZlibOptions> = (options?: O) => Coder;

  const gzip: Async, gzipSync: Sync, createGzip: Create;
  const gunzip: Async, gunzipSync: Sync, createGunzip: Create;
  const deflate: Async, deflateSync: Sync, createDeflate: Create;
  const inflate: Async, inflateSync: Sync, createInflate: Create;
  const deflateRaw: Async, deflateRawSync: Sync, createDeflateRaw: Create;
  const inflateRaw: Async, inflateRawSync: Sync, createInflateRaw: Create;
  const unzip: Async, unzipSync: Sync, createUnzip: Create;
  const brotliCompress: Async<BrotliOptions>, brotliCompressSync: Sync<BrotliOptions>, createBrotliCompress: Create<BrotliOptions>;
  const brotliDecompress: Async<BrotliOptions>, brotliDecompressSync: Sync<BrotliOptions>, createBrotliDecompress: Create<BrotliOptions>;
  function crc32(data: string | ArrayBufferView, previous?: number): number;
  const constants: {
    Z_NO_COMPRESSION: number; Z_BEST_SPEED: number; Z_BEST_COMPRESSION: number; Z_DEFAULT_COMPRESSION: number;
    Z_NO_FLUSH: number; Z_PARTIAL_FLUSH: number; Z_SYNC_FLUSH: number; Z_FULL_FLUSH: number; Z_FINISH: number;
    Z_DEFAULT_STRATEGY: number; Z_FILTERED: number; Z_HUFFMAN_ONLY: number; Z_RLE: number; Z_FIXED: number;
    BROTLI_PARAM_MODE: number; BROTLI_PARAM_QUALITY: number; BROTLI_PARAM_LGWIN: number; BROTLI_PARAM_SIZE_HINT: number;
    BROTLI_MODE_GENERIC: number; BROTLI_MODE_TEXT: number; BROTLI_MIN_QUALITY: number; BROTLI_MAX_QUALITY: number;
    BROTLI_OPERATION_FLUSH: number; BROTLI_OPERATION_FINISH: number;
  };
}
