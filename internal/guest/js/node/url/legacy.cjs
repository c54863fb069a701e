// Node's older URLs, which follow no standard: url.parse takes nearly anything, and leaves most of it as it was written.
"use strict";

const { coded, wrongType } = require("../../web/contract.cjs");
const { encode } = require("../../web/percent.cjs");

/**
 * @typedef {Record<"protocol" | "auth" | "host" | "port" | "hostname" | "hash" | "search" | "pathname" | "path" | "href", string | null>
 *   & { slashes: boolean | null, query: any }} Fields
 */

const FIELDS = ["protocol", "slashes", "auth", "host", "port", "hostname", "hash", "search", "query", "pathname", "path", "href"];

/** @type {(protocol: unknown) => boolean} Whether a protocol's hosts come only after two slashes. */
const isSlashed = (protocol) => /^(https?|ftp|gopher|file|wss?):?$/.test(`${protocol}`);

/** @type {(text: string) => string} */
function trim(text) {
  const start = text.search(/[^\0- \xa0\ufeff]/);
  let end = text.length;
  while (end > start && /[\0- \xa0\ufeff]/.test(text[end - 1])) end--;
  return start < 0 ? "" : text.slice(start, end);
}

/** @type {(name: string, input: string) => string} */
function checkHostname(name, input) {
  const isIPv6 = /^\[.*\]$/s.test(name);
  let ascii = name.toLowerCase();
  try {
    if (!isIPv6 && /[^\0-\x7f]/.test(name)) ascii = natives.domainToASCII(ascii);
  } catch {
    ascii = "";
  }
  if (ascii === "" || (isIPv6 ? /[\0\t\n\r #%/<>?@\\^|]/ : /[\0\t\n\r #%/:<>?@[\\\]^|]/).test(ascii)) {
    throw Object.assign(coded(TypeError, "ERR_INVALID_URL", "Invalid URL"), { input });
  }
  return ascii;
}

/**
 * Reads the credentials, the host and the port at the start of text, and gives what follows them.
 * @type {(url: Fields, text: string, input: string) => string}
 */
function readAuthority(url, text, input) {
  const end = text.search(/[/?#]|$/);
  const authority = text.slice(0, end).replace(/[\t\n\r]/g, "");
  const at = authority.lastIndexOf("@");
  if (at >= 0) url.auth = decodeURIComponent(authority.slice(0, at));
  // A character that no host has starts the path, and so does a colon that starts no port.
  const [, host, stray] = /^([^ "%';<>\\^`{|}]*)(.*)$/s.exec(authority.slice(at + 1)) ?? [];
  const [, named, port] = /^(.*?)(?::(\d*))?$/s.exec(host) ?? [];
  const isIPv6 = /^\[.*\]$/s.test(named);
  const colon = isIPv6 ? named.length : named.search(/:|$/);
  const name = colon === 0 || colon > 255 ? "" : checkHostname(named.slice(0, colon), input);
  url.port = port || null;
  url.host = port ? `${name}:${port}` : name;
  url.hostname = isIPv6 ? name.slice(1, -1) : name;
  const rest = named.slice(colon) + stray + text.slice(end);
  return colon < named.length || (isIPv6 && !rest.startsWith("/")) ? `/${rest}` : rest;
}

/** @type {(url: Fields, text: string) => void} */
function readTail(url, text) {
  const [, pathname, search = null, hash = null] = /^([^?#]*)(\?[^#]*)?(#.*)?$/s.exec(text) ?? [];
  Object.assign(url, { hash, search, query: search?.slice(1) ?? null });
  url.pathname = pathname || (url.hostname && isSlashed(url.protocol) ? "/" : null);
  url.path = (url.pathname ?? "") + (search ?? "") || null;
}

/** @type {(url: Fields, input: string, options: { slashesDenoteHost: unknown }) => void} */
function read(url, input, { slashesDenoteHost }) {
  const text = trim(input).replace(/^[^?#]+/, (head) => head.replaceAll("\\", "/"));
  // What a server gets as a request's target is taken as it is, with nothing escaped.
  if (!slashesDenoteHost && /^\/\/?(?!\/)[^\s#@?]*(\?[^\s#]*)?$/.test(text)) {
    readTail(url, text);
    url.href = text;
    return;
  }
  const protocol = (url.protocol = /^[a-z\d.+-]+:/i.exec(text)?.[0].toLowerCase() ?? null);
  let rest = text.slice(protocol?.length ?? 0);
  if (protocol !== "javascript:") {
    if (rest.startsWith("//") && (protocol || slashesDenoteHost || /^\/\/[^@/]+@[^@/]/.test(rest))) url.slashes = true;
    if (url.slashes || (protocol && !isSlashed(protocol))) rest = readAuthority(url, rest.slice(url.slashes ? 2 : 0), input);
    rest = encode(rest, /[\t\n\r "'<>\\^`{|}]/g);
  }
  readTail(url, rest);
  url.href = format(url);
}

/** @param {Partial<Fields>} url */
function formatHost({ auth, host, hostname, port }) {
  const name = hostname?.includes(":") && !/^\[.*\]$/s.test(hostname) ? `[${hostname}]` : hostname;
  const place = host || (name && (port ? `${name}:${port}` : name));
  if (!place) return "";
  return auth ? `${encodeURIComponent(auth).replaceAll("%3A", ":")}@${place}` : place;
}

/** @type {(mark: string, text: string) => string} */
const startWith = (mark, text) => (text === "" || text.startsWith(mark) ? text : mark + text);

/** @type {(url: Partial<Fields>) => string} */
function format(url) {
  const protocol = url.protocol ? url.protocol.replace(/:?$/, ":") : "";
  const host = formatHost(url);
  const path = encode(url.pathname || "", /[#?]/g);
  const query = typeof url.query === "object" && url.query !== null ? require("../querystring.cjs").stringify(url.query) : "";
  const search = url.search || (query && `?${query}`);
  const hasSlashes = url.slashes || (host && isSlashed(protocol));
  const middle = hasSlashes ? `//${host}${startWith("/", path)}` : `${protocol === "file:" ? "//" : host}${path}`;
  return protocol + middle + startWith("?", search.replaceAll("#", "%23")) + startWith("#", url.hash || "");
}

class Url {
  constructor() {
    for (const name of FIELDS) /** @type {any} */ (this)[name] = null;
  }

  /** @type {(this: any, input: unknown, parseQueryString?: boolean, slashesDenoteHost?: boolean) => Url & Fields} */
  parse(input, parseQueryString, slashesDenoteHost) {
    if (typeof input !== "string") throw wrongType("url", "a string");
    read(this, input, { slashesDenoteHost });
    if (parseQueryString) this.query = require("../querystring.cjs").parse(this.query ?? "");
    return this;
  }

  /** @type {(this: any) => string} */
  format() {
    return format(this);
  }

  /** @type {(reference: unknown) => string} */
  resolve(reference) {
    return this.resolveObject(parse(reference, false, true)).format();
  }

  /** @type {(this: any, reference: any) => Url & Fields} */
  resolveObject(reference) {
    const target = require("./resolve.cjs").resolve(this, typeof reference === "string" ? parse(reference, false, true) : reference);
    return Object.assign(new Url(), target, { path: (target.pathname ?? "") + (target.search ?? "") || null, href: format(target) });
  }
}

/** @type {(input: unknown, parseQueryString?: boolean, slashesDenoteHost?: boolean) => Url & Fields} */
function parse(input, parseQueryString, slashesDenoteHost) {
  return input instanceof Url ? /** @type {Url & Fields} */ (input) : new Url().parse(input, parseQueryString, slashesDenoteHost);
}

module.exports = { Url, format, isSlashed, parse };
