// The way of values to the sidecar and back. docs/plugins.md has the rules, under "Values".
import { Buffer } from "node:buffer";
import { types } from "node:util";
import { invalid } from "./errors.js";
import { MAX_DEPTH } from "./protocol.js";

type Members = Record<string, unknown>;

/** A handle in a request. Its number is read only when the request is sent, which may be to a later sidecar. */
export class LateHandle {
  constructor(readonly toJSON: () => number) {}
}

/** Says whether an object is of no class. One from another realm, as under Jest, counts too. */
export function isPlain(value: unknown): value is Members {
  if (typeof value !== "object" || value === null) return false;
  const prototype: unknown = Object.getPrototypeOf(value);
  return prototype === Object.prototype || prototype === null || Object.getPrototypeOf(prototype) === null;
}

/** Gives a view of binary data, and undefined for anything else. */
export function bytesOf(value: unknown): Buffer | undefined {
  if (types.isUint8Array(value)) return Buffer.from(value.buffer, value.byteOffset, value.byteLength);
  return types.isAnyArrayBuffer(value) ? Buffer.from(value) : undefined;
}

/** Gives a copy of a function's result that JSON carries without loss, or throws and says where it would not. */
export function encodeResult(result: unknown): unknown {
  return new Encoder("result", MAX_DEPTH).encode(result) ?? null;
}

/** Is like encodeResult, for the parameters of a request. */
export function encodeParams<Params>(params: Params): Params {
  return new Encoder("", MAX_DEPTH + 1).encode(params) as Params;
}

class Encoder {
  readonly #root: string;
  readonly #maxDepth: number;
  readonly #path: (string | number)[] = [];
  readonly #parents: object[] = [];

  constructor(root: string, maxDepth: number) {
    this.#root = root;
    this.#maxDepth = maxDepth;
  }

  encode(value: unknown): unknown {
    switch (typeof value) {
      case "string":
      case "boolean":
      case "undefined":
        return value;
      case "number":
        return Number.isFinite(value) ? value : this.#refuse(String(value), "use null or a string");
      case "bigint":
        return this.#refuse("a BigInt", "convert it with Number() or String()");
      case "object":
        return value === null ? null : this.#object(value);
      default:
        return this.#refuse(`a ${typeof value}`, "leave it out, or check the spelling of its name");
    }
  }

  #object(value: object): unknown {
    if (this.#parents.push(value) > this.#maxDepth) this.#refuseDepth();
    let copy: unknown;
    if (Array.isArray(value)) copy = this.#items(value);
    else if (isPlain(value) && typeof value.toJSON !== "function") copy = this.#members(value);
    else copy = this.#instance(value);
    this.#parents.pop();
    return copy;
  }

  #items(items: unknown[]): unknown[] {
    const copy: unknown[] = [];
    for (let index = 0; index < items.length; index++) copy.push(this.#at(index, items[index]));
    return copy;
  }

  #members(members: object): Members {
    const copy: Members = {};
    for (const key of Object.keys(members)) {
      const value = this.#at(key, (members as Members)[key]);
      if (key === "__proto__") Object.defineProperty(copy, key, { value, enumerable: true });
      else if (value !== undefined) copy[key] = value;
    }
    return copy;
  }

  #at(key: string | number, value: unknown): unknown {
    this.#path.push(key);
    const copy = this.encode(value);
    this.#path.pop();
    return copy;
  }

  #instance(value: object): unknown {
    if (value instanceof LateHandle) return value;
    const bytes = bytesOf(value);
    if (bytes) return { $bytes: bytes.toString("base64") };
    if (types.isDate(value) && Number.isNaN(value.getTime())) return this.#refuse("an invalid Date", "use null");
    if ("toJSON" in value && typeof value.toJSON === "function") {
      const json: unknown = (value.toJSON as () => unknown)();
      return json === value ? this.#members(value) : this.encode(json);
    }
    if (types.isBoxedPrimitive(value)) return this.encode(value.valueOf());
    if (types.isMap(value)) return this.#refuse("a Map", "convert it with Object.fromEntries()");
    if (types.isSet(value) || types.isTypedArray(value)) return this.#refuse(kindOf(value), "convert it with Array.from()");
    if (types.isPromise(value)) return this.#refuse("a Promise", "await it");
    if (types.isNativeError(value))
      return this.#members({ ...value, name: value.name, message: value.message, cause: value.cause });
    if (Object.keys(value).length > 0) return this.#members(value);
    return hidesContents(value) ? this.#refuse(kindOf(value), "copy what you need into a plain object") : {};
  }

  #refuseDepth(): never {
    const repeat = this.#parents.findIndex((parent, depth) => this.#parents.indexOf(parent) < depth);
    if (repeat >= 0) throw invalid(`${this.#place(repeat)} contains itself, which JSON cannot carry; break the cycle`);
    throw invalid(`${this.#place(1)} is nested more than ${MAX_DEPTH} levels deep; flatten it`);
  }

  #refuse(what: string, cure: string): never {
    throw invalid(`${this.#place(this.#path.length)} is ${what}, which JSON cannot carry; ${cure}`);
  }

  #place(depth: number): string {
    const steps = this.#path
      .slice(0, depth)
      .map((key) => (/^[a-z_$][\w$]*$/i.test(String(key)) ? `.${key}` : `[${JSON.stringify(key)}]`));
    return (this.#root + steps.join("")).replace(/^\./, "");
  }
}

function kindOf(value: object): string {
  return `an instance of ${value.constructor?.name || "a class"}`;
}

/** Says whether an object without public fields has contents all the same, as a RegExp or a Response does. */
function hidesContents(value: object): boolean {
  return Symbol.iterator in value || Object.prototype.toString.call(value) !== "[object Object]" || hasGetters(value);
}

/** Says whether an instance has getters, which a copy of its fields would lack. */
export function hasGetters(value: object): boolean {
  for (let layer = value; Object.getPrototypeOf(layer) !== null; layer = Object.getPrototypeOf(layer) as object) {
    if (Object.values(Object.getOwnPropertyDescriptors(layer)).some((member) => member.get !== undefined)) return true;
  }
  return false;
}

/**
 * Turns each {"$bytes"} of a parsed value into a Uint8Array, in place. A malformed one stays the object that it is.
 * A guest chooses the depth, so this does not recurse.
 */
export function revive(value: unknown): unknown {
  if (typeof value !== "object" || value === null) return value;
  const root = [value];
  const waiting: object[] = [root];
  for (let parent = waiting.pop(); parent; parent = waiting.pop()) {
    const members = parent as Members;
    for (const key of Array.isArray(parent) ? parent.keys() : Object.keys(parent)) {
      const member = members[key];
      if (typeof member !== "object" || member === null) continue;
      const bytes = decodeBytes(member as Members);
      if (bytes)
        members[key] = bytes; // JSON.parse has made even __proto__ an own property, so no setter runs
      else waiting.push(member);
    }
  }
  return root[0];
}

function decodeBytes(object: Members): Uint8Array | undefined {
  const text = object.$bytes;
  if (typeof text !== "string" || Object.keys(object).length !== 1) return undefined;
  const bytes = Buffer.from(text, "base64");
  // The copy shares no pool with other Buffers.
  return bytes.toString("base64") === text ? new Uint8Array(bytes) : undefined;
}
