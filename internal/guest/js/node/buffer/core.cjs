// Making, copying, filling and converting Buffers. The methods also work when called on a plain Uint8Array.
"use strict";

const api = require("../buffer.cjs");
const { codecFor, codecs, findCodec } = require("./encodings.cjs");

const Bytes = Reflect.get(api.Buffer, Symbol.species);
const { fill: fillWithByte, set, copyWithin } = Uint8Array.prototype;
const errors = () => require("../errors.cjs");
const BINARY = "a Buffer or a Uint8Array";

/**
 * @param {unknown} value
 * @returns {value is ArrayBuffer}
 */
const isArrayBuffer = (value) => value instanceof ArrayBuffer || value instanceof SharedArrayBuffer;

/** @type {(bytes: Uint8Array, start: number, end: number) => Uint8Array} Views a range that is within bounds. */
const range = (bytes, start, end) =>
  start === 0 && end === bytes.length ? bytes : new Uint8Array(bytes.buffer, bytes.byteOffset + start, end - start);

/** @type {(value: unknown, name: string, max?: number) => number} */
const checkOffset = (value, name, max = api.kMaxLength) =>
  typeof value === "number" && value >>> 0 === value && value <= max ? value : errors().checkInteger(value, name, 0, max);

/** @param {string} name */
const outOfBounds = (name) => errors().coded(RangeError, "ERR_BUFFER_OUT_OF_BOUNDS", `"${name}" is outside of buffer bounds`);

/** @type {(size: unknown, pattern?: unknown, encoding?: unknown) => Uint8Array} */
function alloc(size, pattern, encoding) {
  if (typeof size !== "number") throw errors().invalidArgType("size", "of type number", size);
  if (!(size >= 0 && size <= api.kMaxLength)) throw errors().outOfRange("size", `>= 0 and <= ${api.kMaxLength}`, size);
  const bytes = new Bytes(size);
  return pattern === undefined || pattern === 0 || size === 0 ? bytes : fill.call(bytes, pattern, 0, bytes.length, encoding);
}

/** @type {(buffer: ArrayBuffer, offset: unknown, length: unknown) => Uint8Array} */
function share(buffer, offset, length) {
  const start = Number(offset) || 0;
  if (start > buffer.byteLength) throw outOfBounds("offset");
  if (length === undefined) return new Bytes(buffer, start);
  const size = Math.max(Number(length) || 0, 0);
  if (size > buffer.byteLength - start) throw outOfBounds("length");
  return new Bytes(buffer, start, size);
}

/** @type {(value: any, encodingOrOffset?: unknown, length?: unknown) => Uint8Array} */
function from(value, encodingOrOffset, length) {
  if (typeof value === "string") {
    return new Bytes((encodingOrOffset && typeof encodingOrOffset === "string" ? codecFor(encodingOrOffset) : codecs.utf8).encode(value));
  }
  if (typeof value === "object" && value !== null) {
    if (value instanceof Uint8Array) return new Bytes(value);
    if (isArrayBuffer(value)) return share(value, encodingOrOffset, length);
    const inner = value.valueOf?.();
    if (inner !== value && inner !== null && (typeof inner === "string" || typeof inner === "object")) {
      return from(inner, encodingOrOffset, length);
    }
    if (value.length !== undefined || isArrayBuffer(value.buffer)) {
      const bytes = new Bytes(typeof value.length === "number" && value.length > 0 ? value.length : 0);
      if (bytes.length > 0) set.call(bytes, value);
      return bytes;
    }
    if (value.type === "Buffer" && Array.isArray(value.data)) return from(value.data);
    const text = value[Symbol.toPrimitive]?.("string");
    if (typeof text === "string") return from(text, encodingOrOffset);
  }
  throw errors().invalidArgType("value", "a string, a Buffer, an ArrayBuffer, an array or an array-like object", value);
}

/** @type {(value: unknown, encoding?: unknown) => number} */
function byteLength(value, encoding) {
  if (typeof value !== "string") {
    if (ArrayBuffer.isView(value) || isArrayBuffer(value)) return value.byteLength;
    throw errors().invalidArgType("string", "a string, a Buffer or an ArrayBuffer", value);
  }
  switch (encoding && findCodec(encoding)?.name) {
    case "latin1":
    case "ascii":
      return value.length;
    case "utf16le":
      return value.length * 2;
    case "hex":
      return value.length >>> 1;
    case "base64":
    case "base64url": // Node takes the text to be well formed
      return Math.floor(((value.length - (value.endsWith("==") ? 2 : value.endsWith("=") ? 1 : 0)) * 3) / 4);
    default:
      return natives.encode(value).byteLength; // a lone surrogate is as long as its replacement
  }
}

