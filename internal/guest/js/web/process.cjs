// The part of Node's process that scripts and pure JavaScript packages use.
//
// A package that takes this for Node would reach for fs or http. So there is no versions.node and no toStringTag, and
// browser is true, as under a bundler. Packages compare version with those that brought a feature, so it is a recent one.
"use strict";

/** @type {Record<string, string>} */
const env = {};
for (const entry of natives.environ().split("\0")) {
  const split = entry.indexOf("=");
  if (split > 0) env[entry.slice(0, split)] = entry.slice(split + 1);
}
for (const name of env.HUTCH_LAUNCH_VARS?.split(",") ?? []) delete env[name];
Object.assign(env, natives.addedEnv);

/** What the process and its streams inherit: the methods of an EventEmitter. */
const emitter = {};
natives.defineLazily(emitter, {
  load: (_, name) => Reflect.get(require("../node/events.cjs").prototype, name),
  names: `addListener emit eventNames getMaxListeners listenerCount listeners off on once prependListener prependOnceListener
    rawListeners removeAllListeners removeListener setMaxListeners`,
});

/** @type {(callback: unknown, ...args: unknown[]) => void} */
const nextTick = (callback, ...args) => require("./timers.cjs").nextTick(callback, ...args);

/** @param {number} fd */
const stream = (fd) => ({
  __proto__: emitter,
  fd,
  writable: true,
  /** @type {(data: string | Uint8Array, encoding?: BufferEncoding | Function, callback?: Function) => boolean} */
  write(data, encoding, callback) {
    if (typeof data === "string" && typeof encoding === "string") data = require("../node/buffer.cjs").Buffer.from(data, encoding);
    natives.write(fd, typeof data === "string" ? data : new (require("./encoding.cjs").TextDecoder)().decode(data));
    const written = typeof encoding === "function" ? encoding : callback;
    if (written) nextTick(written);
    return true;
  },
  /** @type {(data?: string | Uint8Array | Function) => unknown} The stream stays open. */
  end(data) {
    if (data && typeof data !== "function") this.write(data);
    nextTick(() => {
      if (typeof data === "function") data();
      announce(this, "finish");
    });
    return this;
  },
});

/**
 * Emits an event, without loading EventEmitter if nothing listens.
 * @type {(target: any, name: string, ...args: unknown[]) => void}
 */
const announce = (target, name, ...args) => void (target._events && target.emit(name, ...args));

/** @param {[number, number]} [since] */
function hrtime(since = [0, 0]) {
  const nanoseconds = Math.round(natives.now() * 1e6) - since[0] * 1e9 - since[1];
  const seconds = Math.floor(nanoseconds / 1e9);
  return [seconds, nanoseconds - seconds * 1e9];
}
hrtime.bigint = () => BigInt(Math.round(natives.now() * 1e6));

/** @type {(warning: string | Error, type?: string | { type?: string, code?: string, detail?: string }, code?: string) => void} */
function emitWarning(warning, type, code) {
  if (typeof warning !== "string" && !(warning instanceof Error)) {
    throw Object.assign(new TypeError("The warning must be a string or an Error"), { code: "ERR_INVALID_ARG_TYPE" });
  }
  const options = typeof type === "object" ? (type ?? {}) : { type, code };
  /** @type {Error & { code?: string, detail?: string }} */
  const error = typeof warning === "string" ? new Error(warning) : warning;
  if (typeof warning === "string") {
    error.name = typeof options.type === "string" ? options.type : "Warning";
    if (typeof options.code === "string") error.code = options.code;
    if (typeof options.detail === "string") error.detail = options.detail;
  }
  if (error.name === "DeprecationWarning" && process.noDeprecation) return;
  nextTick(() => {
    natives.write(2, `${error.code ? `[${error.code}] ` : ""}${error}\n${error.detail ? `${error.detail}\n` : ""}`);
    announce(process, "warning", error);
  });
}

const process = {
  __proto__: emitter,
  env,
  argv: [],
  execArgv: [],
  title: "hutch",
  browser: true,
  version: "v22.0.0",
  versions: {},
  release: { name: "hutch" },
  features: {},
  platform: natives.platform(),
  arch: natives.arch(),
  pid: natives.pid(),
  /** @type {number | undefined} */
  exitCode: undefined,
  noDeprecation: false,
  stdout: stream(1),
  stderr: stream(2),
  cwd: natives.cwd,
  chdir: natives.chdir,
  nextTick,
  hrtime,
  emitWarning,
  uptime: () => natives.now() / 1000,
  /** @param {number} [code] */
  exit(code) {
    if (code !== undefined) process.exitCode = code;
    natives.fail("exit", new Error(`process.exit(${code ?? ""})`));
  },
};

module.exports = { process, announce: announce.bind(null, process) };
