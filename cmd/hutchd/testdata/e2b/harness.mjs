// What the cases share. cmd/hutchd/e2b_test.go runs each other file here against a hutchd of its own.
import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { readFileSync, writeSync } from "node:fs";
import { request } from "node:http";
import { text } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { Sandbox } from "@e2b/code-interpreter";
import * as e2b from "e2b";

/** @typedef {import("node:test").TestContext} Case */

/** Gives a setting of the driver's. @param {string} name */
export function setting(name) {
  return process.env[name] ?? assert.fail(`${name} is not set; run the cases with go test ./cmd/hutchd -run E2B`);
}

// Without these, an SDK talks to E2B's cloud.
for (const name of ["E2B_API_URL", "E2B_SANDBOX_URL"]) assert.equal(new URL(setting(name)).hostname, "127.0.0.1");

/** Whether the SDK has what came after 2.52, the last release for Node.js 20. */
export const newest = "SandboxNotRunningError" in e2b;

/** Gives a sandbox that ends with the case. @param {Case} t @param {e2b.SandboxOpts} [options] */
export async function create(t, options = {}) {
  return owned(t, await Sandbox.create(options));
}

/** Has a sandbox end with the case. @template {e2b.Sandbox} S @param {Case} t @param {S | Error} sandbox */
export function owned(t, sandbox) {
  if (sandbox instanceof Error) throw sandbox;
  t.after(() => sandbox.kill());
  return sandbox;
}

/** Gives metadata that no other case's sandboxes have. */
export const label = () => ({ case: randomUUID() });

/** Gives the ids of the sandboxes on a first page. @param {e2b.SandboxListOpts} [options] */
export async function listed(options) {
  return (await Sandbox.list(options).nextItems()).map((info) => info.sandboxId);
}

/**
 * Gives the output of a command that must succeed.
 * @param {e2b.Sandbox} sandbox @param {string} command @param {Pick<e2b.CommandStartOpts, "cwd" | "envs" | "user">} [options]
 */
export async function sh(sandbox, command, options = {}) {
  try {
    return (await sandbox.commands.run(command, options)).stdout;
  } catch (error) {
    throw error instanceof e2b.CommandExitError ? new Error(`${command}: ${error.message}: ${error.stderr}`) : error;
  }
}

/** Gives the error of what must fail. @template {Error} E @param {Promise<unknown>} work @param {new (...args: any[]) => E} kind */
export async function failure(work, kind) {
  const error = await work.then(() => assert.fail(`no ${kind.name}`), (error) => error);
  assert.ok(error instanceof kind, `got ${error.name}: ${error.message}, and not ${kind.name}`);
  return error;
}

/** Repeats a check until it does not throw. The limit only keeps a broken case from hanging. @template T @param {() => T} check */
export async function eventually(check) {
  for (const end = Date.now() + 30_000; ; await sleep(25)) {
    try {
      return await check();
    } catch (error) {
      if (Date.now() > end) throw error;
    }
  }
}

/** Collects a stream's pieces. */
export function transcript() {
  const decoder = new TextDecoder();
  let all = "";
  return {
    /** @param {string | Uint8Array} data */
    add(data) {
      all += typeof data === "string" ? data : decoder.decode(data, { stream: true });
    },
    /** @param {RegExp} pattern */
    shows: (pattern) => eventually(() => assert.match(all, pattern)),
  };
}

/** Types on a terminal. @param {e2b.Sandbox} sandbox @param {{ pid: number }} terminal @param {string} keys */
export const type = (sandbox, { pid }, keys) => sandbox.pty.sendInput(pid, new TextEncoder().encode(keys));

/** Gives the text of a cell's value. @param {Sandbox} sandbox @param {string} code @param {Parameters<Sandbox["runCode"]>[1] | { language: string }} [options] */
export async function value(sandbox, code, options) {
  const execution = await sandbox.runCode(code, options);
  assert.equal(execution.error, undefined);
  return execution.text;
}

/** Starts guest/server.mjs on port 3000, from a shell that then ends. @param {e2b.Sandbox} sandbox */
export async function serve(sandbox) {
  await sandbox.files.write("server.mjs", readFileSync(new URL("guest/server.mjs", import.meta.url), "utf8"));
  await sh(sandbox, "node server.mjs >server.log 2>&1 &");
  await eventually(async () => assert.equal(await sandbox.files.read("server.log"), "listening\n"));
}

/** Gives the header that opens a private preview. @param {e2b.Sandbox} sandbox */
export const pass = (sandbox) => ({ "E2B-Traffic-Access-Token": sandbox.trafficAccessToken ?? "" });

/**
 * Begins a request to a preview. Not every resolver knows *.localhost, so the name goes only into the Host header.
 * @param {string} host @param {import("node:http").RequestOptions} options
 */
export function dial(host, options) {
  const { port } = new URL(`http://${host}`);
  return request({ host: "127.0.0.1", port, agent: false, ...options, headers: { host, ...options.headers } });
}

/** Gives a preview's answer. @param {string} host @param {import("node:http").RequestOptions & { body?: string }} [options] */
export async function visit(host, options = {}) {
  const [response] = await once(dial(host, options).end(options.body), "response");
  return { status: response.statusCode, headers: response.headers, body: await text(response) };
}

/**
 * Has the driver end hutchd and start it again: by SIGTERM, as an upgrade does; by SIGKILL; or by SIGKILL with every keeper.
 * @param {"restart" | "crash" | "reboot"} event
 */
export async function suffer(event) {
  writeSync(3, `${event}\n`);
  await once(process.stdin.resume(), "data");
  process.stdin.pause();
}
