// What the tests share. They run on Node, Bun and Deno, so they use only what node:test has on all three.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, readFileSync, realpathSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { test as nodeTest } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { open } from "../dist/import.mjs";

/** @param {string} path relative to this folder */
export const here = (path) => fileURLToPath(new URL(path, import.meta.url));

export const project = here("../../testdata/project");

/** A command that says that it has started, and then waits to be killed. */
export const WAITS = ["sh", "-c", "echo started; exec sleep 60"];

/**
 * Declares a test. What its `open` and `dir` give is removed after it.
 * @param {string} name
 * @param {(tools: { open: typeof open, dir: () => string }) => unknown} body
 */
export function test(name, body) {
  nodeTest(name, { timeout: 60_000 }, async () => {
    const cleanups = [];
    const tools = {
      async open(options = {}) {
        const h = await open({ base: "roomy", ...options });
        cleanups.push(() => h.close());
        return h;
      },
      dir() {
        const dir = realpathSync(mkdtempSync(join(tmpdir(), "hutch-sdk-")));
        cleanups.push(() => rmSync(dir, { recursive: true }));
        return dir;
      },
    };
    try {
      await body(tools);
    } finally {
      for (const cleanup of cleanups.reverse()) await cleanup();
    }
  });
}

/** Gives a promise that has its own `resolve`. */
export function latch() {
  let resolve;
  const promise = new Promise((settle) => (resolve = settle));
  return Object.assign(promise, { resolve });
}

/** @param {() => unknown} condition */
export async function until(condition) {
  while (!(await condition())) await sleep(5);
}

/** @param {AsyncIterable<Uint8Array>} stream */
export async function text(stream) {
  const pieces = [];
  for await (const piece of stream) pieces.push(piece);
  return Buffer.concat(pieces).toString();
}

/** @param {number} pid */
export function isRunning(pid) {
  try {
    process.kill(pid, 0);
    return process.platform !== "linux" || !/\) Z /.test(readFileSync(`/proc/${pid}/stat`, "utf8"));
  } catch {
    return false;
  }
}

/**
 * Starts a program on the runtime that runs the tests.
 * @param {string[]} args
 * @param {import("node:child_process").SpawnOptions} [options]
 */
export function start(args, options) {
  const flags = process.versions.deno ? ["run", "--allow-all", "--no-lock"] : [];
  const child = spawn(process.execPath, [...flags, ...args], { stdio: ["ignore", "pipe", "inherit"], ...options });
  let printed = "";
  child.stdout.on("data", (data) => (printed += data));
  const ended = once(child, "close").then(([status]) => ({ status, printed: printed.trim() }));
  return { child, ended, firstLine: () => until(() => printed.includes("\n")).then(() => printed.split("\n")[0]) };
}
