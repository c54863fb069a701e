// The entry point on Node, Bun and Deno, through the Node API that all three have.
"use strict";

const { createRequire } = require("node:module");
const net = require("node:net");
const process = require("node:process"); // code mode removes the global
const { pathToFileURL } = require("node:url");
const vm = require("node:vm");

for (const name of process.env.HUTCH_LAUNCH_VARS?.split(",") ?? []) delete process.env[name];
Error.stackTraceLimit = 32;

const isBun = "bun" in process.versions;

// Output to a full pipe would otherwise wait in memory, and be lost in a kill.
if (isBun) require("./bunoutput.cjs");
else for (const stream of [process.stdout, process.stderr]) /** @type {any} */ (stream)._handle?.setBlocking?.(true);

const exit = process.exit.bind(process);
const later = setImmediate;
const socket = isBun ? net.connect(/** @type {any} */ ({ fd: 3 })) : new net.Socket({ fd: 3, readable: true, writable: true });
let unsent = 0;
/** @type {number | undefined} */
let status;

function exitIfSent() {
  if (status !== undefined && unsent === 0) exit(status);
}

/** @type {Platform["afterTurn"]} Deno reports a rejection only after the immediates of its turn. */
const afterTurn = (callback) => void later(() => later(callback));

/** @type {Platform["watchOutput"]} */
function watchOutput(watcher) {
  for (const [fd, stream] of /** @type {const} */ ([[1, process.stdout], [2, process.stderr]])) {
    const write = stream.write.bind(stream);
    stream.write = (/** @type {any} */ chunk, /** @type {any[]} */ ...rest) => {
      if (typeof chunk === "string" || chunk instanceof Uint8Array) watcher(fd, chunk);
      return write(chunk, ...rest);
    };
  }
  // Deno's console goes past the streams. This is the same console, with another way out.
  const deno = Reflect.get(globalThis, "Deno");
  const Console = deno?.[deno.internal]?.Console;
  /** @type {(text: string, level: number) => boolean} */
  const print = (text, level) => (level > 1 ? process.stderr : process.stdout).write(text);
  if (Console) Object.assign(console, new Console(print));
}

// The tracker of pending work takes a millisecond to load, so it waits until the script reaches for a way to start some.
/** @type {typeof import("./pending.cjs") | undefined} */
let tracker;
let intervalsHold = true;
/** @type {[object, string][]} */
const ways = [[globalThis, "setTimeout"], [globalThis, "setInterval"], [globalThis, "fetch"], [process, "getBuiltinModule"]];
if (isBun) ways.push([globalThis, "crypto"]);
const restorers = ways.flatMap(([owner, name]) => {
  const original = Object.getOwnPropertyDescriptor(owner, name);
  if (!original) return [];
  const get = () => (track(), Reflect.get(owner, name));
  /** @param {unknown} value */
  const set = (value) => void (track(), Reflect.set(owner, name, value));
  Object.defineProperty(owner, name, { get, set });
  // The script may have removed or redefined it by then.
  return () => Object.getOwnPropertyDescriptor(owner, name)?.get === get && Reflect.defineProperty(owner, name, original);
});

function track() {
  if (restorers.length === 0) return;
  for (const restore of restorers.splice(0)) restore();
  tracker = require("./pending.cjs");
  if (!intervalsHold) tracker.releaseIntervals();
}

const guest = require("./run.cjs")({
  engine: isBun ? "jsc" : "v8",
  write(text) {
    unsent++;
    socket.write(text, () => {
      unsent--;
      exitIfSent();
    });
  },
  exit(code) {
    status = code;
    socket.ref();
    exitIfSent();
  },
  expectHost: (expecting) => void (expecting || status !== undefined ? socket.ref() : socket.unref()),
  afterTurn,
  addEnv: (env) => void Object.assign(process.env, env),
  watchOutput,
  cwd: () => process.cwd(),
  chdir: (dir) => process.chdir(dir),
  evaluate: (code, filename) => vm.runInThisContext(code, { filename }),
  pending: () => tracker?.pending() ?? { timers: 0, fetches: 0 },
  releaseIntervals() {
    intervalsHold = false;
    tracker?.releaseIntervals();
  },
  exitCode: () => process.exitCode,
  loader: {
    requireFrom: (dir) => (track(), createRequire(`${dir}/script.js`)),
    importFile: (file) => (track(), import(pathToFileURL(file).href)),
  },
});

let partial = "";
socket.setEncoding("utf8");
socket.on("data", (data) => {
  const lines = String(data).split("\n");
  lines[0] = partial + lines[0];
  partial = lines.pop() ?? "";
  for (const line of lines) guest.receive(line);
});
for (const event of ["end", "error"]) socket.on(event, () => exit(status ?? 0));

process.on("uncaughtException", (error) => guest.fail("exception", error));
process.on("unhandledRejection", (reason) => guest.fail("unhandled_rejection", reason));
process.on("beforeExit", () => afterTurn(guest.idle)); // Bun has not yet reported the rejections of its last turn
process.exit = (code) => {
  const error = new Error(`process.exit(${code ?? ""})`);
  process.exitCode = code ?? process.exitCode;
  guest.fail("exit", error);
  throw error; // stops the script while the answer is on its way
};
