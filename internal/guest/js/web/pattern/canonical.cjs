// Spells the pieces of a pattern, and of what it is matched against, as a URL would.
"use strict";

const { parseHost } = require("../host.cjs");
const { encode } = require("../percent.cjs");
const { PORTS, URL } = require("../url.cjs");

const NAMES = /** @type {const} */ (["protocol", "username", "password", "hostname", "port", "pathname", "search", "hash"]);

/**
 * @typedef {typeof NAMES[number]} Name
 * @typedef {Partial<Record<Name | "baseURL", string>>} Init
 */

/** @type {(name: string, text: string) => never} */
function refuse(name, text) {
  throw new TypeError(`Invalid ${name} "${text}"`);
}

/** @type {(name: "username" | "pathname" | "search" | "hash", text: string, url?: string) => string} */
const through = (name, text, url = "https://host") => Object.assign(new URL(url), { [name]: text })[name];

/** None of these is given empty text. */
const canonical = {
  /** @param {string} text */
  protocol: (text) => URL.parse(`${text}://host`)?.protocol.slice(0, -1) ?? refuse("protocol", text),
  /** @param {string} text */
  username: (text) => through("username", text),
  /** @param {string} text */
  password: (text) => through("username", text),
  /** @param {string} text */
  hostname: (text) => parseHost(text.replace(/[\t\n\r]|[/?#\\].*/gs, ""), true) ?? refuse("hostname", text),
  /** @param {string} text */
  ipv6: (text) => (/^[\da-f:[\]]*$/i.test(text) ? text.toLowerCase() : refuse("IPv6 address", text)),
  /** @param {string} text */
  port(text) {
    const port = Number(/^\d+/.exec(text.replace(/[\t\n\r]/g, ""))?.[0]);
    return port <= 65535 ? `${port}` : refuse("port", text);
  },
  /** @param {string} text A piece that doesn't start a segment is put behind one, lest its dots be followed. */
  pathname: (text) => (text.startsWith("/") ? through("pathname", text) : through("pathname", `/-${text}`).slice(2)),
  /** @param {string} text */
  opaquePath: (text) => encode(text.replace(/[\t\n\r]|[?#].*/gs, ""), /[^ -~]+/g),
  /** @param {string} text */
  search: (text) => through("search", `?${text}`).slice(1),
  /** @param {string} text */
  hash: (text) => through("hash", `#${text}`).slice(1),
};

/** @type {(url: InstanceType<typeof URL>) => Record<Name, string>} */
function componentsOf({ protocol, username, password, hostname, port, pathname, search, hash }) {
  return { protocol: protocol.slice(0, -1), username, password, hostname, port, pathname, search: search.slice(1), hash: hash.slice(1) };
}

/**
 * Drops delimiters, and takes from the base URL the components that come before the first that is given.
 * @param {Init} init
 * @param {(text: string) => string} [escape] It is given for a pattern, which never takes credentials from its base.
 */
function complete(init, escape) {
  /** @type {Init} */
  const own = {
    ...init,
    protocol: init.protocol?.replace(/:$/, ""),
    search: init.search?.replace(/^\?/, ""),
    hash: init.hash?.replace(/^#/, ""),
  };
  if (init.baseURL === undefined) return own;
  const base = componentsOf(URL.parse(init.baseURL) ?? refuse("base URL", init.baseURL));
  for (const name of NAMES) base[name] = escape?.(base[name]) ?? base[name];
  /** @param {Name[]} names */
  function inherit(...names) {
    for (const name of names) {
      if (init[name] !== undefined) return;
      own[name] = base[name];
    }
  }
  inherit("protocol", "hostname", "port", "pathname", "search", "hash");
  if (!escape) inherit("protocol", "hostname", "port", "username", "password");
  const isAbsolute = (escape ? /^[\\{]?\// : /^\//).test(init.pathname ?? "/");
  if (!isAbsolute && base.pathname.startsWith("/")) own.pathname = base.pathname.replace(/[^/]*$/, "") + init.pathname;
  return own;
}

/**
 * Gives the components of a URL that is given in pieces. It throws if one is invalid.
 * @param {Init} init
 */
function componentsOfInit(init) {
  const given = complete(init);
  const url = /** @type {Record<Name, string>} */ ({});
  for (const name of NAMES) {
    const isOpaque = name === "pathname" && url.protocol !== "" && !PORTS.has(url.protocol);
    const text = given[name] ?? "";
    url[name] = text && init[name] !== undefined ? canonical[isOpaque ? "opaquePath" : name](text) : text;
  }
  if (url.port === PORTS.get(url.protocol)) url.port = "";
  return url;
}

module.exports = { NAMES, canonical, complete, componentsOf, componentsOfInit };
