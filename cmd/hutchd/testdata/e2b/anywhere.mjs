// What must work on every back end, and from any host. The sandbox is made on the host at CREATE_URL, and used from the
// one that the SDK's variables name. It needs only bash, node and BusyBox.
import assert from "node:assert/strict";
import { after, before, describe, test } from "node:test";
import { Sandbox } from "@e2b/code-interpreter";
import { CommandExitError, FileNotFoundError, SandboxError } from "e2b";
import { eventually, failure, listed, pass, serve, setting, sh, transcript, type, value, visit } from "./harness.mjs";

describe("one sandbox", () => {
  /** @type {Sandbox} */
  let sandbox;
  /** @type {Sandbox} */
  let atHome;
  before(async () => {
    const url = setting("CREATE_URL");
    atHome = await Sandbox.create({ apiUrl: url, sandboxUrl: url, envs: { A: "variable" }, requestTimeoutMs: 180_000 });
    sandbox = await Sandbox.connect(atHome.sandboxId);
  });
  after(() => atHome.kill());

  test("commands", async () => {
    assert.equal(await sh(sandbox, "echo $A $HOME $PWD"), "variable /home/user /home/user\n");
    assert.equal((await failure(sandbox.commands.run("exit 3"), CommandExitError)).exitCode, 3);
    const command = await atHome.commands.run("read word; echo got $word", { background: true, stdin: true });
    await sandbox.commands.sendStdin(command.pid, "it\n");
    assert.equal((await command.wait()).stdout, "got it\n");
  });

  test("a terminal", async () => {
    const screen = transcript();
    const terminal = await sandbox.pty.create({ cols: 80, rows: 24, onData: screen.add });
    await sandbox.pty.resize(terminal.pid, { cols: 132, rows: 43 });
    await type(atHome, terminal, "stty size\n");
    await screen.shows(/43 132\r\n/);
    assert.equal(await sandbox.pty.kill(terminal.pid), true);
  });

  test("files, a watcher and a signed URL", async () => {
    await sandbox.files.makeDir("folder");
    const events = transcript();
    const watcher = await sandbox.files.watchDir("folder", ({ type, name }) => events.add(`${type} ${name}\n`));
    await atHome.files.write("folder/file", "content");
    await events.shows(/create file/);
    await watcher.stop();
    await sandbox.files.rename("folder/file", "folder/moved");
    assert.deepEqual((await sandbox.files.list("folder")).map(({ name, size }) => [name, size]), [["moved", 7]]);
    assert.equal(await (await fetch(await sandbox.downloadUrl("folder/moved"))).text(), "content");
    await sandbox.files.remove("folder");
    await failure(sandbox.files.read("folder/moved"), FileNotFoundError);
  });

  test("the interpreter", async () => {
    await value(atHome, "const x: number = 41", { language: "typescript" });
    assert.equal(await value(sandbox, "x + 1", { language: "typescript" }), "42");
  });

  test("a preview", async () => {
    await serve(sandbox);
    assert.equal(new URL(`http://${sandbox.getHost(3000)}`).port, new URL(setting("E2B_API_URL")).port);
    assert.equal(JSON.parse((await visit(sandbox.getHost(3000), { path: "/page", headers: pass(sandbox) })).body).url, "/page");
  });

  test("a fork, and its pause to disk where the hosts share one", async () => {
    await sh(sandbox, "echo home > kept; echo temp > /tmp/kept");
    const [fork] = await sandbox.fork({ requestTimeoutMs: 180_000 });
    if (fork instanceof Error) throw fork;
    assert.ok(fork);
    try {
      if (process.env.NO_SHARED_DISK) {
        assert.match((await failure(fork.pause({ keepMemory: false }), SandboxError)).message, /--snapshots/);
      } else {
        const url = setting("CREATE_URL");
        await (await Sandbox.connect(fork.sandboxId, { apiUrl: url, sandboxUrl: url })).pause({ keepMemory: false });
        await fork.connect({ requestTimeoutMs: 180_000 });
      }
      assert.equal(await sh(fork, "cat kept /tmp/kept; echo $A"), "home\ntemp\nvariable\n");
    } finally {
      await fork.kill();
    }
  });

  test("pause, connect and kill", async () => {
    assert.equal(await atHome.pause(), true);
    assert.equal(await sh(await sandbox.connect(), "echo awake"), "awake\n");
    assert.deepEqual(await listed(), [sandbox.sandboxId]);
    assert.equal(await sandbox.kill(), true);
    await eventually(async () => assert.equal(await atHome.isRunning(), false));
  });
});
