// Request.
"use strict";

const { addBody, extract } = require("./body.cjs");
const { expose, isObject } = require("./contract.cjs");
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

const CHOICES = Object.entries({
  cache: "default no-store reload no-cache force-cache only-if-cached",
  credentials: "omit same-origin include",
  mode: "same-origin no-cors cors",
  redirect: "follow manual error",
});

/**
 * @param {Record<string, any>} init
 * @param {typeof OPTIONS} defaults
 * @returns {typeof OPTIONS}
 */
function readOptions(init, defaults) {
  /** @type {any} */
  const options = { ...defaults };
  for (const name of Object.keys(options)) {
    if (init[name] !== undefined) options[name] = name === "keepalive" ? Boolean(init[name]) : `${init[name]}`;
  }
  for (const [name, choices] of CHOICES) {
    if (init[name] !== undefined && !choices.split(" ").includes(options[name])) {
      throw new TypeError(`${name} must be one of ${choices.replaceAll(" ", ", ")}; not "${options[name]}"`);
    }
  }
  if (init.referrer) options.referrer = new URL(options.referrer).href;
  return options;
}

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

class Request {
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
  constructor(input, init = undefined) {
    init ??= {};
    if (!isObject(init)) throw new TypeError("A request's options must be an object");
    const base = input instanceof Request ? stateOf(input) : undefined;
    const url = base?.url ?? parseURL(input);
    const method = checkMethod(`${init.method ?? base?.method ?? "GET"}`);
    const headers = new Headers(init.headers ?? base?.headers);
    const options = readOptions(init, base?.options ?? OPTIONS);
    // Packages tell whether a body may be a stream by whether this is read.
    if ((init.duplex ?? "half") !== "half") throw new TypeError('duplex must be "half"');
    const signal = init.signal === undefined ? base?.signal : (init.signal ?? undefined);
    if (signal !== undefined && typeof signal.addEventListener !== "function") throw new TypeError("signal must be an AbortSignal");
    if ((init.body ?? base?.content ?? null) !== null && (method === "GET" || method === "HEAD")) {
      throw new TypeError("Request with GET/HEAD method cannot have body.");
    }
    const content = extract(init.body, headers) ?? base?.content?.move() ?? null;
    this.#state = { url, method, headers, content, signal, options };
  }

  get url() {
    return this.#state.url.href;
  }

  get method() {
    return this.#state.method;
  }

  get headers() {
    return this.#state.headers;
  }

  get destination() {
    return "";
  }

  get isHistoryNavigation() {
    return false;
  }

  get isReloadNavigation() {
    return false;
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
    twin.#state.content = this.#state.content?.copy() ?? null;
    return twin;
  }

  [Symbol.for("hutch.inspect")]() {
    return { method: this.method, url: this.url, headers: this.headers };
  }
}

addBody(Request, stateOf);
expose(Request);

module.exports = { Request, stateOf };
