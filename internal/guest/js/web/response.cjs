// Response.
"use strict";

const { addBody, extract } = require("./body.cjs");
const { expose, isObject } = require("./contract.cjs");
const { Headers, copy, freeze } = require("./headers.cjs");

/**
 * @typedef {import("./body.cjs").Message & {
 *   status: number, statusText: string, type: string, url: string, redirected: boolean
 * }} ResponseState
 * @typedef {{ status?: number, statusText?: string, headers?: unknown }} Init
 */

const { stringify } = JSON;

const BODILESS = [101, 204, 205, 304];
const REDIRECTS = [301, 302, 303, 307, 308];

/** @type {(state: Partial<ResponseState>) => Response} Makes a response that the constructor would refuse. */
let responseOf;

class Response {
  /** @type {ResponseState} */
  #state;

  static {
    addBody(this, (response) => response.#state);
    responseOf = (state) => {
      const response = new Response();
      Object.assign(response.#state, state);
      return response;
    };
  }

  /**
   * @param {unknown} [body]
   * @param {Init} [init]
   */
  constructor(body = null, init = undefined) {
    if (!isObject(init ?? {})) throw new TypeError("A response's options must be an object");
    const status = Math.trunc(init?.status ?? 200);
    if (!(status >= 200 && status <= 599)) throw new RangeError("status must be in the range of 200 to 599, inclusive.");
    const statusText = `${init?.statusText ?? ""}`;
    if (/[^\t -~\x80-\xff]/.test(statusText)) throw new TypeError("Invalid statusText");
    const headers = new Headers(init?.headers);
    const content = extract(body, headers);
    if (content && BODILESS.includes(status)) throw new TypeError(`A response with status ${status} cannot have a body`);
    this.#state = { status, statusText, headers, content, type: "default", url: "", redirected: false };
  }

  /**
   * @param {unknown} value
   * @param {Init} [init]
   */
  static json(value, init = undefined) {
    const text = stringify(value);
    if (text === undefined) throw new TypeError("Value is not JSON serializable");
    const headers = new Headers(init?.headers);
    if (!headers.has("content-type")) headers.set("content-type", "application/json");
    return new Response(text, { status: init?.status, statusText: init?.statusText, headers });
  }

  /** @param {unknown} url */
  static redirect(url, status = 302) {
    const location = require("./url.cjs").URL.parse(url)?.href;
    if (!location) throw new TypeError(`Failed to parse URL from ${url}`);
    if (!REDIRECTS.includes(status)) throw new RangeError(`Invalid status code ${status}`);
    return responseOf({ status, headers: freeze(new Headers({ location })) });
  }

  static error() {
    return responseOf({ status: 0, type: "error", headers: freeze(new Headers()) });
  }

  get status() {
    return this.#state.status;
  }

  get statusText() {
    return this.#state.statusText;
  }

  get headers() {
    return this.#state.headers;
  }

  get ok() {
    return this.status >= 200 && this.status <= 299;
  }

  get type() {
    return this.#state.type;
  }

  get url() {
    return this.#state.url;
  }

  get redirected() {
    return this.#state.redirected;
  }

  clone() {
    return responseOf({ ...this.#state, headers: copy(this.#state.headers), content: this.#state.content?.copy() ?? null });
  }

  [Symbol.for("hutch.inspect")]() {
    const { status, statusText, headers, content, redirected, url } = this.#state;
    return { status, statusText, headers, bodyUsed: content?.isUsed ?? false, ok: this.ok, redirected, url };
  }
}

expose(Response);

module.exports = { BODILESS, REDIRECTS, Response, responseOf };
