// The framing of docs/bridge.md: one message a line, and chunks for a long one.
import { Buffer } from "node:buffer";
import { invalid } from "./errors.js";
import { MAX_MESSAGE, type Failure } from "./protocol.js";

const MAX_FRAME = 1 << 20;
/** A unit of UTF-16 in a JSON text takes at most 3 bytes, escaped again or not. */
const CHUNK_UNITS = 256 << 10;
const NEWLINE = 10;

export interface Message {
  jsonrpc: "2.0";
  id?: number;
  method?: string;
  params?: unknown;
  result?: unknown;
  error?: { code: number; message: string; data?: Failure | undefined };
}

/** Gives the lines that carry a message, or throws if it is too large. */
export function framesOf(message: Message): string[] {
  let text: string;
  try {
    text = JSON.stringify(message);
  } catch (error) {
    throw error instanceof RangeError ? tooLarge() : error;
  }
  if (text.length <= CHUNK_UNITS) return [text + "\n"];
  const size = Buffer.byteLength(text);
  if (size <= MAX_FRAME) return [text + "\n"];
  if (size > MAX_MESSAGE) throw tooLarge();

  const frames: string[] = [];
  for (let start = 0, end; start < text.length; start = end) {
    end = start + CHUNK_UNITS;
    if ((text.codePointAt(end - 1) ?? 0) > 0xffff) end--; // keeps a surrogate pair together
    const params = { data: text.slice(start, end), last: end >= text.length };
    frames.push(JSON.stringify({ jsonrpc: "2.0", method: "$/chunk", params }) + "\n");
  }
  return frames;
}

function tooLarge(): Error {
  return invalid(`the call or its result is larger than ${MAX_MESSAGE >> 20} MiB as JSON; pass the data as a stream or a file`);
}

/** Cuts a stream into messages, in time that is linear in its length. */
export class FrameReader {
  readonly #deliver: (message: Message) => void;
  #line: Buffer[] = [];
  #lineSize = 0;
  #chunks: string[] = [];

  constructor(deliver: (message: Message) => void) {
    this.#deliver = deliver;
  }

  /** Takes the next bytes, and throws if they are not the bridge's. */
  push(data: Buffer): void {
    let start = 0;
    while (start < data.length) {
      const end = data.indexOf(NEWLINE, start);
      if (end < 0) return this.#keep(data.subarray(start));
      if (this.#lineSize === 0) {
        this.#frame(data.toString("utf8", start, end));
      } else {
        const line = Buffer.concat([...this.#line, data.subarray(start, end)]);
        this.#line = [];
        this.#lineSize = 0;
        this.#frame(line.toString());
      }
      start = end + 1;
    }
  }

  #keep(part: Buffer): void {
    this.#line.push(part);
    this.#lineSize += part.length;
    if (this.#lineSize > MAX_FRAME) throw new Error("a line is longer than 1 MiB");
  }

  #frame(line: string): void {
    if (line.trim() === "") return;
    const message = parse(line);
    if (message.method !== "$/chunk") return this.#deliver(message);
    const { data, last } = message.params as { data: string; last?: boolean };
    this.#chunks.push(data);
    if (last) this.#deliver(parse(this.#chunks.splice(0).join("")));
  }
}

function parse(text: string): Message {
  const message = JSON.parse(text) as Message | null;
  if (message?.jsonrpc !== "2.0") throw new Error("a line is no JSON-RPC");
  return message;
}
