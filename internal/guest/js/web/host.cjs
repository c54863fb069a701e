// The host of a URL. Each function gives undefined for one that isn't valid.
"use strict";

const percent = require("./percent.cjs");

/** @param {string} part */
function ipv4Number(part) {
  if (/^0x[\da-f]*$/.test(part)) return parseInt(part.slice(2) || "0", 16);
  if (/^0[0-7]*$/.test(part)) return parseInt(part, 8);
  return /^[1-9]\d*$/.test(part) ? Number(part) : NaN;
}

/** @param {string[]} parts The last of which fills all the bytes that remain. */
function ipv4(parts) {
  const numbers = parts.map(ipv4Number);
  const last = numbers.pop() ?? NaN;
  if (numbers.length > 3 || !numbers.every((n) => n < 256) || !(last < 256 ** (4 - numbers.length))) return undefined;
  const address = numbers.reduce((sum, n, i) => sum + n * 256 ** (3 - i), last);
  return [24, 16, 8, 0].map((shift) => (address >>> shift) & 255).join(".");
}

/** @param {string} text */
function ipv6(text) {
  const dotted = /(?<=:)((0|[1-9]\d*)\.){3}(0|[1-9]\d*)$/.exec(text);
  if (dotted) {
    const bytes = dotted[0].split(".").map(Number);
    if (bytes.some((n) => n > 255)) return undefined;
    text = text.slice(0, dotted.index) + [0, 2].map((i) => (bytes[i] * 256 + bytes[i + 1]).toString(16)).join(":");
  }
  const halves = text.split("::").map((half) => (half ? half.split(":") : []));
  const given = halves.flat();
  const complete = halves.length === 1 ? given.length === 8 : halves.length === 2 && given.length < 8;
  if (!complete || !given.every((group) => /^[\da-f]{1,4}$/i.test(group))) return undefined;

  const groups = [...halves[0], ...Array(8 - given.length).fill("0"), ...(halves[1] ?? [])];
  const full = groups.map((group) => parseInt(group, 16).toString(16)).join(":");
  // The first of the longest runs of zeros is left out.
  const [run] = [...full.matchAll(/\b0(:0)+\b/g)].sort((a, b) => b[0].length - a[0].length);
  if (!run) return `[${full}]`;
  return `[${full.slice(0, Math.max(run.index - 1, 0))}::${full.slice(run.index + run[0].length + 1)}]`;
}

/** @param {string} text */
function domain(text) {
  let name = percent.decode(text);
  try {
    name = /[^ -~]|xn--/i.test(name) ? natives.domainToASCII(name) : name.toLowerCase();
  } catch {
    return undefined;
  }
  if (name === "" || /[^!-~]|[#%/:<>?@[\\\]^|]/.test(name)) return undefined;
  const labels = name.replace(/\.$/, "").split(".");
  return /^(\d+|0x[\da-f]*)$/.test(labels[labels.length - 1]) ? ipv4(labels) : name;
}

/**
 * @param {string} text
 * @param {boolean} special Whether the scheme is one whose hosts are domains.
 */
function parseHost(text, special) {
  if (text.startsWith("[")) return text.endsWith("]") ? ipv6(text.slice(1, -1)) : undefined;
  if (special) return domain(text);
  return /[\0 #/:<>?@[\\\]^|]/.test(text) ? undefined : percent.encode(text, /[^ -~]+/g);
}

module.exports = { parseHost };
