// node:path/win32.
"use strict";

const { check, moduleOf, route, simplify } = require("./common.cjs");

const separator = /[\\/]/;
const drive = /^[a-z]:/i;
const share = /^[\\/]{2}([^\\/]+)[\\/]+([^\\/]+)/;
const namespace = /^[\\/]{2}[.?](?=[\\/]+[^\\/])/;
const reserved = /^(con|prn|aux|nul|(com|lpt)[1-9¹²³]):/i;

/**
 * Takes a path apart. Its device is a drive, a share, \\? or \\., or empty.
 * @param {string} path
 */
function split(path) {
  const written = (namespace.exec(path) ?? share.exec(path) ?? drive.exec(path))?.[0] ?? "";
  const onDrive = drive.test(written);
  return {
    device: onDrive || !written ? written : `\\${written.replace(/[\\/]+/g, "\\")}`,
    rooted: separator.test(path.charAt(onDrive ? 2 : 0)),
    steps: path.slice(written.length).split(separator),
  };
}

/** @param {string} path */
function rootLength(path) {
  const { length } = (share.exec(path) ?? drive.exec(path))?.[0] ?? "";
  return separator.test(path.charAt(length)) ? length + 1 : length;
}

/** @param {string} path */
const isAbsolute = (path) => split(check(path)).rooted;

/** @param {string} path */
function normalize(path) {
  const name = reserved.exec(check(path))?.[0];
  const { device, rooted, steps } = name ? { device: name, rooted: false, steps: path.slice(name.length).split(separator) } : split(path);
  let rest = simplify(steps, { rooted }).join("\\") || (rooted ? "" : ".");
  if (rest && separator.test(path.slice(-1))) rest += "\\";
  // A relative path must not turn into one that names a drive or a device.
  const misleads = name || (!device && !rooted && (drive.test(rest) || /:([\\/]|$)/.test(path)));
  return `${misleads ? ".\\" : ""}${device}${rooted ? "\\" : ""}${rest}`;
}

/** @param {string[]} paths */
function join(...paths) {
  const parts = paths.filter((path) => check(path));
  const joined = parts.join("\\");
  // Only the first part can begin the name of a share.
  return normalize(/^[\\/]{2}[^\\/]/.test(parts[0] ?? "") ? joined : joined.replace(/^[\\/]{2,}/, "\\"));
}

/** @type {(a: string, b: string) => boolean} */
const same = (a, b) => a.toLowerCase() === b.toLowerCase();

/** @param {string[]} paths */
function resolve(...paths) {
  let [device, rooted] = ["", false];
  /** @type {string[]} */
  let steps = [];
  for (let index = paths.length - 1; index >= -1 && !(device && rooted); index--) {
    const part = split(index < 0 ? natives.cwd() : check(paths[index], `paths[${index}]`));
    if (device && part.device && !same(device, part.device)) continue;
    device ||= part.device;
    if (!rooted) steps = part.steps.concat(steps);
    rooted ||= part.rooted;
  }
  return `${device}\\${simplify(steps, { rooted: true }).join("\\")}`;
}

/** @type {(from: string, to: string) => string} */
function relative(from, to) {
  const [here, there] = [check(from, "from"), check(to, "to")].map((path) => resolve(path));
  const { shared, steps } = route(here.split("\\").filter(Boolean), there.split("\\").filter(Boolean), same);
  const apart = shared === 0 && here !== "\\" && there !== "\\";
  return apart ? there : steps.join("\\");
}

/** @param {string} path */
function toNamespacedPath(path) {
  if (typeof path !== "string" || path === "") return path;
  const whole = resolve(path);
  if (/^\\\\[^?.]/.test(whole)) return `\\\\?\\UNC\\${whole.slice(2)}`;
  return drive.test(whole) ? `\\\\?\\${whole}` : path;
}

module.exports = moduleOf(
  { sep: "\\", delimiter: ";", separators: "\\/", rootLength, driveLength: (path) => (drive.test(path) ? 2 : 0) },
  { resolve, normalize, isAbsolute, join, relative, toNamespacedPath },
);
