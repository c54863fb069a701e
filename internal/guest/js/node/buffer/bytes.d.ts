/** The functions of builtin/text/bytes.go. */
interface Builtins {
  bytes: {
    /** Each of these takes one of Buffer's encodings, by its usual name. */
    decode(bytes: Uint8Array, encoding: "utf8" | "utf16le" | "latin1" | "ascii"): string;
    encode(text: string, encoding: "utf16le" | "latin1" | "base64" | "hex"): Uint8Array<ArrayBuffer>;
    compare(a: Uint8Array, b: Uint8Array): number;
    /** Finds the nearest match from an offset, onwards or backwards, at a multiple of step. */
    search(haystack: Uint8Array, needle: Uint8Array, options: { from: number; step: number; backwards: boolean }): number;
    /** Reverses each group of so many bytes. */
    swap(bytes: Uint8Array, size: number): void;
    /** How many columns a terminal gives to text. */
    width(text: string): number;
  };
}

/** One of Buffer's encodings. */
interface Codec {
  name: "utf8" | "utf16le" | "latin1" | "ascii" | "base64" | "base64url" | "hex";
  /** Gives memory that nothing else holds. */
  encode(text: string): ArrayBuffer;
  decode(bytes: Uint8Array): string;
}
