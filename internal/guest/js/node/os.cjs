// The part of Node's os that API clients put in a user agent. The rest is undefined, so that packages can test for it.
"use strict";

const platform = natives.platform();

module.exports = {
  EOL: platform === "win32" ? "\r\n" : "\n",
  arch: () => natives.arch(),
  endianness: () => "LE",
  platform: () => platform,
  release: () => natives.release(),
  type: () => ({ darwin: "Darwin", win32: "Windows_NT" })[platform] ?? "Linux",
};
