// Gives what is missing of ECMA-429, the minimum common web API, apart from WebAssembly.
const interfaces = `AbortController AbortSignal Blob ByteLengthQueuingStrategy CompressionStream CountQueuingStrategy Crypto CryptoKey
  CustomEvent DecompressionStream DOMException ErrorEvent Event EventTarget File FormData Headers MessageChannel MessageEvent MessagePort
  Performance PromiseRejectionEvent ReadableByteStreamController ReadableStream ReadableStreamBYOBReader ReadableStreamBYOBRequest
  ReadableStreamDefaultController ReadableStreamDefaultReader Request Response SubtleCrypto TextDecoder TextDecoderStream TextEncoder
  TextEncoderStream TransformStream TransformStreamDefaultController URL URLPattern URLSearchParams WritableStream
  WritableStreamDefaultController WritableStreamDefaultWriter`;
const functions = "atob btoa clearInterval clearTimeout fetch queueMicrotask reportError setInterval setTimeout structuredClone";

function lacking(names, isRight) {
  return names.split(/\s+/).filter((name) => {
    try {
      return !isRight(globalThis[name], name);
    } catch {
      return true;
    }
  });
}

return [
  ...lacking(interfaces, (value, name) => value.name === name && value.prototype.constructor === value),
  ...lacking(functions, (value) => typeof value === "function"),
  ...lacking("onerror onrejectionhandled onunhandledrejection", (value) => value === null),
  ...lacking("console", (value) => typeof value.log === "function"),
  ...lacking("crypto", (value) => value instanceof Crypto && value.subtle instanceof SubtleCrypto),
  ...lacking("navigator", (value) => typeof value.userAgent === "string"),
  ...lacking("performance", (value) => value instanceof Performance),
  ...lacking("self", (value) => value === globalThis),
];
