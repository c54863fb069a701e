import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { AuthenticationError, E2B, Sandbox, SandboxError, SandboxNotFoundError, TimeoutError } from "e2b";
import { create, eventually, failure, label, listed, newest, owned, setting, sh } from "./harness.mjs";

/** @param {Sandbox} sandbox */
const secondsLeft = async (sandbox) => ((await sandbox.getInfo()).endAt.getTime() - Date.now()) / 1000;

describe("the life cycle", { concurrency: 4 }, () => {
  test("create with no options, and kill", async () => {
    const sandbox = await Sandbox.create();
    assert.equal(await sandbox.isRunning(), true);
    assert.equal(await sh(sandbox, "echo $E2B_SANDBOX $E2B_SANDBOX_ID"), `true ${sandbox.sandboxId}\n`);
    assert.equal(await sandbox.kill(), true);
    assert.equal(await sandbox.isRunning(), false);
    assert.equal(await Sandbox.kill(sandbox.sandboxId), false);
    assert.ok(!(await listed()).includes(sandbox.sandboxId));
  });

  test("a killed sandbox gives the SDK's own errors", async (t) => {
    const sandbox = await create(t);
    const running = await sandbox.commands.run("sleep 600", { background: true });
    await sandbox.kill();
    await failure(running.wait(), SandboxError);
    for (const call of /** @type {const} */ (["connect", "getInfo", "getMetrics", "pause", "createSnapshot"])) {
      await failure(sandbox[call](), SandboxNotFoundError);
    }
    await failure(sandbox.setTimeout(60_000), SandboxNotFoundError);
    await failure(sandbox.updateNetwork({}), SandboxNotFoundError);
    for (const call of [() => sandbox.commands.list(), () => sandbox.files.read("a"), () => sandbox.runCode("1")]) {
      await failure(call(), TimeoutError);
    }
    await assert.rejects(sandbox.commands.run("true"), { name: newest ? "SandboxNotRunningError" : "SandboxNotFoundError" });
  });

  test("getInfo gives back what create was told", async (t) => {
    const metadata = { ...label(), "a key&=": "é 100% +&=" };
    const sandbox = await create(t, { template: "base", metadata, timeoutMs: 600_000, secure: true });
    const info = await sandbox.getInfo();
    assert.deepEqual([info.sandboxId, info.templateId, info.state, info.metadata], [sandbox.sandboxId, "base", "running", metadata]);
    assert.ok(info.cpuCount >= 1 && info.memoryMB >= 1, JSON.stringify(info));
    assert.ok(Math.abs(info.endAt.getTime() - info.startedAt.getTime() - 600_000) < 60_000, JSON.stringify(info));
    assert.deepEqual(await Sandbox.getFullInfo(sandbox.sandboxId), info);
    assert.deepEqual(await listed({ query: { metadata } }), [sandbox.sandboxId]);
  });

  test("variables reach commands, and stay in their sandbox", async (t) => {
    const sandbox = await create(t, { envs: { A: "of the sandbox", B: "it's \"quoted\"\n$HOME" } });
    assert.equal(await sh(sandbox, 'echo "$A|$B"'), "of the sandbox|it's \"quoted\"\n$HOME\n");
    assert.equal(await sh(sandbox, "echo $A", { envs: { A: "of the command" } }), "of the command\n");
    assert.equal(await sh(await create(t), "echo $A$HUTCH_TOKEN$E2B_API_KEY"), "\n");
  });

  test("connect gives the same sandbox, and never shortens its life", async (t) => {
    const sandbox = await create(t, { timeoutMs: 600_000, envs: { A: "kept" } });
    await sandbox.files.write("note", "written\n");
    const again = await Sandbox.connect(sandbox.sandboxId, { timeoutMs: 60_000 });
    assert.equal(await sh(again, "cat note; echo $A"), "written\nkept\n");
    assert.ok((await secondsLeft(sandbox)) > 300);
    await sandbox.connect({ timeoutMs: 1_800_000 });
    assert.ok((await secondsLeft(sandbox)) > 1500);
  });

  test("setTimeout lengthens and shortens, and the time-out kills", async (t) => {
    const sandbox = await create(t);
    await Sandbox.setTimeout(sandbox.sandboxId, 1_800_000);
    assert.ok((await secondsLeft(sandbox)) > 1500);
    await sandbox.setTimeout(1000);
    await eventually(async () => assert.equal(await sandbox.isRunning(), false));
    await failure(sandbox.getInfo(), SandboxNotFoundError);
  });

  test("list filters, orders and pages", async (t) => {
    const metadata = label();
    const ids = [];
    for (const [n, template] of ["base", "base", "code-interpreter-v1"].entries()) {
      ids.push((await create(t, { template, metadata: { ...metadata, n: String(n) } })).sandboxId);
      await sleep(5); // a Date has only milliseconds
    }
    await Sandbox.pause(ids[1]);
    assert.deepEqual(await listed({ query: { metadata }, order: "asc" }), ids);
    assert.deepEqual(await listed({ query: { metadata: { ...metadata, n: "2" } } }), [ids[2]]);
    assert.deepEqual(await listed({ query: { metadata, state: ["paused"] } }), [ids[1]]);
    assert.deepEqual(await listed({ query: { metadata, state: ["running"] } }), [ids[2], ids[0]]);
    assert.deepEqual(await listed({ query: { metadata, template: "code-interpreter-v1" } }), [ids[2]]);
    const startedAfter = new Date((await Sandbox.getInfo(ids[1])).startedAt.getTime() + 2);
    assert.deepEqual(await listed({ query: { metadata, startedAfter } }), [ids[2]]);

    const paginator = Sandbox.list({ query: { metadata }, limit: 2 });
    const pages = [];
    while (paginator.hasNext) pages.push((await paginator.nextItems()).map((info) => info.sandboxId));
    assert.deepEqual(pages, [[ids[2], ids[1]], [ids[0]]]);
  });

  test("metrics see memory and files", async (t) => {
    const sandbox = await create(t);
    await sh(sandbox, "head -c 20M /dev/urandom >big");
    await sandbox.commands.run("held=$(head -c 20M /dev/zero | tr '\\0' x); sleep 600; echo ${#held}", { background: true });
    await eventually(async () => {
      const last = (await sandbox.getMetrics()).at(-1);
      assert.ok(last && last.memUsed >= 20 << 20 && last.diskUsed >= 20 << 20, JSON.stringify(last));
      assert.ok(last.memTotal > last.memUsed && last.diskTotal > last.diskUsed && last.cpuCount >= 1 && last.cpuUsedPct >= 0, JSON.stringify(last));
      assert.ok(Math.abs(last.timestamp.getTime() - Date.now()) < 600_000);
    });
    assert.deepEqual(await Sandbox.getMetrics(sandbox.sandboxId, { start: new Date(1000), end: new Date(2000) }), []);
  });

  if (newest) {
    test("an idempotency key makes one sandbox", async (t) => {
      const options = { idempotencyKey: label().case, metadata: label() };
      const [first, second] = await Promise.all([create(t, options), create(t, options)]);
      assert.deepEqual(await listed({ query: { metadata: options.metadata } }), [first.sandboxId]);
      assert.equal(await sh(second, "echo $E2B_SANDBOX_ID"), `${first.sandboxId}\n`);
    });
  }

  test("an unknown template is named in the error", async () => {
    assert.match((await failure(Sandbox.create("no-such-template"), SandboxError)).message, /no-such-template/);
  });

  test("a token is a key, as it is and in hex; a wrong key is not", async (t) => {
    const apiKey = setting("HUTCH_TOKEN");
    assert.equal(setting("E2B_API_KEY"), `e2b_${Buffer.from(apiKey).toString("hex")}`);
    const sandbox = owned(t, await new E2B({ apiKey, validateApiKey: false }).Sandbox.create());
    assert.equal((await Sandbox.getInfo(sandbox.sandboxId)).state, "running");
    await failure(Sandbox.create({ apiKey: "e2b_0123456789abcdef" }), AuthenticationError);
  });

  test("another tenant's key sees nothing", async (t) => {
    const sandbox = await create(t);
    const id = sandbox.sandboxId;
    const { snapshotId } = await sandbox.createSnapshot();
    t.after(() => Sandbox.deleteSnapshot(snapshotId));
    const other = new E2B({ apiKey: setting("OTHER_KEY"), validateApiKey: false }).Sandbox;
    const theirs = owned(t, await other.create());
    assert.deepEqual((await other.list().nextItems()).map((info) => info.sandboxId), [theirs.sandboxId]);
    assert.deepEqual(await other.listSnapshots().nextItems(), []);
    for (const call of /** @type {const} */ (["connect", "getInfo", "getMetrics", "pause", "createSnapshot"])) {
      await failure(other[call](id), SandboxNotFoundError);
    }
    await failure(other.setTimeout(id, 1000), SandboxNotFoundError);
    await failure(other.updateNetwork(id, {}), SandboxNotFoundError);
    assert.match((await failure(other.fork(id), SandboxError)).message, /not found/);
    await failure(other.create(snapshotId), SandboxError);
    assert.deepEqual([await other.kill(id), await other.deleteSnapshot(snapshotId)], [false, false]);
    assert.equal(await sh(sandbox, "echo untouched"), "untouched\n");
    assert.equal((await sandbox.listSnapshots().nextItems()).length, 1);
  });
});
