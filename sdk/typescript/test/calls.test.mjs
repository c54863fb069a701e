import assert from "node:assert/strict";
import { AsyncLocalStorage } from "node:async_hooks";
import { getEventListeners } from "node:events";
import { join } from "node:path";
import { findBinary } from "../dist/binary.js";
import { Client } from "../dist/client.js";
import { Hutch } from "../dist/hutch.js";
import { PluginError } from "../dist/import.mjs";
import { VERSION } from "../dist/protocol.js";
import { WAITS, latch, project, test } from "./support.mjs";

const greeter = join(project, "plugins/p");

test("a signal that is aborted already starts nothing", async ({ open }) => {
  const h = await open();
  const plugin = await h.plugin(greeter);
  const signal = AbortSignal.abort();
  const journal = { open: assert.fail };
  const results = [
    await h.run(["true"], { signal }),
    await h.script({ source: "1", tools: {}, journal, signal }),
    (await h.compile({ source: "1", signal })).result,
  ];
  for (const res of results) assert.deepEqual([res.error.code, res.exitCode], ["canceled", 137]);
  await assert.rejects(h.session({ signal }), { name: "HutchError", code: "canceled" });
  await assert.rejects(plugin.call("hi", "", { signal }), (error) => error instanceof PluginError && error.code === "CANCELED");
  await assert.rejects(open({ signal }), { code: "canceled" });
});

test("many calls share one signal by one listener", async ({ open }) => {
  const h = await open();
  const session = await h.session();
  const controller = new AbortController();
  const { signal } = controller;
  const starts = Array.from({ length: 12 }, latch);
  const runs = starts.map((started) => session.run(WAITS, { signal, stdout: started.resolve }));
  await Promise.all(starts);
  assert.equal(getEventListeners(signal, "abort").length, 1);
  controller.abort();
  for (const res of await Promise.all(runs)) assert.deepEqual([res.error.code, res.killVerified], ["canceled", true]);
  assert.equal(getEventListeners(signal, "abort").length, 0);
});

test("a handle that opens in spite of its cancel is closed", async ({ open }) => {
  const h = await open();
  const controller = new AbortController();
  const kinds = [];
  const onEvent = ({ kind }) => kinds.push(kind) && kind === "loaded" && controller.abort();
  await assert.rejects(h.plugin(greeter, { signal: controller.signal, onEvent }), { code: "CANCELED" });
  assert.equal(kinds.at(-1), "unloaded");
});

test("concurrent calls each get their own answer, from the values that they had when they were made", async ({ open }) => {
  const h = await open();
  const context = { n: 0 };
  const calls = [];
  for (; context.n < 500; context.n++) calls.push(h.render("{{ n }}", context));
  assert.deepEqual(
    await Promise.all(calls),
    calls.map((_, n) => String(n)),
  );
});

test("functions run in their caller's asynchronous context, and may call hutch again", async ({ open }) => {
  const h = await open();
  const storage = new AsyncLocalStorage();
  const name = () => h.render("{{ who }}", { who: storage.getStore() });
  const plugin = await storage.run("the load", () => h.plugin(greeter, { api: { name } }));
  const both = async () => [
    (await h.script({ source: "return t.name()", tools: { t: { name } } })).value,
    await plugin.call("hi", "you"),
  ];
  assert.deepEqual(await Promise.all([storage.run("a", both), storage.run("b", both)]), [
    ["a", "a greets you"],
    ["b", "b greets you"],
  ]);
});

test("a listener that throws is a warning", async ({ open }) => {
  const h = await open();
  const warned = latch();
  process.once("warning", warned.resolve);
  const res = await h.script({
    source: "return t.one()",
    tools: { t: { one: () => 1 } },
    trace: () => Promise.reject(new Error("on purpose")),
  });
  assert.equal(res.value, 1);
  assert.equal((await warned).message, "trace threw: on purpose");
});

test("no option is dropped, and misuse harms no other call", async ({ open }) => {
  const h = await open();
  const bystander = h.spawn(["cat"]);
  const source = "1";
  for (const [message, call] of [
    [/array of strings/, () => h.run("echo hi")],
    [/array of strings/, () => h.run(["echo", undefined])],
    [/"input"/, () => h.run(["cat"], { input: "aGk=" })],
    [/timeout/, () => h.run(["true"], { timeout: 5 })],
    [/onStdout is a function/, () => h.run(["true"], { onStdout() {} })],
    [/ask must be a function/, () => h.run(["true"], { ask: 1 })],
    [/{ signal }/, () => h.run(["true"], new AbortController().signal)],
    [/AbortSignal/, () => h.run(["true"], { signal: new AbortController() })],
    [/stdout must be/, () => h.run(["true"], { stdout: "inherit" })],
    [/must be an object/, () => h.script("return 1")],
    [/"codeMode"/, () => h.script({ source, codeMode: {} })],
    [/authorize has no effect/, () => h.script({ source, authorize: () => false })],
    [/needs a namespace/, () => h.script({ source, tools: { get() {} } })],
    [/a.b is no tool/, () => h.script({ source, tools: { a: { b: { run() {} } } } })],
    [/has no tool/, () => h.script({ source, tools: { a: { b: { description: "b" } } } })],
    [/efect/, () => h.script({ source, tools: { a: { b: { efect: "read", call() {} } } } })],
    [/awaited/, () => h.script({ source, tools: Promise.resolve({}) })],
    [/grant must be/, () => h.plugin(greeter, { grant: "notes" })],
    [/"stdot"/, () => h.jobs().run({ command: ["true"] }, { stdot: process.stdout })],
    [/polcy/, () => open({ polcy: {} })],
  ]) {
    await assert.rejects(call, { name: "HutchError", code: "invalid", message });
  }
  bystander.stdin.end();
  assert.ok((await bystander.result).ok);
});

test("an error has a place only if the sidecar gave one", async ({ open }) => {
  const h = await open();
  const { line, column } = { ...(await h.render("\n{{ a | b }}").catch((error) => error)) };
  assert.deepEqual([line, column, new PluginError("X", "x").line], [2, 8, undefined]);
});

test("nothing is left in the registry, however a call ends", async () => {
  const client = new Client({ binary: findBinary(), cwd: undefined, env: process.env }, () => ({
    protocol: VERSION,
    base: "roomy",
  }));
  const h = new Hutch(client);
  try {
    const hooks = { ask() {}, observe() {} };
    await h.run(["cat"], { ...hooks, stdin: ["a"], stdout() {} });
    await h.run(["true"], { ...hooks, signal: AbortSignal.abort() });
    await h.spawn(["true"]).result;
    await assert.rejects(h.run(["true"], { ...hooks, dir: NaN }));
    await assert.rejects(h.session({ ...hooks, unknown: 1 }));
    await h.compile({ ...hooks, source: "(" });
    await h.script({ source: "throw 1", tools: { a: { b() {} } }, authorize() {} });
    const plugin = await h.plugin(greeter, { api: { name() {} } });
    await plugin.call("hi");
    assert.equal(client.registry.size, 1);
    await plugin.close();
    assert.equal(client.registry.size, 0);
  } finally {
    await h.close();
  }
});
