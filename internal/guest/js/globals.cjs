// The globals and methods that QuickJS lacks. Each is loaded when it is first read.
"use strict";

natives.defineLazily(globalThis, {
  load: (file, name) => require(`./${file}.cjs`)[name],
  names: `
    intl/intl: Intl
    node/buffer: Buffer
    web/base64: atob btoa
    web/blob: Blob File
    web/channel: BroadcastChannel MessageChannel MessageEvent MessagePort
    web/clone: structuredClone
    web/compression: CompressionStream DecompressionStream
    web/console: console
    web/crypto: Crypto CryptoKey SubtleCrypto crypto
    web/encoding: TextDecoder TextEncoder
    web/events: AbortController AbortSignal CustomEvent Event EventTarget
    web/exception: DOMException
    web/fetch: fetch
    web/form: FormData
    web/headers: Headers
    web/navigator: Navigator navigator
    web/params: URLSearchParams
    web/pattern: URLPattern
    web/performance: Performance PerformanceEntry PerformanceMark PerformanceMeasure performance
    web/process: process
    web/report: ErrorEvent PromiseRejectionEvent addEventListener dispatchEvent removeEventListener reportError
    web/request: Request
    web/response: Response
    web/stream: ByteLengthQueuingStrategy CountQueuingStrategy ReadableByteStreamController ReadableStream ReadableStreamBYOBReader
      ReadableStreamBYOBRequest ReadableStreamDefaultController ReadableStreamDefaultReader TransformStream
      TransformStreamDefaultController WritableStream WritableStreamDefaultController WritableStreamDefaultWriter
    web/textstream: TextDecoderStream TextEncoderStream
    web/timers: clearImmediate clearInterval clearTimeout queueMicrotask setImmediate setInterval setTimeout
    web/url: URL`,
});
Object.assign(globalThis, { global: globalThis, self: globalThis, onerror: null, onrejectionhandled: null, onunhandledrejection: null });

/**
 * Gives a class, or its prototype, members that a file exports under the name of that class.
 * @param {Function} type
 * @param {object} target
 * @param {string} names
 */
function extend(type, target, names) {
  natives.defineLazily(target, { names, load: (file, name) => require(`./${file}.cjs`)[type.name][name] });
}

extend(Array, Array, "web/language: fromAsync");
extend(Error, Error, "web/callsites: captureStackTrace");
extend(Symbol, Symbol, "web/language: asyncDispose dispose");

// QuickJS has these methods, and ignores the locale.
/** @type {(type: Function, names: string) => void} */
const localize = (type, names) => extend(type, type.prototype, names);
localize(Date, "intl/datemethods: toLocaleDateString toLocaleString toLocaleTimeString");
localize(Array, "intl/methods: toLocaleString");
localize(BigInt, "intl/methods: toLocaleString");
localize(Number, "intl/methods: toLocaleString");
localize(String, "intl/methods: localeCompare toLocaleLowerCase toLocaleUpperCase");
localize(Object.getPrototypeOf(Uint8Array), "intl/methods: toLocaleString");

// QuickJS gets local time wrong unless it is UTC.
const EngineDate = Date;
natives.defineLazily(globalThis, { names: "intl/date: Date", load: (file) => require(`./${file}.cjs`).mend(EngineDate) });
