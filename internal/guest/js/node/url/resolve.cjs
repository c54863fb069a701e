// url.resolve: RFC 3986's resolution of a reference, for a base that may itself be relative.
"use strict";

const { isSlashed } = require("./legacy.cjs");

/** @typedef {import("./legacy.cjs").Fields} Fields */

/**
 * Follows the dots of a path. One that has no root keeps those that lead out of it.
 * @param {string} path
 * @param {{ isConfined: boolean }} options Whether to drop them even so.
 */
function followDots(path, { isConfined }) {
  const root = path.startsWith("/") ? "/" : "";
  const given = path.slice(root.length).split("/");
  /** @type {string[]} */
  const kept = [];
  for (const segment of given) {
    if (segment === ".." && kept.length > 0 && kept.at(-1) !== "..") kept.pop();
    else if (segment === ".." ? !root && !isConfined : segment !== ".") kept.push(segment);
  }
  const isFolder = path.endsWith("/") || (given.length > 1 && /\/\.\.?$/.test(path));
  if (isFolder && !(root + kept.join("/")).endsWith("/")) kept.push("");
  return root + kept.join("/");
}

/** @type {(base: string, reference: string) => string} */
const merge = (base, reference) => (reference.startsWith("/") ? reference : base.slice(0, base.lastIndexOf("/") + 1) + reference);

/** @type {(url: Fields, path: string) => Fields} Takes the first segment of a path as the host. */
function withHostFrom(url, path) {
  const end = path.search(/\/|$/);
  const host = path.slice(0, end);
  return { ...url, host, hostname: host, port: null, pathname: path.slice(end) || null };
}

/**
 * Under a protocol such as mailto: or s3:, Node takes the host as one more segment, which dots can leave.
 * @type {(base: Fields, reference: Fields, target: Fields) => Fields}
 */
function resolveUnslashed(base, reference, target) {
  const from = (base.host ?? "") + (base.pathname ?? "");
  if (reference.host) return withHostFrom(target, followDots(reference.host + (reference.pathname ?? ""), { isConfined: true }));
  return withHostFrom(target, followDots(reference.pathname ? merge(from, reference.pathname) : from, { isConfined: true }));
}

/** @type {(base: Fields, reference: Fields) => Fields} */
function resolve(base, reference) {
  const { protocol, auth, host, hostname, port, pathname, search, query, hash } = reference;
  if (reference.href === "") return { ...base, hash };
  if (reference.slashes && !protocol) {
    return { ...reference, protocol: base.protocol, pathname: pathname ?? (hostname && isSlashed(base.protocol) ? "/" : null) };
  }
  if (protocol && protocol !== base.protocol) {
    if (!isSlashed(protocol)) return reference;
    const target = { ...reference, host: host ?? "", slashes: base.slashes || reference.slashes };
    if (host || protocol === "file:") return target;
    const hosted = withHostFrom(target, (pathname ?? "").replace(/^\/+/, ""));
    return { ...hosted, pathname: hosted.pathname ?? "/" };
  }

  if (!host && !pathname && search !== null) return { ...base, search, query, hash };
  const target = { ...base, hash, slashes: base.slashes || reference.slashes, ...((host || pathname) && { search, query }) };
  target.auth = auth || (host === null || host === base.host ? base.auth : null);
  if (base.protocol && !isSlashed(base.protocol)) return resolveUnslashed(base, reference, target);

  if (host !== null && (host || pathname)) Object.assign(target, { host, hostname, port });
  const from = base.pathname ?? (base.host && pathname ? "/" : "");
  const path = host ? (pathname ?? "") : pathname ? merge(from, pathname) : from;
  return { ...target, pathname: followDots(path, { isConfined: false }) || null };
}

module.exports = { resolve };