/** @type {(list: Uint8Array[], totalLength?: unknown) => Uint8Array} */
function concat(list, totalLength) {
  if (!Array.isArray(list)) throw errors().invalidArgType("list", "an array", list);
  if (list.length === 0) return new Bytes(0);
  let size = 0;
  for (let i = 0; i < list.length; i++) {
    if (!(list[i] instanceof Uint8Array)) throw errors().invalidArgType(`list[${i}]`, BINARY, list[i]);
    size += list[i].length;
  }
  size = totalLength === undefined ? size : checkOffset(totalLength, "length");
  const whole = alloc(size);
  for (let i = 0, offset = 0; i < list.length && offset < size; offset += list[i++].length) {
    const part = list[i];
    set.call(whole, part.length > size - offset ? range(part, 0, size - offset) : part, offset);
  }
  return whole;
}

/** @type {(view: Uint8Array, offset?: unknown, length?: unknown) => Uint8Array} */
function copyBytesFrom(view, offset = 0, length) {
  if (!ArrayBuffer.isView(view) || view instanceof DataView) throw errors().invalidArgType("view", "a TypedArray", view);
  const start = errors().checkInteger(offset, "offset", 0);
  const part = view.subarray(start, length === undefined ? undefined : start + errors().checkInteger(length, "length", 0));
  return new Bytes(new Uint8Array(part.buffer, part.byteOffset, part.byteLength));
}

/** @type {(this: Uint8Array, value: any, start?: unknown, end?: unknown, encoding?: unknown) => Uint8Array} */
function fill(value, start, end, encoding) {
  if (typeof value === "string") {
    if (start === undefined || typeof start === "string") [start, end, encoding] = [0, undefined, start];
    else if (typeof end === "string") [end, encoding] = [undefined, end];
    if (typeof (encoding ?? "") !== "string") throw errors().invalidArgType("encoding", "of type string", encoding);
    const codec = codecFor(encoding || undefined);
    value = value === "" ? 0 : new Uint8Array(codec.encode(value));
  }
  const first = start === undefined ? 0 : checkOffset(start, "offset");
  const last = start === undefined || end === undefined ? this.length : checkOffset(end, "end", this.length);
  if (first >= last) return this;
  if (!ArrayBuffer.isView(value)) return fillWithByte.call(this, Number(value), first, last);
  if (value.byteLength === 0) throw errors().invalidArgValue("value", value, "has no bytes to fill with");
  const pattern = new Uint8Array(value.buffer, value.byteOffset, Math.min(value.byteLength, last - first));
  set.call(this, pattern, first);
  for (let done = pattern.length; done < last - first; done *= 2) {
    copyWithin.call(this, first + done, first, first + Math.min(done, last - first - done));
  }
  return this;
}

/** @type {(value: unknown, name: string) => number} Takes anything that can be made a number, but none under zero. */
function looseOffset(value, name) {
  const offset = Math.floor(Number(value));
  if (!Number.isSafeInteger(offset)) return 0;
  if (offset < 0) throw errors().outOfRange(name, ">= 0", value);
  return offset;
}

/** @type {(this: Uint8Array, target: ArrayBufferView, targetStart?: unknown, sourceStart?: unknown, sourceEnd?: unknown) => number} */
function copy(target, targetStart, sourceStart, sourceEnd) {
  if (!ArrayBuffer.isView(target)) throw errors().invalidArgType("target", BINARY, target);
  const at = targetStart ? looseOffset(targetStart, "targetStart") : 0;
  const start = sourceStart ? looseOffset(sourceStart, "sourceStart") : 0;
  if (start > this.length) throw errors().outOfRange("sourceStart", `>= 0 and <= ${this.length}`, start);
  const end = sourceEnd === undefined ? this.length : looseOffset(sourceEnd, "sourceEnd");
  const count = Math.min(end - start, this.length - start, target.byteLength - at);
  if (count <= 0) return 0;
  const bytes = target instanceof Uint8Array ? target : new Uint8Array(target.buffer, target.byteOffset, target.byteLength);
  set.call(bytes, range(this, start, start + count), at);
  return count;
}

