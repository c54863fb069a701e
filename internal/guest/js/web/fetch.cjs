// fetch: the headers that it adds, and the redirects that it follows.
"use strict";

const { Content } = require("./content.cjs");
const { Exchange } = require("./exchange.cjs");
const { Headers, freeze } = require("./headers.cjs");
const { Request, stateOf } = require("./request.cjs");
const { BODILESS, REDIRECTS, responseOf } = require("./response.cjs");
const { URL } = require("./url.cjs");

/** @typedef {import("./request.cjs").RequestState} RequestState */

const MAX_REDIRECTS = 20;
const BODY_HEADERS = ["content-encoding", "content-language", "content-length", "content-location", "content-type"];
const CREDENTIALS = ["authorization", "cookie", "proxy-authorization"];

/** @param {RequestState} request */
function send({ url, method, headers, content, signal }) {
  if (url.protocol !== "http:" && url.protocol !== "https:") throw new Error(`the scheme ${url.protocol} is not HTTP or HTTPS`);
  const declared = headers.get("content-length");
  const length = content ? (content.bytes?.length ?? Number(declared ?? -1)) : 0;
  if (content && declared !== null && !(/^\d+$/.test(declared) && Number(declared) === length)) {
    throw new Error("Request body length does not match content-length header");
  }
  const fields = {
    accept: "*/*",
    "accept-encoding": headers.has("range") ? "identity" : "gzip, deflate", // a part of a coded body can't be decoded
    "user-agent": "hutch",
    ...Object.fromEntries(/** @type {any} */ (headers)),
  };
  const head = { method, origin: url.origin, target: url.pathname + url.search, headers: Object.entries(fields), length };
  return new Exchange(head, content, signal);
}

/**
 * Turns a request into the one that a redirect asks for.
 * @param {RequestState} request
 * @param {number} status
 * @param {string} location
 */
function redirect(request, status, location) {
  // A header has a character for each byte, and servers send this one in UTF-8.
  const escaped = location.replace(/[\x80-\xff]/g, (byte) => `%${byte.charCodeAt(0).toString(16).toUpperCase()}`);
  const url = new URL(escaped, request.url.href);
  const { method, headers, content } = request;
  if (url.username || url.password) throw new Error("the redirect's URL includes credentials");
  if (status === 303 ? method !== "GET" && method !== "HEAD" : status < 303 && method === "POST") {
    [request.method, request.content] = ["GET", null];
    for (const name of BODY_HEADERS) headers.delete(name);
  } else if (content && !content.bytes) {
    throw new Error("a redirect needs the body again, and a stream can be sent only once");
  }
  if (url.origin !== request.url.origin) for (const name of CREDENTIALS) headers.delete(name);
  request.url = url;
}

/** @param {RequestState} request */
async function follow(request) {
  const { integrity, redirect: mode } = request.options;
  if (integrity) throw new Error(`the embedded runtime can't check integrity; ${natives.useNode()}`);
  for (let redirects = 0; ; redirects++) {
    if (request.signal?.aborted) throw request.signal.reason;
    const exchange = send(request);
    const { status, statusText, headers: fields } = await exchange.head();
    const headers = freeze(new Headers(fields));
    const location = headers.get("location");
    if (!REDIRECTS.includes(status) || mode === "manual" || (mode === "follow" && location === null)) {
      const content = request.method === "HEAD" || BODILESS.includes(status) ? null : new Content({ feed: exchange.body() });
      if (!content) exchange.cancel();
      const url = request.url.href.replace(/#.*/, "");
      return responseOf({ status, statusText, headers, content, url, type: "basic", redirected: redirects > 0 });
    }
    exchange.cancel();
    if (mode === "error" || location === null) throw new Error("unexpected redirect");
    if (redirects === MAX_REDIRECTS) throw new Error("redirect count exceeded");
    redirect(request, status, location);
  }
}

/**
 * @param {unknown} input
 * @param {unknown} [init]
 */
async function fetch(input, init = undefined) {
  const request = stateOf(new Request(input, init));
  const failure = new TypeError("fetch failed"); // made now, while the stack shows the caller
  try {
    const isLocal = request.url.protocol === "data:" || request.url.protocol === "blob:";
    return await (isLocal ? require("./localurl.cjs").respond(request) : follow(request));
  } catch (cause) {
    if (request.signal?.aborted) throw request.signal.reason;
    throw Object.defineProperty(failure, "cause", { value: cause, writable: true, configurable: true });
  }
}

module.exports = { fetch };
