import assert from "node:assert/strict";
import { cpSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { HutchError } from "../dist/import.mjs";
import { WAITS, here, isRunning, latch, project, start, test, until } from "./support.mjs";

const parent = here("programs/parent.mjs");

for (const [name, way, last, options] of [
  ["a program stays for a call, and not for a session or a plugin", "idle", "late"],
  ["a worker thread has a hutch of its own", "threads", "from a thread"],
  ["a program's own stdin is let go after a run", "reading", "done", { stdio: ["pipe", "pipe", "inherit"] }],
]) {
  if (way === "threads" && process.versions.bun) continue; // Bun 1.3.11 crashes at the end of a thread, with or without hutch
  test(name, async () => {
    const { status, printed } = await start([parent, way], options).ended;
    const [pid, line] = printed.split("\n");
    assert.deepEqual([status, line], [0, last]);
    await until(() => !isRunning(Number(pid)));
  });
}

test("the process dies with a parent that is killed", async () => {
  const { child, firstLine } = start([parent, "busy"]);
  const pid = Number(await firstLine());
  assert.ok(isRunning(pid));
  child.kill("SIGKILL");
  await until(() => !isRunning(pid));
});

test("the process serves a parent that handles Ctrl-C", async () => {
  const { child, firstLine, ended } = start([parent, "interrupted"], { detached: true });
  const pid = await firstLine();
  process.kill(-child.pid, "SIGINT"); // the group that it leads, as a terminal does
  assert.deepEqual(await ended, { status: 0, printed: `${pid}\nserved` });
});

test("a lost process fails its calls, and the next makes everything again but a session", async ({ open, dir }) => {
  const h = await open({ policy: { env: { pass: ["GIVEN"] } }, env: { PATH: process.env.PATH, GIVEN: "at first" } });
  const folder = join(dir(), "p");
  cpSync(join(project, "plugins/p"), folder, { recursive: true });
  const events = [];
  const plugin = await h.plugin(folder, { api: { name: () => "a" }, onEvent: ({ kind }) => events.push(kind) });
  const { compiled } = await h.compile({ source: "return context + 1" });
  const session = await h.session();

  const [started, called] = [latch(), latch()];
  const hang = (_, { signal }) => new Promise(() => called.resolve(signal));
  const calls = [h.run(WAITS, { stdout: started.resolve }), h.script({ source: "await t.hang()", tools: { t: { hang } } })];
  const [, signal] = await Promise.all([started, called]);
  const first = h.pid;
  process.kill(first, "SIGKILL");
  calls.push(h.run(["cat"], { stdin: "x".repeat(400_000) })); // its write meets a broken pipe
  for (const { reason } of await Promise.allSettled(calls)) {
    assert.ok(reason instanceof HutchError);
    assert.equal(reason.code, "lost");
    assert.match(reason.message, /SIGKILL/);
  }
  assert.deepEqual([signal.aborted, h.pid], [true, undefined]);

  const again = await Promise.all([
    plugin.call("hi", "b"),
    plugin.call("hi", "c"),
    h.script({ compiled, context: 1 }),
    h.run(["printenv", "GIVEN"]),
  ]);
  assert.deepEqual([again[0], again[1], again[2].value, again[3].stdout], ["a greets b", "a greets c", 2, "at first\n"]);
  assert.equal(events.filter((kind) => kind === "loaded").length, 2);
  assert.notEqual(h.pid, first);
  await assert.rejects(session.run(["true"]), { code: "lost", message: /session/ });
  await session.close();
});

test("close waits for the process, fails what is in flight, and may be repeated", async ({ open }) => {
  const h = await open();
  const { pid } = h;
  const session = await h.session();
  const started = latch();
  const running = h.run(WAITS, { stdout: started.resolve });
  const unwatched = h.spawn(WAITS);
  await started;
  await h.close();
  assert.equal(isRunning(pid), false);
  await assert.rejects(running, { code: "closed" });
  assert.equal(await unwatched.kill(), false);
  await h[Symbol.asyncDispose]();
  await session.close();
  await assert.rejects(h.run(["true"]), { code: "closed" });
  assert.equal(h.pid, undefined);
});

test("after a loss, another plugin in the folder does not take the first one's place", async ({ open, dir }) => {
  const h = await open();
  const folder = join(dir(), "p");
  cpSync(join(project, "plugins/p"), folder, { recursive: true });
  const plugin = await h.plugin(folder, { api: { name: () => "a" } });
  const install = (id) => writeFileSync(join(folder, "manifest.json"), JSON.stringify({ id, name: id, version: "2.0.0" }));
  install("other");
  process.kill(h.pid, "SIGKILL");
  await until(() => h.pid === undefined);
  await assert.rejects(plugin.call("hi", "b"), { name: "PluginError", code: "INVALID", message: /now holds other/ });
  install("p");
  assert.equal(await plugin.call("hi", "b"), "a greets b");
});
