// Paths as file: URLs, and back.
"use strict";

const { coded, wrongType, wrongValue } = require("../../web/contract.cjs");
const { charset } = require("../../web/octets.cjs");
const { encode } = require("../../web/percent.cjs");
const { URL } = require("../../web/url.cjs");

/** @typedef {{ windows?: boolean }} Options */

/** @param {Options} [options] */
const isWindows = (options) => options?.windows ?? natives.platform() === "win32";

/** @type {(why: string) => Error} */
const badPath = (why) => coded(TypeError, "ERR_INVALID_FILE_URL_PATH", `File URL path ${why}`);

/** @type {(given: any, options?: Options) => string} */
function fileURLToPath(given, options) {
  const url = typeof given === "string" ? new URL(given) : given;
  if (!url?.href || !url.protocol || url.path !== undefined) throw wrongType("path", "a string or a URL");
  if (url.protocol !== "file:") throw coded(TypeError, "ERR_INVALID_URL_SCHEME", "The URL must be of scheme file");
  const windows = isWindows(options);
  if (url.hostname && !windows) throw coded(TypeError, "ERR_INVALID_FILE_URL_HOST", 'File URL host must be "localhost" or empty');
  if ((windows ? /%2f|%5c/i : /%2f/i).test(url.pathname)) throw badPath("must not include an encoded separator");
  const path = decodeURIComponent(url.pathname);
  if (!windows) return path;
  if (!url.hostname && !/^\/[a-z]:/i.test(path)) throw badPath("must be absolute");
  return (url.hostname ? `//${charset().domainToUnicode(url.hostname)}${path}` : path.slice(1)).replaceAll("/", "\\");
}

/** @type {(path: unknown, options?: Options) => InstanceType<typeof URL>} */
function pathToFileURL(path, options) {
  if (typeof path !== "string") throw wrongType("path", "a string");
  const windows = isWindows(options);
  const share = windows && path.startsWith("\\\\") ? /^\\\\(?:\?\\UNC\\)?([^\\]+)(\\.*)$/s.exec(path) : undefined;
  if (share === null) throw wrongValue("path", "a UNC path with a server and a resource");
  /** @type {string} */
  const resolved = share?.[2] ?? (windows ? require("../path/win32.cjs") : require("../path/posix.cjs")).resolve(path);
  let slashed = windows ? resolved.replaceAll("\\", "/") : resolved;
  if ((windows ? /[\\/]$/ : /\/$/).test(path) && !slashed.endsWith("/")) slashed += "/";
  const url = new URL(`file://${share?.[1] ?? ""}/`);
  url.pathname = encode(slashed, /[\t\n\r%[\\\]^|~]/g);
  return url;
}

module.exports = { fileURLToPath, pathToFileURL };
