// node:url.
"use strict";

const { coded, isObject, wrongType } = require("../web/contract.cjs");
const { charset } = require("../web/octets.cjs");
const { URLSearchParams } = require("../web/params.cjs");
const { URL } = require("../web/url.cjs");
const { fileURLToPath, pathToFileURL } = require("./url/file.cjs");
const { Url, format: formatLegacy, parse } = require("./url/legacy.cjs");

/** @type {(domain: unknown) => string} Gives "" for what is no domain. */
function domainToASCII(domain) {
  if (arguments.length === 0) throw coded(TypeError, "ERR_MISSING_ARGS", 'The "domain" argument must be given');
  const [first, second] = ["a", "b"].map((hostname) => Object.assign(new URL(`ws://${hostname}`), { hostname: domain }).hostname);
  return first === second ? first : ""; // the setter ignores what it can't parse
}

/** @type {(...domain: [unknown]) => string} */
const domainToUnicode = (...domain) => charset().domainToUnicode(domainToASCII(...domain));

/**
 * @param {unknown} url
 * @param {{ auth?: boolean, fragment?: boolean, search?: boolean, unicode?: boolean }} [options]
 * @returns {string}
 */
function format(url, options) {
  if (typeof url === "string") return parse(url).format();
  if (typeof url !== "object" || url === null) throw wrongType("urlObject", "an object or a string");
  if (!(url instanceof URL)) return formatLegacy(url);
  if (options && !isObject(options)) throw wrongType("options", "an object");
  const copy = new URL(url.href);
  if (!(options?.auth ?? true)) copy.username = copy.password = "";
  if (!(options?.fragment ?? true)) copy.hash = "";
  if (!(options?.search ?? true)) copy.search = "";
  if (!options?.unicode || !copy.hostname) return copy.href;
  const start = copy.username || copy.password ? copy.href.indexOf("@") + 1 : copy.protocol.length + 2;
  const unicode = charset().domainToUnicode(copy.hostname);
  return copy.href.slice(0, start) + unicode + copy.href.slice(start + copy.hostname.length);
}

/** @param {InstanceType<typeof URL>} url */
function urlToHttpOptions(url) {
  if (!isObject(url)) throw wrongType("url", "an object");
  const { protocol, hostname, hash, search, pathname, href, port, username, password } = url;
  return {
    __proto__: null,
    ...url,
    protocol,
    hostname: hostname?.replace(/^\[(.*)\]$/, "$1"),
    hash,
    search,
    pathname,
    path: `${pathname || ""}${search || ""}`,
    href,
    ...(port !== "" && { port: Number(port) }),
    ...((username || password) && { auth: `${decodeURIComponent(username)}:${decodeURIComponent(password)}` }),
  };
}

module.exports = {
  URL,
  URLSearchParams,
  Url,
  domainToASCII,
  domainToUnicode,
  fileURLToPath,
  format,
  parse,
  pathToFileURL,
  /** @type {(from: string, to: string) => string} */
  resolve: (from, to) => parse(from, false, true).resolve(to),
  /** @type {(from: string, to: string) => unknown} */
  resolveObject: (from, to) => (from ? parse(from, false, true).resolveObject(to) : to),
  urlToHttpOptions,
};
