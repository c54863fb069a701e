// What POSIX's paths and Windows's have in common, which is all that follows the root.
"use strict";

const errors = () => require("../errors.cjs");

/**
 * @param {unknown} path
 * @returns {string}
 */
function check(path, name = "path") {
  if (typeof path !== "string") throw errors().invalidArgType(name, "of type string", path);
  return path;
}

/**
 * Drops empty steps and dots, and lets each .. cancel the step before it.
 * @param {string[]} steps
 * @param {{ rooted: boolean }} where Nothing is above a root.
 */
function simplify(steps, { rooted }) {
  /** @type {string[]} */
  const kept = [];
  for (const step of steps) {
    if (step === "" || step === ".") continue;
    if (step !== "..") kept.push(step);
    else if (kept.length > 0 && kept.at(-1) !== "..") kept.pop();
    else if (!rooted) kept.push(step);
  }
  return kept;
}

/**
 * Gives the steps from one place to another.
 * @type {(from: string[], to: string[], same: (a: string, b: string) => boolean) => { shared: number, steps: string[] }}
 */
function route(from, to, same) {
  let shared = 0;
  while (shared < from.length && shared < to.length && same(from[shared], to[shared])) shared++;
  return { shared, steps: [...from.slice(shared).fill(".."), ...to.slice(shared)] };
}

/** @param {string} base */
function extensionOf(base) {
  const dot = base.lastIndexOf(".");
  return dot > 0 && base !== ".." ? base.slice(dot) : "";
}

/**
 * @typedef {object} Style
 * @property {string} sep
 * @property {string} delimiter
 * @property {string} separators All that are taken for sep.
 * @property {(path: string) => number} rootLength
 * @property {(path: string) => number} driveLength
 */

/**
 * Gives a module, with the functions that only take a path apart or put it together.
 * @template Own
 * @param {Style} style
 * @param {Own} own The other functions.
 */
function moduleOf({ sep, delimiter, separators, rootLength, driveLength }, own) {
  /**
   * Finds the last step that starts at or after an index.
   * @type {(path: string, floor: number) => { start: number, base: string }}
   */
  function lastStep(path, floor) {
    let end = path.length;
    while (end > floor && separators.includes(path[end - 1])) end--;
    let start = floor;
    if (end > floor) for (const separator of separators) start = Math.max(start, path.lastIndexOf(separator, end - 1) + 1);
    return { start, base: path.slice(start, end) };
  }

  /** @type {(path: string, suffix?: string) => string} */
  function basename(path, suffix = "") {
    check(suffix, "suffix");
    const { base } = lastStep(check(path), driveLength(path));
    if (suffix === path) return "";
    return suffix && base !== suffix && base.endsWith(suffix) ? base.slice(0, -suffix.length) : base;
  }

  /** @param {string} path */
  function parse(path) {
    const root = check(path).slice(0, rootLength(path));
    const { start, base } = lastStep(path, root.length);
    const ext = extensionOf(base);
    return { root, dir: start > root.length ? path.slice(0, start - 1) : root, base, ext, name: base.slice(0, base.length - ext.length) };
  }

  /** @param {Partial<ReturnType<typeof parse>>} parts */
  function format(parts) {
    if (typeof parts !== "object" || parts === null || Array.isArray(parts)) {
      throw errors().invalidArgType("pathObject", "of type object", parts);
    }
    const dir = parts.dir || parts.root;
    const dot = parts.ext && parts.ext[0] !== "." ? "." : "";
    const base = parts.base || `${parts.name || ""}${dot}${parts.ext || ""}`;
    return dir ? `${dir}${dir === parts.root ? "" : sep}${base}` : base;
  }

  /** @param {string} path */
  function dirname(path) {
    const { dir } = parse(path);
    const keepsBoth = sep === "/" && /^\/\/[^/]+\/*$/.test(path); // POSIX lets two slashes be a root of their own
    return keepsBoth ? "//" : dir || ".";
  }

  return {
    ...own,
    dirname,
    basename,
    /** @param {string} path */
    extname: (path) => extensionOf(basename(path)),
    format,
    parse,
    matchesGlob() {
      throw errors().unsupported("path.matchesGlob");
    },
    sep,
    delimiter,
    /** @returns {unknown} */
    get win32() {
      return require("./win32.cjs");
    },
    /** @returns {unknown} */
    get posix() {
      return require("./posix.cjs");
    },
  };
}

module.exports = { check, moduleOf, route, simplify };
