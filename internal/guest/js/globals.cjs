// The globals and methods that QuickJS lacks. Each is loaded when it is first read.
"use strict";

const { defineProperty } = Reflect;

/**
 * @param {object} target
 * @param {string} names With spaces between them.
 * @param {(name: string) => unknown} load
 */
function lazily(target, names, load) {
  for (const name of names.split(" ")) {
    /** @type {(value: unknown) => unknown} */
    const settle = (value) => (defineProperty(target, name, { value, writable: true, configurable: true }), value);
    defineProperty(target, name, {
      configurable: true,
      get: () => settle(load(name)),
      set(value) {
        if (this === target) settle(value);
        else defineProperty(this, name, { value, writable: true, configurable: true, enumerable: true });
      },
    });
  }
}

for (const [file, names] of Object.entries({
  "intl/intl": "Intl",
  "node/buffer": "Buffer",
  "web/base64": "atob btoa",
  "web/blob": "Blob File",
  "web/channel": "BroadcastChannel MessageChannel MessageEvent MessagePort",
  "web/clone": "structuredClone",
  "web/compression": "CompressionStream DecompressionStream",
  "web/console": "console",
  "web/crypto": "Crypto CryptoKey SubtleCrypto crypto",
  "web/encoding": "TextDecoder TextEncoder",
  "web/events": "AbortController AbortSignal CustomEvent Event EventTarget",
  "web/exception": "DOMException",
  "web/fetch": "fetch",
  "web/form": "FormData",
  "web/headers": "Headers",
  "web/navigator": "Navigator navigator",
  "web/params": "URLSearchParams",
  "web/pattern": "URLPattern",
  "web/performance": "Performance performance",
  "web/process": "process",
  "web/report": "ErrorEvent PromiseRejectionEvent addEventListener dispatchEvent removeEventListener reportError",
  "web/request": "Request",
  "web/response": "Response",
  "web/stream":
    "ByteLengthQueuingStrategy CountQueuingStrategy ReadableByteStreamController ReadableStream ReadableStreamBYOBReader" +
    " ReadableStreamBYOBRequest ReadableStreamDefaultController ReadableStreamDefaultReader TransformStream" +
    " TransformStreamDefaultController WritableStream WritableStreamDefaultController WritableStreamDefaultWriter",
  "web/textstream": "TextDecoderStream TextEncoderStream",
  "web/timers": "clearImmediate clearInterval clearTimeout queueMicrotask setImmediate setInterval setTimeout",
  "web/url": "URL",
})) {
  lazily(globalThis, names, (name) => require(`./${file}.cjs`)[name]);
}
Object.assign(globalThis, { global: globalThis, self: globalThis });

// QuickJS has these, and ignores the locale. A file exports the methods under the name of their class.
for (const [type, file, names] of /** @type {[Function, string, string][]} */ ([
  [Date, "datemethods", "toLocaleDateString toLocaleString toLocaleTimeString"],
  [Array, "methods", "toLocaleString"],
  [BigInt, "methods", "toLocaleString"],
  [Number, "methods", "toLocaleString"],
  [String, "methods", "localeCompare toLocaleLowerCase toLocaleUpperCase"],
  [Object.getPrototypeOf(Uint8Array), "methods", "toLocaleString"],
])) {
  lazily(type.prototype, names, (name) => require(`./intl/${file}.cjs`)[type.name][name]);
}
