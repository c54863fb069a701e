// The web's streams.

interface QueuingStrategy<Chunk = any> {
  highWaterMark?: number;
  size?(chunk: Chunk): number;
}

interface StreamPipeOptions {
  signal?: AbortSignal;
  preventClose?: boolean;
  preventAbort?: boolean;
  preventCancel?: boolean;
}

type ReadableStreamReadResult<Chunk> = { done: false; value: Chunk } | { done: true; value: undefined };

declare namespace Hutch {
  interface Source<Controller> {
    start?(controller: Controller): unknown;
    pull?(controller: Controller): unknown;
    cancel?(reason: any): unknown;
  }

  interface Sink<Chunk> {
    start?(controller: WritableStreamDefaultController): unknown;
    write?(chunk: Chunk, controller: WritableStreamDefaultController): unknown;
    close?(): unknown;
    abort?(reason: any): unknown;
  }

  interface Transformer<In, Out> {
    start?(controller: TransformStreamDefaultController<Out>): unknown;
    transform?(chunk: In, controller: TransformStreamDefaultController<Out>): unknown;
    flush?(controller: TransformStreamDefaultController<Out>): unknown;
    cancel?(reason: any): unknown;
  }

  /** What is written to one end comes out of the other. */
  interface Ends<In, Out> {
    readonly writable: WritableStream<In>;
    readonly readable: ReadableStream<Out>;
  }

  interface Reader {
    readonly closed: Promise<void>;
    cancel(reason?: unknown): Promise<void>;
    releaseLock(): void;
  }

  interface Controller<Chunk> {
    /** How much more the queue wants; null once the stream has failed. */
    readonly desiredSize: number | null;
    enqueue(chunk: Chunk): void;
    error(reason?: unknown): void;
  }
}

declare class ReadableStream<Chunk = any> {
  constructor(source?: Hutch.Source<ReadableStreamDefaultController<Chunk>> & { type?: undefined }, strategy?: QueuingStrategy<Chunk>);
  constructor(
    source: Hutch.Source<ReadableByteStreamController> & { type: "bytes"; autoAllocateChunkSize?: number },
    strategy?: { highWaterMark?: number },
  );
  static from<Chunk>(chunks: AsyncIterable<Chunk> | Iterable<Chunk | PromiseLike<Chunk>>): ReadableStream<Chunk>;
  readonly locked: boolean;
  getReader(options: { mode: "byob" }): ReadableStreamBYOBReader;
  getReader(): ReadableStreamDefaultReader<Chunk>;
  pipeThrough<Out>(transform: Hutch.Ends<Chunk, Out>, options?: StreamPipeOptions): ReadableStream<Out>;
  pipeTo(destination: WritableStream<Chunk>, options?: StreamPipeOptions): Promise<void>;
  tee(): [ReadableStream<Chunk>, ReadableStream<Chunk>];
  cancel(reason?: unknown): Promise<void>;
  values(options?: { preventCancel?: boolean }): AsyncIterableIterator<Chunk>;
  [Symbol.asyncIterator](): AsyncIterableIterator<Chunk>;
}

interface ReadableStreamDefaultReader<Chunk = any> extends Hutch.Reader {}
declare class ReadableStreamDefaultReader<Chunk = any> {
  constructor(stream: ReadableStream<Chunk>);
  read(): Promise<ReadableStreamReadResult<Chunk>>;
}

interface ReadableStreamBYOBReader extends Hutch.Reader {}
declare class ReadableStreamBYOBReader {
  constructor(stream: ReadableStream<Uint8Array>);
  /** Takes the view's memory, and gives it back as the value. */
  read<View extends ArrayBufferView>(
    view: View, options?: { min?: number },
  ): Promise<{ done: false; value: View } | { done: true; value: View | undefined }>;
}

interface ReadableStreamDefaultController<Chunk = any> extends Hutch.Controller<Chunk> {}
declare class ReadableStreamDefaultController<Chunk = any> {
  private constructor();
  close(): void;
}

interface ReadableByteStreamController extends Hutch.Controller<ArrayBufferView> {}
declare class ReadableByteStreamController {
  private constructor();
  readonly byobRequest: ReadableStreamBYOBRequest | null;
  close(): void;
}

declare class ReadableStreamBYOBRequest {
  private constructor();
  readonly view: Uint8Array<ArrayBuffer> | null;
  respond(bytesWritten: number): void;
  respondWithNewView(view: ArrayBufferView): void;
}

declare class WritableStream<Chunk = any> {
  constructor(sink?: Hutch.Sink<Chunk>, strategy?: QueuingStrategy<Chunk>);
  readonly locked: boolean;
  getWriter(): WritableStreamDefaultWriter<Chunk>;
  close(): Promise<void>;
  abort(reason?: unknown): Promise<void>;
}

declare class WritableStreamDefaultWriter<Chunk = any> {
  constructor(stream: WritableStream<Chunk>);
  readonly ready: Promise<void>;
  readonly closed: Promise<void>;
  readonly desiredSize: number | null;
  write(chunk: Chunk): Promise<void>;
  close(): Promise<void>;
  abort(reason?: unknown): Promise<void>;
  releaseLock(): void;
}

declare class WritableStreamDefaultController {
  private constructor();
  readonly signal: AbortSignal;
  error(reason?: unknown): void;
}

interface TransformStream<In = any, Out = any> extends Hutch.Ends<In, Out> {}
declare class TransformStream<In = any, Out = any> {
  constructor(transformer?: Hutch.Transformer<In, Out>, writing?: QueuingStrategy<In>, reading?: QueuingStrategy<Out>);
}

interface TransformStreamDefaultController<Chunk = any> extends Hutch.Controller<Chunk> {}
declare class TransformStreamDefaultController<Chunk = any> {
  private constructor();
  terminate(): void;
}

declare class CountQueuingStrategy {
  constructor(init: { highWaterMark: number });
  readonly highWaterMark: number;
  size(): 1;
}

declare class ByteLengthQueuingStrategy {
  constructor(init: { highWaterMark: number });
  readonly highWaterMark: number;
  size(chunk: BufferSource): number;
}

interface TextEncoderStream extends Hutch.Ends<string, Uint8Array<ArrayBuffer>> {}
declare class TextEncoderStream {
  readonly encoding: "utf-8";
}

interface TextDecoderStream extends Hutch.Ends<BufferSource, string> {}
declare class TextDecoderStream {
  constructor(encoding?: string, options?: Hutch.DecoderOptions);
  readonly encoding: string;
  readonly fatal: boolean;
  readonly ignoreBOM: boolean;
}

type CompressionFormat = "gzip" | "deflate" | "deflate-raw" | "brotli";

interface CompressionStream extends Hutch.Ends<BufferSource, Uint8Array<ArrayBuffer>> {}
declare class CompressionStream {
  constructor(format: CompressionFormat);
}

interface DecompressionStream extends Hutch.Ends<BufferSource, Uint8Array<ArrayBuffer>> {}
declare class DecompressionStream {
  constructor(format: CompressionFormat);
}