/** @type {(bytes: Uint8Array, codec: Codec, text: unknown, offset: number, room: number) => number} */
function writeText(bytes, codec, text, offset, room) {
  if (typeof text !== "string") throw errors().invalidArgType("string", "of type string", text);
  const encoded = new Uint8Array(codec.encode(text));
  let count = Math.min(encoded.length, room, bytes.length - offset);
  if (codec === codecs.utf16le) count -= count % 2;
  else if (codec === codecs.utf8) while (encoded[count] >> 6 === 2) count--; // no part of a character
  set.call(bytes, range(encoded, 0, count), offset);
  return count;
}

/** @type {(this: Uint8Array, text: unknown, offset?: unknown, length?: unknown, encoding?: unknown) => number} */
function write(text, offset, length, encoding) {
  if (offset === undefined || (typeof offset === "string" && length === undefined)) {
    return writeText(this, codecFor(offset || undefined), text, 0, this.length);
  }
  const start = checkOffset(offset, "offset", this.length);
  if (typeof length === "string") [length, encoding] = [undefined, length];
  const room = length === undefined ? this.length : checkOffset(length, "length", this.length);
  return writeText(this, codecFor(encoding || undefined), text, start, room);
}

/** @type {(this: Uint8Array, encoding?: unknown, start?: any, end?: any) => string} */
function toString(encoding, start, end) {
  const first = start > 0 ? Math.trunc(start) : 0;
  const last = end === undefined || end > this.length ? this.length : Math.trunc(end) || 0;
  return first < last ? codecFor(encoding).decode(range(this, first, last)) : "";
}

/** @type {(value: any, length: number) => number} Counts a negative index from the end, and keeps it within bounds. */
function clampIndex(value, length) {
  const index = Math.trunc(value) || 0;
  return index < 0 ? Math.max(length + index, 0) : Math.min(index, length);
}

/** @type {(this: Uint8Array, start?: unknown, end?: unknown) => Uint8Array} */
function subarray(start, end) {
  const { length } = this;
  const first = clampIndex(start, length);
  const last = end === undefined ? length : clampIndex(end, length);
  return new Bytes(this.buffer, this.byteOffset + first, last > first ? last - first : 0);
}

/** @this {Uint8Array} */
function inspect() {
  const shown = Math.min(this.length, api.INSPECT_MAX_BYTES);
  const rest = this.length - shown;
  const pairs = codecs.hex.decode(range(this, 0, shown)).replace(/..(?!$)/g, "$& ");
  return `<${this.constructor.name} ${pairs}${rest > 0 ? ` ... ${rest} more byte${rest > 1 ? "s" : ""}` : ""}>`;
}

/** @this {Uint8Array} */
function toJSON() {
  return { type: "Buffer", data: [...this] };
}

/** @type {Record<string, Function>} */
const methods = { copy, fill, inspect, slice: subarray, subarray, toJSON, toLocaleString: toString, toString, write };
for (const name of ["ascii", "base64", "base64url", "hex", "latin1", "ucs2", "utf8"]) {
  /** @this {Uint8Array} @param {unknown} [end] */
  methods[`${name}Slice`] = function (start = 0, end) {
    const first = looseOffset(start, "start");
    const last = Math.max(looseOffset(end ?? this.length, "end"), first);
    return codecs[name].decode(range(this, first, checkOffset(last, "end", this.length)));
  };
  /** @this {Uint8Array} @param {unknown} text */
  methods[`${name}Write`] = function (text, offset = 0, length = api.kMaxLength) {
    if (offset > this.length) throw outOfBounds("offset");
    return writeText(this, codecs[name], text, looseOffset(offset, "offset"), looseOffset(length, "length"));
  };
}

/** @param {unknown} size */
const allocUnsafe = (size) => alloc(size);

const statics = {
  alloc,
  allocUnsafe,
  allocUnsafeSlow: allocUnsafe,
  byteLength,
  concat,
  copyBytesFrom,
  from,
  isEncoding: (/** @type {unknown} */ encoding) => typeof encoding === "string" && findCodec(encoding) !== undefined,
  of: (/** @type {number[]} */ ...items) => new Bytes(items),
};

module.exports = { checkOffset, methods, range, statics };
