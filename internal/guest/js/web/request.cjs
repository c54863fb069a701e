// Request.
"use strict";

const { Body, extract, split, take } = require("./body.cjs");
const { Headers, TOKEN } = require("./headers.cjs");
const { URL } = require("./url.cjs");

/**
 * @typedef {InstanceType<typeof import("./events.cjs").AbortSignal>} Signal
 * @typedef {import("./body.cjs").Message & {
 *   url: InstanceType<typeof URL>, method: string, signal?: Signal, options: typeof OPTIONS
 * }} RequestState
 */

// The options that are only kept, and their defaults. Most are a browser's concern.
const OPTIONS = {
  cache: "default",
  credentials: "same-origin",
  integrity: "",
  keepalive: false,
  mode: "cors",
  redirect: "follow",
  referrer: "about:client",
  referrerPolicy: "",
};

/** @param {unknown} input */
function parseURL(input) {
  let url;
  try {
    url = new URL(`${input}`);
  } catch (cause) {
    throw new TypeError(`Failed to parse URL from ${input}`, { cause });
  }
  if (url.username || url.password) throw new TypeError("A request's URL can't include credentials; send an Authorization header");
  return url;
}

/** @param {string} method */
function checkMethod(method) {
  if (!TOKEN.test(method)) throw new TypeError(`'${method}' is not a valid HTTP method.`);
  if (/^(CONNECT|TRACE|TRACK)$/i.test(method)) throw new TypeError(`'${method}' HTTP method is unsupported.`);
  return /^(DELETE|GET|HEAD|OPTIONS|POST|PUT)$/i.test(method) ? method.toUpperCase() : method;
}

/** @type {(request: Request) => RequestState} */
let stateOf;

class Request extends Body {
  /** @type {RequestState} */
  #state;

  static {
    stateOf = (request) => request.#state;
    for (const name of /** @type {(keyof typeof OPTIONS)[]} */ (Object.keys(OPTIONS))) {
      Object.defineProperty(this.prototype, name, {
        configurable: true,
        get() {
          return stateOf(this).options[name];
        },
      });
    }
  }

  /**
   * @param {unknown} input
   * @param {any} [init]
   */
  constructor(input, init) {
    init ??= {};
    const base = input instanceof Request ? stateOf(input) : undefined;
    const url = base?.url ?? parseURL(input);
    const method = checkMethod(`${init.method ?? base?.method ?? "GET"}`);
    const headers = new Headers(init.headers ?? base?.headers);
    const given = Object.entries(base?.options ?? OPTIONS).map(([name, value]) => [name, init[name] ?? value]);
    const options = Object.fromEntries(given);
    if (!["follow", "manual", "error"].includes(options.redirect)) {
      throw new TypeError(`redirect must be "follow", "manual" or "error", not "${options.redirect}"`);
    }
    const signal = init.signal === undefined ? base?.signal : (init.signal ?? undefined);
    if (signal !== undefined && typeof signal.addEventListener !== "function") throw new TypeError("signal must be an AbortSignal");
    if ((init.body ?? base?.content ?? null) !== null && (method === "GET" || method === "HEAD")) {
      throw new TypeError("Request with GET/HEAD method cannot have body.");
    }
    const content = extract(init.body, headers) ?? (base ? take(base) : null);
    const state = { url, method, headers, content, signal, options };
    super(state);
    this.#state = state;
  }

  get url() {
    return this.#state.url.href;
  }

  get method() {
    return this.#state.method;
  }

  get signal() {
    return (this.#state.signal ??= new (require("./events.cjs").AbortController)().signal);
  }

  get duplex() {
    return "half";
  }

  clone() {
    const { url, method, headers, signal, options } = this.#state;
    const twin = new Request(url, { ...options, method, headers, signal });
    twin.#state.content = split(this.#state);
    return twin;
  }

  get [Symbol.toStringTag]() {
    return "Request";
  }

  [Symbol.for("hutch.inspect")]() {
    return { method: this.method, url: this.url, headers: this.headers };
  }
}

module.exports = { Request, stateOf };
