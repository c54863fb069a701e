// Cuts a pattern that is written as one URL into the patterns of its components.
"use strict";

const { tokenize } = require("./tokens.cjs");

/**
 * Gives the delimiter that each token could be. Within braces, and as a modifier, a character is none.
 * @param {import("./tokens.cjs").Token[]} tokens
 */
function delimitersOf(tokens) {
  let depth = 0;
  return tokens.map(({ kind, value }, i) => {
    if (kind === "{") depth++;
    else if (kind === "}" && depth > 0) depth--;
    if (depth > 0) return "";
    if (kind === "modifier") return ["name", "regexp", "}", "*"].includes(tokens[i - 1]?.kind) ? "" : value;
    return kind === "char" || kind === "escaped" || kind === "invalid" ? value : "";
  });
}

/**
 * What comes before the last component that is written is exact, even if it is left out. What comes after is left open.
 * @param {string} pattern
 * @param {(protocol: string) => boolean} isSpecial Whether a protocol's pattern matches one like https.
 */
function split(pattern, isSpecial) {
  const tokens = tokenize(pattern);
  const marks = delimitersOf(tokens);
  const end = tokens.length - 1;
  /** @type {import("./canonical.cjs").Init} */
  const init = {};
  let at = 0;

  /** @type {(delimiters: string, from?: number) => number} */
  function find(delimiters, from = at) {
    while (from < end && !(marks[from] && delimiters.includes(marks[from]))) from++;
    return from;
  }
  /** @param {number} stop */
  const takeTo = (stop) => pattern.slice(tokens[at].at, tokens[(at = stop)].at);
  /** @param {string} delimiter */
  const skip = (delimiter) => marks[at] === delimiter && ++at > 0;

  function takeAuthority() {
    const stop = find("@/?#");
    if (marks[stop] === "@") {
      init.username = takeTo(find(":@"));
      if (skip(":")) init.password = takeTo(stop);
      skip("@");
    }
    let hostEnd = find("[:/?#");
    while (marks[hostEnd] === "[") hostEnd = find("[:/?#", find("]/?#", hostEnd)); // the colons of IPv6 start no port
    init.hostname = takeTo(hostEnd);
    init.port = skip(":") ? takeTo(find("/?#")) : "";
  }

  let emptyPath;
  if (find(":") < end) {
    init.protocol = takeTo(find(":"));
    skip(":");
    const hasSlashes = marks[at] === "/" && marks[at + 1] === "/";
    emptyPath = isSpecial(init.protocol) ? "/" : "";
    if (hasSlashes) at += 2;
    if (hasSlashes || emptyPath) takeAuthority();
    else Object.assign(init, { hostname: "", port: "", pathname: "" });
  }
  if (find("?#") > at || end === 0) init.pathname = takeTo(find("?#"));
  else if (at < end && emptyPath !== undefined) init.pathname = emptyPath;
  if (skip("?")) init.search = takeTo(find("#"));
  if (skip("#")) {
    if (init.pathname !== undefined) init.search ??= "";
    init.hash = takeTo(end);
  }
  return init;
}

module.exports = { split };
