// URL, after the WHATWG standard.
"use strict";

const { checkCount, expose } = require("./contract.cjs");
const { parseHost } = require("./host.cjs");
const { encode } = require("./percent.cjs");

/**
 * @typedef {object} Parts
 * @property {string} scheme
 * @property {string} username
 * @property {string} password
 * @property {string | null} host
 * @property {string} port
 * @property {string[] | string} path Segments, or an opaque path as in mailto:.
 * @property {string | null} query
 * @property {string | null} fragment
 */

/** The special schemes, and their default ports. */
const PORTS = new Map(Object.entries({ file: "", ftp: "21", http: "80", https: "443", ws: "80", wss: "443" }));

// What each part has to percent-encode.
const OPAQUE = /[^ -~]+/g;
const FRAGMENT = /[^!-~]+|["<>`]/g;
const QUERY = /[^!-~]+|["#<>]/g;
const SPECIAL_QUERY = /[^!-~]+|["#<>']/g;
const PATH = /[^!-~]+|["#<>?`{}]/g;
const USERINFO = /[^!-~]+|["#<>?`{}/:;=@[\\\]^|]/g;

/** @type {(value: unknown) => string} */
const clean = (value) => `${value}`.toWellFormed().replace(/[\t\n\r]/g, "");

/** @type {(url: Parts, text: string) => string} */
const slashes = (url, text) => (PORTS.has(url.scheme) ? text.replaceAll("\\", "/") : text);

/** @type {(url: Parts, query: string) => string} */
const encodeQuery = (url, query) => encode(query, PORTS.has(url.scheme) ? SPECIAL_QUERY : QUERY);

/** A Windows drive at the start of a file's path. */
const DRIVE = /^[a-z][:|](?=\/|$)/i;

/**
 * Appends a relative path to segments, following its dots.
 * @param {Parts} url
 * @param {string[]} start
 * @param {string} text
 */
function walk(url, start, text) {
  const path = [...start];
  const segments = text.split("/");
  /** @param {string} segment */
  const isDrive = (segment) => url.scheme === "file" && DRIVE.test(segment);
  segments.forEach((segment, i) => {
    const dots = segment.replace(/%2e/gi, ".");
    if (dots === ".." && !(path.length === 1 && isDrive(path[0]))) path.pop();
    if (path.length === 0 && isDrive(segment)) path.push(`${segment[0]}:`);
    else if (dots !== "." && dots !== "..") path.push(encode(segment, PATH));
    else if (i === segments.length - 1) path.push("");
  });
  url.path = path;
}

/** @type {(url: Parts, text: string) => void} */
function setPath(url, text) {
  if (text === "" && !PORTS.has(url.scheme)) url.path = url.host === null ? [""] : [];
  else walk(url, [], text.replace(/^\//, ""));
}

/** @type {(url: Parts, base: string[], text: string) => void} */
function setRelativePath(url, base, text) {
  const isFile = url.scheme === "file";
  const drive = isFile && DRIVE.test(base[0] ?? "") ? base.slice(0, 1) : [];
  const relative = text.replace(/^\//, "");
  if (isFile && DRIVE.test(relative)) walk(url, [], relative);
  else walk(url, text.startsWith("/") || base.length === 1 ? drive : base.slice(0, -1), relative);
}

/** @type {(url: Parts, digits: string) => boolean} */
function setPort(url, digits) {
  if (!/^\d*$/.test(digits) || Number(digits) > 65535) return false;
  const port = digits && `${Number(digits)}`;
  url.port = port === PORTS.get(url.scheme) ? "" : port;
  return true;
}

/** @type {(url: Parts, text: string) => boolean} */
function setHost(url, text) {
  const isFile = url.scheme === "file";
  const host = isFile && text === "" ? "" : parseHost(text, PORTS.has(url.scheme));
  if (host !== undefined) url.host = isFile && host === "localhost" ? "" : host;
  return host !== undefined;
}

/** @type {(text: string) => [host: string, port: string | undefined]} */
function splitPort(text) {
  const colon = text.indexOf(":", text.startsWith("[") ? text.indexOf("]") : 0);
  return colon < 0 ? [text, undefined] : [text.slice(0, colon), text.slice(colon + 1)];
}

/** @type {(url: Parts, text: string) => boolean} */
function setAuthority(url, text) {
  if (url.scheme === "file") return setHost(url, text);
  const at = text.lastIndexOf("@");
  const [username, ...password] = text.slice(0, Math.max(at, 0)).split(":");
  url.username = encode(username, USERINFO);
  url.password = encode(password.join(":"), USERINFO);
  const [host, port] = splitPort(text.slice(at + 1));
  return (host !== "" || text === "") && setHost(url, host) && setPort(url, port ?? "");
}

/**
 * @param {unknown} input
 * @param {Parts} [base]
 * @returns {Parts | undefined}
 */
function parse(input, base) {
  const text = clean(input).replace(/^[^!-\uffff]+|[^!-\uffff]+$/g, "");
  const [, named, middle, query, fragment] = /^(?:([a-z][a-z\d+.-]*):)?([^?#]*)(?:\?([^#]*))?(?:#(.*))?$/is.exec(text) ?? [];
  const scheme = named?.toLowerCase() ?? base?.scheme;
  if (!scheme) return undefined;
  const special = PORTS.has(scheme);
  if (named && !(special && scheme === base?.scheme)) base = undefined;

  /** @type {Parts} */
  let url = { scheme, username: "", password: "", host: null, port: "", path: [], query: null, fragment: null };
  const rest = slashes(url, middle);
  const needsHost = special && scheme !== "file";
  if (typeof base?.path === "string") {
    if (!text.startsWith("#")) return undefined;
    url = { ...base };
  } else if (rest.startsWith("//") || (needsHost && !base)) {
    const [, authority, path] = /^([^/]*)(.*)$/s.exec(rest.replace(needsHost ? /^\/*/ : "//", "")) ?? [];
    const isDrive = scheme === "file" && DRIVE.test(authority);
    if (!setAuthority(url, isDrive ? "" : authority)) return undefined;
    setPath(url, isDrive ? authority + path : path);
  } else if (base) {
    url = { ...base, query: rest === "" ? base.query : null };
    if (rest !== "") setRelativePath(url, base.path, rest);
  } else if (special || rest.startsWith("/")) {
    if (special) url.host = "";
    setPath(url, rest);
  } else {
    url.path = encode(rest, OPAQUE);
  }
  if (query !== undefined) url.query = encodeQuery(url, query);
  url.fragment = fragment === undefined ? null : encode(fragment, FRAGMENT);
  return url;
}

/** @type {(input: unknown, base?: unknown) => Parts | undefined} */
function resolve(input, base) {
  if (base === undefined) return parse(input);
  const parsed = parse(base);
  return parsed && parse(input, parsed);
}

/** @type {(input: unknown, base?: unknown) => Parts} */
function mustResolve(input, base) {
  const url = resolve(input, base);
  if (!url) throw Object.assign(new TypeError("Invalid URL"), { code: "ERR_INVALID_URL", input: `${input}` });
  return url;
}

class URL {
  #url;
  /** @type {InstanceType<typeof import("./params.cjs").URLSearchParams> | undefined} Made when it is first read. */
  #params;
  /** @type {((query: string) => void) | undefined} */
  #loadParams;

  /**
   * @param {unknown} input
   * @param {unknown} [base]
   */
  constructor(input, base = undefined) {
    checkCount(arguments.length, 1);
    this.#url = mustResolve(input, base);
  }

  /** @type {(input: unknown, base?: unknown) => boolean} */
  static canParse(input, base = undefined) {
    checkCount(arguments.length, 1);
    return resolve(input, base) !== undefined;
  }

  /** @type {(input: unknown, base?: unknown) => URL | null} */
  static parse(input, base = undefined) {
    checkCount(arguments.length, 1);
    return URL.canParse(input, base) ? new URL(input, base) : null;
  }

  /** @type {(blob: unknown) => string} */
  static createObjectURL(blob) {
    return require("./objecturl.cjs").register(blob);
  }

  /** @param {unknown} url */
  static revokeObjectURL(url) {
    require("./objecturl.cjs").blobs.delete(`${url}`);
  }

  get #takesCredentials() {
    return Boolean(this.#url.host) && this.#url.scheme !== "file";
  }

  get href() {
    const { scheme, username, password, host, query, fragment } = this.#url;
    const credentials = username || password ? `${username}${password && `:${password}`}@` : "";
    // With no host, a path that starts with two slashes would be read back as one.
    const authority = host !== null ? `//${credentials}${this.host}` : this.pathname.startsWith("//") ? "/." : "";
    return `${scheme}:${authority}${this.pathname}${query === null ? "" : `?${query}`}${fragment === null ? "" : `#${fragment}`}`;
  }

  set href(value) {
    this.#url = mustResolve(value);
    this.#loadParams?.(this.#url.query ?? "");
  }

  /** @returns {string} */
  get origin() {
    const { scheme } = this.#url;
    if (scheme === "blob" && /^https?:/.test(this.pathname)) return URL.parse(this.pathname)?.origin ?? "null";
    return PORTS.get(scheme) ? `${scheme}://${this.host}` : "null";
  }

  get protocol() {
    return `${this.#url.scheme}:`;
  }

  set protocol(value) {
    const url = this.#url;
    const scheme = /^[a-z][a-z\d+.-]*(?=:|$)/.exec(clean(value).toLowerCase())?.[0];
    if (!scheme || PORTS.has(scheme) !== PORTS.has(url.scheme)) return;
    if (scheme === "file" ? url.username || url.password || url.port : url.scheme === "file" && !url.host) return;
    url.scheme = scheme;
    setPort(url, url.port);
  }

  get username() {
    return this.#url.username;
  }

  set username(value) {
    if (this.#takesCredentials) this.#url.username = encode(`${value}`, USERINFO);
  }

  get password() {
    return this.#url.password;
  }

  set password(value) {
    if (this.#takesCredentials) this.#url.password = encode(`${value}`, USERINFO);
  }

  get host() {
    return this.port ? `${this.hostname}:${this.port}` : this.hostname;
  }

  set host(value) {
    const url = this.#url;
    const [host, port] = splitPort(slashes(url, clean(value)).split(/[/?#]/)[0]);
    if (typeof url.path === "string" || (url.scheme === "file" && port !== undefined)) return;
    if (host === "" && (url.username || url.password || url.port || port !== undefined)) return;
    if (setHost(url, host) && port) this.port = port;
  }

  get hostname() {
    return this.#url.host ?? "";
  }

  set hostname(value) {
    if (splitPort(clean(value).split(/[/?#]/)[0])[1] === undefined) this.host = value;
  }

  get port() {
    return this.#url.port;
  }

  set port(value) {
    const digits = /^\d+|^$/.exec(clean(value));
    if (digits && this.#takesCredentials) setPort(this.#url, digits[0]);
  }

  get pathname() {
    const { path } = this.#url;
    return typeof path === "string" ? path : path.map((segment) => `/${segment}`).join("");
  }

  set pathname(value) {
    if (typeof this.#url.path !== "string") setPath(this.#url, slashes(this.#url, clean(value)));
  }

  get search() {
    return this.#url.query ? `?${this.#url.query}` : "";
  }

  set search(value) {
    this.#url.query = value === "" ? null : encodeQuery(this.#url, clean(value).replace(/^\?/, ""));
    this.#loadParams?.(this.#url.query ?? "");
  }

  get searchParams() {
    if (!this.#params) {
      const { URLSearchParams, attach } = require("./params.cjs");
      this.#params = new URLSearchParams();
      this.#loadParams = attach(this.#params, (query) => void (this.#url.query = query || null));
      this.#loadParams(this.#url.query ?? "");
    }
    return this.#params;
  }

  get hash() {
    return this.#url.fragment ? `#${this.#url.fragment}` : "";
  }

  set hash(value) {
    this.#url.fragment = value === "" ? null : encode(clean(value).replace(/^#/, ""), FRAGMENT);
  }

  toString() {
    return this.href;
  }

  toJSON() {
    return this.href;
  }
}

expose(URL);

module.exports = { PORTS, URL };
