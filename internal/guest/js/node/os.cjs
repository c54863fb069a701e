// The part of Node's os that API clients put in a user agent. The rest throws when it is used.
"use strict";

const platform = natives.platform();

module.exports = Object.assign(require("./lacking.cjs")(`the embedded runtime lacks most of node:os; ${natives.useNode()}`), {
  EOL: platform === "win32" ? "\r\n" : "\n",
  arch: () => natives.arch(),
  endianness: () => "LE",
  platform: () => platform,
  release: () => natives.release(),
  type: () => ({ darwin: "Darwin", win32: "Windows_NT" })[platform] ?? "Linux",
});
