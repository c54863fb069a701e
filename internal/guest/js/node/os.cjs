// The part of Node's os that API clients put in a user agent.
"use strict";

const platform = natives.platform();

// Packages count on these, so they throw when they are used. Newer members are undefined, since packages test for those.
const lacking = require("./lacking.cjs")(`the embedded runtime lacks most of node:os; ${natives.useNode()}`);
const OLD = "constants cpus freemem homedir hostname loadavg networkInterfaces tmpdir totalmem uptime userInfo".split(" ");

module.exports = {
  ...Object.fromEntries(OLD.map((name) => [name, lacking[name]])),
  EOL: platform === "win32" ? "\r\n" : "\n",
  arch: () => natives.arch(),
  endianness: () => "LE",
  platform: () => platform,
  release: () => natives.release(),
  type: () => ({ darwin: "Darwin", win32: "Windows_NT" })[platform] ?? "Linux",
};
