// The functions of package builtin/compress. Nothing here is shipped.

/** options in Go. */
interface CoderOptions {
  format: "raw" | "zlib" | "gzip" | "either" | "brotli";
  dictionary?: ArrayBufferLike | ArrayBufferView;
  level?: number;
  windowBits?: number;
}

/** progress in Go. */
interface CoderProgress {
  output: Uint8Array<ArrayBuffer>;
  used: number;
  more: boolean;
  done: boolean;
}

interface Builtins {
  compress: {
    encoder(options: CoderOptions): object;
    decoder(options: CoderOptions): object;
    step(coder: object, input: Uint8Array, flush: number, limit: number): CoderProgress;
    close(coder: object): void;
    tune(encoder: object, level: number): void;
    crc32(data: ArrayBufferLike | ArrayBufferView, sum: number): number;
  };
}
