// node:path/posix.
"use strict";

const { check, moduleOf, route, simplify } = require("./common.cjs");

/** @param {string} path */
const isAbsolute = (path) => check(path).startsWith("/");

/** @param {string} path */
function normalize(path) {
  const rooted = isAbsolute(path);
  const rest = simplify(path.split("/"), { rooted }).join("/");
  if (rooted && !rest) return "/";
  return `${rooted ? "/" : ""}${rest || "."}${path.endsWith("/") ? "/" : ""}`;
}

/** @param {string[]} paths */
const join = (...paths) => normalize(paths.filter((path) => check(path)).join("/"));

function workingDirectory() {
  const dir = natives.cwd();
  return natives.platform() === "win32" ? dir.replaceAll("\\", "/").replace(/^[^/]*/, "") : dir;
}

/** @param {string[]} paths */
function resolve(...paths) {
  const start = paths.findLastIndex((path, index) => check(path, `paths[${index}]`).startsWith("/"));
  const whole = start < 0 ? [workingDirectory(), ...paths] : paths.slice(start);
  return `/${simplify(whole.join("/").split("/"), { rooted: true }).join("/")}`;
}

/** @type {(from: string, to: string) => string} */
function relative(from, to) {
  const [here, there] = [check(from, "from"), check(to, "to")].map((path) => resolve(path).split("/").filter(Boolean));
  return route(here, there, Object.is).steps.join("/");
}

/** @param {string} path */
const toNamespacedPath = (path) => path;

module.exports = moduleOf(
  { sep: "/", delimiter: ":", separators: "/", rootLength: (path) => (path[0] === "/" ? 1 : 0), driveLength: () => 0 },
  { resolve, normalize, isAbsolute, join, relative, toNamespacedPath },
);
