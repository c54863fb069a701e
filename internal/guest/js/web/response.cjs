// Response.
"use strict";

const { Body, extract, split } = require("./body.cjs");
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

class Response extends Body {
  /** @type {ResponseState} */
  #state;

  static {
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
  constructor(body, init) {
    const status = Math.trunc(init?.status ?? 200);
    if (!(status >= 200 && status <= 599)) throw new RangeError("status must be in the range of 200 to 599, inclusive.");
    const statusText = `${init?.statusText ?? ""}`;
    if (/[^\t -~\x80-\xff]/.test(statusText)) throw new TypeError("Invalid statusText");
    const headers = new Headers(init?.headers);
    const content = extract(body, headers);
    if (content && BODILESS.includes(status)) throw new TypeError(`A response with status ${status} cannot have a body`);
    const state = { status, statusText, headers, content, type: "default", url: "", redirected: false };
    super(state);
    this.#state = state;
  }

  /**
   * @param {unknown} value
   * @param {Init} [init]
   */
  static json(value, init) {
    const text = stringify(value);
    if (text === undefined) throw new TypeError("Value is not JSON serializable");
    const headers = new Headers(init?.headers);
    if (!headers.has("content-type")) headers.set("content-type", "application/json");
    return new Response(text, { status: init?.status, statusText: init?.statusText, headers });
  }

  /** @param {unknown} url */
  static redirect(url, status = 302) {
    const location = new (require("./url.cjs").URL)(`${url}`).href;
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
    return responseOf({ ...this.#state, headers: copy(this.#state.headers), content: split(this.#state) });
  }

  get [Symbol.toStringTag]() {
    return "Response";
  }

  [Symbol.for("hutch.inspect")]() {
    const { status, statusText, headers, bodyUsed, ok, redirected, url } = this;
    return { status, statusText, headers, bodyUsed, ok, redirected, url };
  }
}

module.exports = { BODILESS, REDIRECTS, Response, responseOf };
