// The part of Node's process that scripts and pure JavaScript packages use.
"use strict";

/** @type {Record<string, string>} */
const env = {};
for (const entry of natives.environ().split("\0")) {
  const split = entry.indexOf("=");
  if (split > 0) env[entry.slice(0, split)] = entry.slice(split + 1);
}
for (const name of env.HUTCH_LAUNCH_VARS?.split(",") ?? []) delete env[name];
Object.assign(env, natives.addedEnv);

/** @param {number} fd */
const stream = (fd) => ({
  /** @param {string | Uint8Array} data */
  write(data) {
    natives.write(fd, typeof data === "string" ? data : new TextDecoder().decode(data));
    return true;
  },
});

const process = {
  env,
  argv: [],
  versions: {},
  platform: natives.platform(),
  stdout: stream(1),
  stderr: stream(2),
  cwd: natives.cwd,
  chdir: natives.chdir,
  /** @type {(callback: Function, ...args: unknown[]) => void} */
  nextTick: (callback, ...args) => require("./timers.cjs").nextTick(callback, ...args),
  /** @param {number} [code] */
  exit: (code) => natives.fail("exit", new Error(`process.exit(${code ?? ""})`)),
};

module.exports = { process };
