import assert from "node:assert/strict";
import { test } from "node:test";
import { Sandbox } from "@e2b/code-interpreter";
import { create, eventually, label, listed, pass, serve, sh, suffer, transcript, type, value, visit } from "./harness.mjs";

for (const event of /** @type {const} */ (["crash", "restart"])) {
  test(`a command, a terminal, a context and a server survive hutchd's ${event}`, async (t) => {
    const sandbox = await create(t);
    const command = await sandbox.commands.run("read word; echo got $word", { background: true, stdin: true, timeoutMs: 0 });
    const terminal = await sandbox.pty.create({ cols: 80, rows: 24, timeoutMs: 0, onData() {} });
    await type(sandbox, terminal, "kept=41\n");
    await value(sandbox, "x = 41");
    await serve(sandbox);
    const frozen = await create(t);
    await value(frozen, "x = 1");
    await frozen.pause();

    await suffer(event);
    await assert.rejects(command.wait());

    const again = await sandbox.commands.connect(command.pid);
    await again.sendStdin("it\n");
    assert.equal((await again.wait()).stdout, "got it\n");
    const screen = transcript();
    await sandbox.pty.connect(terminal.pid, { onData: screen.add });
    await type(sandbox, terminal, "echo is $((kept + 1))\n");
    await screen.shows(/is 42/);
    assert.equal(await value(sandbox, "x + 1"), "42");
    assert.equal((await visit(sandbox.getHost(3000), { headers: pass(sandbox) })).status, 200);
    assert.equal((await frozen.getInfo()).state, "paused");
    assert.equal(await value(await frozen.connect(), "x"), "1");
  });
}

test("a pause to disk and a snapshot survive a reboot, and a running sandbox is gone", async (t) => {
  const metadata = label();
  const [paused, running] = [await create(t, { metadata, envs: { A: "variable" } }), await create(t, { metadata })];
  await paused.files.write("file", "kept\n");
  await (await paused.commands.run("sleep 600", { background: true })).disconnect();
  const { snapshotId } = await paused.createSnapshot();
  await paused.pause({ keepMemory: false });

  await suffer("reboot");

  const resumed = await Sandbox.connect(paused.sandboxId);
  assert.deepEqual([await sh(resumed, "cat file; echo $A"), await resumed.commands.list()], ["kept\nvariable\n", []]);
  assert.equal(await (await create(t, { template: snapshotId })).files.read("file"), "kept\n");
  await eventually(async () => assert.deepEqual(await listed({ query: { metadata, state: ["running"] } }), [paused.sandboxId]));
  assert.equal(await running.isRunning(), false);
});
