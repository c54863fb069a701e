// Binary data and text.

type BufferSource = ArrayBuffer | ArrayBufferView;
type BufferEncoding =
  "utf8" | "utf-8" | "hex" | "base64" | "base64url" | "latin1" | "binary" | "ascii" | "utf16le" | "utf-16le" | "ucs2" | "ucs-2";

declare var Buffer: {
  readonly prototype: Buffer;
  [Symbol.hasInstance](value: unknown): value is Buffer;
  from(text: string, encoding?: BufferEncoding): Buffer;
  /** Shares the memory. */
  from<Memory extends ArrayBufferLike>(memory: Memory, byteOffset?: number, length?: number): Buffer<Memory>;
  from(data: string | ArrayLike<number> | ArrayBuffer | { type: "Buffer"; data: number[] }): Buffer;
  of(...bytes: number[]): Buffer;
  alloc(size: number, fill?: string | number | Uint8Array, encoding?: BufferEncoding): Buffer;
  allocUnsafe(size: number): Buffer;
  concat(parts: readonly Uint8Array[], totalLength?: number): Buffer;
  copyBytesFrom(view: ArrayBufferView, offset?: number, length?: number): Buffer;
  byteLength(data: string | BufferSource, encoding?: BufferEncoding): number;
  compare(a: Uint8Array, b: Uint8Array): -1 | 0 | 1;
  isBuffer(value: unknown): value is Buffer;
  isEncoding(name: string): name is BufferEncoding;
};

interface Buffer<Memory extends ArrayBufferLike = ArrayBuffer> extends Uint8Array<Memory>, Hutch.BufferNumbers {
  toString(encoding?: BufferEncoding, start?: number, end?: number): string;
  toJSON(): { type: "Buffer"; data: number[] };
  write(text: string, encoding?: BufferEncoding): number;
  write(text: string, offset: number, encoding?: BufferEncoding): number;
  write(text: string, offset: number, length: number, encoding?: BufferEncoding): number;
  fill(value: string | number | Uint8Array, start?: number, end?: number, encoding?: BufferEncoding): this;
  copy(target: Uint8Array, targetStart?: number, start?: number, end?: number): number;
  subarray(start?: number, end?: number): Buffer<Memory>;
  /** Shares the memory, unlike the `slice` of a `Uint8Array`. */
  slice(start?: number, end?: number): Buffer;
  equals(other: Uint8Array): boolean;
  compare(other: Uint8Array, otherStart?: number, otherEnd?: number, start?: number, end?: number): -1 | 0 | 1;
  includes(value: string | number | Uint8Array, from?: number, encoding?: BufferEncoding): boolean;
  indexOf(value: string | number | Uint8Array, from?: number, encoding?: BufferEncoding): number;
  lastIndexOf(value: string | number | Uint8Array, from?: number, encoding?: BufferEncoding): number;
  swap16(): this;
  swap32(): this;
  swap64(): this;
}

declare namespace Hutch {
  type Read<T = number> = (offset?: number) => T;
  /** Gives the offset after what it wrote. */
  type Write<T = number> = (value: T, offset?: number) => number;
  type ReadSized = (offset: number, byteLength: number) => number;
  type WriteSized = (value: number, offset: number, byteLength: number) => number;

  interface BufferNumbers {
    readInt8: Read; readUInt8: Read; readUint8: Read;
    writeInt8: Write; writeUInt8: Write; writeUint8: Write;
    readInt16BE: Read; readInt16LE: Read; readUInt16BE: Read; readUInt16LE: Read; readUint16BE: Read; readUint16LE: Read;
    writeInt16BE: Write; writeInt16LE: Write; writeUInt16BE: Write; writeUInt16LE: Write; writeUint16BE: Write; writeUint16LE: Write;
    readInt32BE: Read; readInt32LE: Read; readUInt32BE: Read; readUInt32LE: Read; readUint32BE: Read; readUint32LE: Read;
    writeInt32BE: Write; writeInt32LE: Write; writeUInt32BE: Write; writeUInt32LE: Write; writeUint32BE: Write; writeUint32LE: Write;
    readFloatBE: Read; readFloatLE: Read; readDoubleBE: Read; readDoubleLE: Read;
    writeFloatBE: Write; writeFloatLE: Write; writeDoubleBE: Write; writeDoubleLE: Write;
    readBigInt64BE: Read<bigint>; readBigInt64LE: Read<bigint>;
    writeBigInt64BE: Write<bigint>; writeBigInt64LE: Write<bigint>;
    readBigUInt64BE: Read<bigint>; readBigUInt64LE: Read<bigint>; readBigUint64BE: Read<bigint>; readBigUint64LE: Read<bigint>;
    writeBigUInt64BE: Write<bigint>; writeBigUInt64LE: Write<bigint>; writeBigUint64BE: Write<bigint>; writeBigUint64LE: Write<bigint>;
    readIntBE: ReadSized; readIntLE: ReadSized;
    writeIntBE: WriteSized; writeIntLE: WriteSized;
    readUIntBE: ReadSized; readUIntLE: ReadSized; readUintBE: ReadSized; readUintLE: ReadSized;
    writeUIntBE: WriteSized; writeUIntLE: WriteSized; writeUintBE: WriteSized; writeUintLE: WriteSized;
  }

  interface DecoderOptions {
    /** Throw on bytes that are not valid, instead of giving U+FFFD. */
    fatal?: boolean;
    ignoreBOM?: boolean;
  }
}

declare class TextEncoder {
  readonly encoding: "utf-8";
  encode(text?: string): Uint8Array<ArrayBuffer>;
  encodeInto(text: string, target: Uint8Array): { read: number; written: number };
}

declare class TextDecoder {
  /** @param encoding A label of the Encoding standard, such as "utf-8" (the default), "latin1" or "shift_jis". */
  constructor(encoding?: string, options?: Hutch.DecoderOptions);
  readonly encoding: string;
  readonly fatal: boolean;
  readonly ignoreBOM: boolean;
  decode(bytes?: BufferSource, options?: { stream?: boolean }): string;
}

type BlobPart = string | BufferSource | Blob;

declare class Blob {
  constructor(parts?: Iterable<BlobPart>, options?: { type?: string });
  readonly size: number;
  readonly type: string;
  slice(start?: number, end?: number, type?: string): Blob;
  text(): Promise<string>;
  bytes(): Promise<Uint8Array<ArrayBuffer>>;
  arrayBuffer(): Promise<ArrayBuffer>;
  stream(): ReadableStream<Uint8Array<ArrayBuffer>>;
}

declare class File extends Blob {
  constructor(parts: Iterable<BlobPart>, name: string, options?: { type?: string; lastModified?: number });
  readonly name: string;
  readonly lastModified: number;
}
