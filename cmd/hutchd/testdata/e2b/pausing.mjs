import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { Sandbox } from "@e2b/code-interpreter";
import { create, eventually, label, newest, owned, pass, serve, sh, value, visit } from "./harness.mjs";

/** @param {Sandbox} sandbox */
const state = async (sandbox) => (await sandbox.getInfo()).state;

describe("pausing", { concurrency: 4 }, () => {
  test("processes freeze and the clock stops, until connect", async (t) => {
    const sandbox = await create(t, { timeoutMs: 600_000 });
    await value(sandbox, "x = 42");
    await sh(sandbox, "while sleep 0.05; do date +%s%3N; done >ticks 2>&1 &");
    const { endAt } = await sandbox.getInfo();
    assert.deepEqual([await sandbox.pause(), await sandbox.betaPause(), await state(sandbox)], [true, false, "paused"]);
    const from = Date.now();
    await sleep(1500);
    const to = Date.now();

    await Sandbox.connect(sandbox.sandboxId, { timeoutMs: 1000 });
    const resumed = await sandbox.getInfo();
    assert.equal(resumed.state, "running");
    assert.ok(resumed.endAt.getTime() - endAt.getTime() >= 1000, `the end was ${endAt.toISOString()}, and is ${resumed.endAt.toISOString()}`);
    await eventually(async () => assert.ok(Number(await sh(sandbox, "tail -n 1 ticks")) > to));
    assert.deepEqual((await sandbox.files.read("ticks")).split("\n").map(Number).filter((tick) => from < tick && tick < to), []);
    assert.equal(await value(sandbox, "x"), "42");
  });

  test("a command or a visit resumes, but not a visit without the token", async (t) => {
    const sandbox = await create(t);
    await serve(sandbox);
    await sandbox.pause();
    assert.deepEqual([await sh(sandbox, "echo awake"), await state(sandbox)], ["awake\n", "running"]);
    await sandbox.pause();
    await visit(sandbox.getHost(3000));
    assert.equal(await state(sandbox), "paused");
    assert.deepEqual([(await visit(sandbox.getHost(3000), { headers: pass(sandbox) })).status, await state(sandbox)], [200, "running"]);
  });

  test("with autoResume false, only connect resumes", async (t) => {
    const lifecycle = { onTimeout: /** @type {const} */ ("pause"), autoResume: false };
    const sandbox = await create(t, { lifecycle });
    assert.deepEqual((await sandbox.getInfo()).lifecycle, lifecycle);
    await sandbox.pause();
    await assert.rejects(sandbox.commands.run("true"), /paused/);
    assert.deepEqual([await sandbox.isRunning(), await state(sandbox)], [false, "paused"]);
    assert.equal(await sh(await sandbox.connect(), "echo awake"), "awake\n");
  });

  for (const keepMemory of [true, false]) {
    test(`a time-out pauses, with keepMemory ${keepMemory}`, async (t) => {
      const sandbox = await create(t, { lifecycle: { onTimeout: { action: "pause", keepMemory } } });
      await sandbox.files.write("file", "kept");
      await (await sandbox.commands.run("sleep 600", { background: true, timeoutMs: 0 })).disconnect();
      await sandbox.setTimeout(1000);
      await eventually(async () => assert.equal(await state(sandbox), "paused"));
      await sandbox.connect();
      assert.deepEqual([await sandbox.files.read("file"), (await sandbox.commands.list()).length], ["kept", keepMemory ? 1 : 0]);
    });
  }

  test("connect with onResume reboot keeps only files", async (t) => {
    const sandbox = await create(t);
    await sandbox.files.write("file", "kept");
    await (await sandbox.commands.run("sleep 600", { background: true })).disconnect();
    await sandbox.pause();
    await sandbox.connect({ onResume: "reboot" });
    assert.deepEqual([await sandbox.files.read("file"), await sandbox.commands.list()], ["kept", []]);
  });

  test("a paused sandbox can be killed", async (t) => {
    for (const options of [{}, newest ? { mode: /** @type {const} */ ("filesystem") } : { keepMemory: false }]) {
      const sandbox = await create(t);
      assert.deepEqual([await sandbox.pause(options), await sandbox.kill(), await sandbox.kill()], [true, true, false]);
    }
  });
});

describe("copies", { concurrency: 4 }, () => {
  const make = "mkdir project; echo first >project/file; chmod 751 project/file; ln -s file project/link";
  const show = "cat project/link; stat -c %a project/file";

  test("a snapshot is a template that outlives its sandbox", async (t) => {
    const source = await create(t);
    await sh(source, make);
    const { snapshotId } = await source.createSnapshot();
    await sh(source, "echo later >project/file");
    assert.deepEqual((await source.listSnapshots().nextItems()).map((snapshot) => snapshot.snapshotId), [snapshotId]);
    await source.kill();

    const copy = await create(t, { template: snapshotId });
    assert.equal(await sh(copy, `${show}; echo changed >project/file`), "first\n751\n");
    assert.equal(await sh(await create(t, { template: snapshotId }), show), "first\n751\n");
    assert.deepEqual([await Sandbox.deleteSnapshot(snapshotId), await Sandbox.deleteSnapshot(snapshotId)], [true, false]);
    assert.equal(await sh(copy, show), "changed\n751\n");
    await assert.rejects(Sandbox.create(snapshotId), new RegExp(snapshotId));
  });

  test("snapshots have names, and are listed in pages", async (t) => {
    const source = await create(t);
    await sh(source, make);
    const name = label().case;
    const made = [await source.createSnapshot({ name }), await Sandbox.createSnapshot(source.sandboxId)].map((snapshot) => snapshot.snapshotId);
    t.after(() => Promise.all(made.map((id) => Sandbox.deleteSnapshot(id))));
    assert.equal(await sh(await create(t, { template: name }), show), "first\n751\n");
    assert.deepEqual((await Sandbox.listSnapshots({ name }).nextItems()).map((snapshot) => snapshot.snapshotId), [made[0]]);
    const paginator = source.listSnapshots({ limit: 1 });
    const pages = [];
    while (paginator.hasNext) pages.push((await paginator.nextItems()).map((snapshot) => snapshot.snapshotId));
    assert.deepEqual(pages.sort(), made.map((id) => [id]).sort());
  });

  test("forks have the files and the variables, and no process", async (t) => {
    const source = await create(t, { envs: { A: "inherited" } });
    await sh(source, make);
    await (await source.commands.run("sleep 600", { background: true })).disconnect();
    const forks = (await source.fork({ count: 2 })).map((fork) => owned(t, fork));
    assert.equal(forks.length, 2);
    for (const fork of forks) {
      assert.deepEqual(await fork.commands.list(), []);
      assert.equal(await sh(fork, `${show}; echo $A $E2B_SANDBOX_ID | tee project/file`), `first\n751\ninherited ${fork.sandboxId}\n`);
      assert.notEqual(fork.trafficAccessToken, source.trafficAccessToken);
    }
    assert.deepEqual([await sh(source, show), (await source.commands.list()).length], ["first\n751\n", 1]);
  });
});
