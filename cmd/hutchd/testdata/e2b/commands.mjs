import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { CommandExitError, NotFoundError, SandboxError, TimeoutError } from "e2b";
import { create, eventually, failure, newest, sh, transcript, type } from "./harness.mjs";

describe("commands", { concurrency: 4 }, () => {
  test("output, status and the account", async (t) => {
    const sandbox = await create(t);
    const { stdout, stderr, exitCode } = await sandbox.commands.run("echo $(whoami) $USER $HOME $PWD ~; echo é >&2");
    assert.deepEqual([stdout, stderr, exitCode], ["user user /home/user /home/user /home/user\n", "é\n", 0]);
    const failed = await failure(sandbox.commands.run("echo out; echo err >&2; exit 3"), CommandExitError);
    assert.deepEqual([failed.stdout, failed.stderr, failed.exitCode], ["out\n", "err\n", 3]);
    assert.equal(await sh(sandbox, "cat; echo stdin is closed", { user: "user" }), "stdin is closed\n");
  });

  test("the working directory", async (t) => {
    const sandbox = await create(t);
    await sh(sandbox, "mkdir sub");
    for (const cwd of ["/home/user/sub", "sub", "~/sub"]) assert.equal(await sh(sandbox, "pwd", { cwd }), "/home/user/sub\n");
    assert.match((await failure(sandbox.commands.run("pwd", { cwd: "/absent" }), SandboxError)).message, /\/absent/);
  });

  test("long output arrives whole", async (t) => {
    const lines = Array.from({ length: 500_000 }, (_, n) => `${n + 1}\n`).join("");
    assert.ok((await sh(await create(t), "seq 500000")) === lines);
  });

  test("output streams while the command waits for stdin", async (t) => {
    const sandbox = await create(t);
    const [out, err] = [transcript(), transcript()];
    const options = { stdin: true, onStdout: out.add, onStderr: err.add };
    const command = await sandbox.commands.run("echo ready; read a; echo $a >&2; cat", { ...options, background: true });
    await out.shows(/ready/);
    await sandbox.commands.sendStdin(command.pid, "first\n");
    await err.shows(/first/);
    await command.sendStdin(new TextEncoder().encode("second"));
    await command.closeStdin();
    assert.equal((await command.wait()).stdout, "ready\nsecond");
    await failure(sandbox.commands.sendStdin(command.pid, "late"), NotFoundError);
  });

  if (newest) {
    test("streamInput, and output that is not retained", async (t) => {
      const sandbox = await create(t);
      const out = transcript();
      const command = await sandbox.commands.run("cat", { background: true, stdin: true, onStdout: out.add, retainOutput: false });
      const input = sandbox.commands.streamInput(command.pid);
      await input.send("one ");
      await out.shows(/one/);
      await input.send("two");
      await input.close();
      await sandbox.commands.closeStdin(command.pid);
      assert.equal((await command.wait()).stdout, undefined);
      await out.shows(/^one two$/);
    });
  }

  test("list and kill", async (t) => {
    const sandbox = await create(t);
    const command = await sandbox.commands.run("sleep 600", { background: true, envs: { A: "b" }, cwd: "/tmp" });
    const [found, ...others] = await sandbox.commands.list();
    assert.deepEqual([found.pid, found.cmd, found.args, found.envs.A, found.cwd], [command.pid, "/bin/bash", ["-l", "-c", "sleep 600"], "b", "/tmp"]);
    assert.deepEqual(others, []);
    assert.equal(await command.kill(), true);
    await failure(command.wait(), CommandExitError);
    assert.deepEqual(await sandbox.commands.list(), []);
    assert.equal(await sandbox.commands.kill(command.pid), false);
    await failure(sandbox.commands.connect(command.pid + 1000), NotFoundError);
  });

  test("connect gives the end of a command that ended while nobody was connected", async (t) => {
    const sandbox = await create(t);
    const command = await sandbox.commands.run("read word; echo got $word", { background: true, stdin: true });
    await command.disconnect();
    await sandbox.commands.sendStdin(command.pid, "it\n");
    await eventually(async () => assert.deepEqual(await sandbox.commands.list(), []));
    assert.equal((await (await sandbox.commands.connect(command.pid)).wait()).exitCode, 0);
  });

  test("a pid is the guest's own, so another command can signal it", async (t) => {
    const sandbox = await create(t);
    const out = transcript();
    const command = await sandbox.commands.run("trap 'echo caught; exit' TERM; echo $$; while sleep 0.05; do :; done", { background: true, onStdout: out.add });
    await out.shows(/\n/);
    await sh(sandbox, `kill -TERM ${command.pid}`);
    assert.equal((await command.wait()).stdout, `${command.pid}\ncaught\n`);
  });

  test("a command outlives a disconnect, and two can connect to it", async (t) => {
    const sandbox = await create(t);
    const command = await sandbox.commands.run("read word; echo got $word", { background: true, stdin: true });
    await command.disconnect();
    const handles = [await sandbox.commands.connect(command.pid), await sandbox.commands.connect(command.pid)];
    await sandbox.commands.sendStdin(command.pid, "it\n");
    for (const handle of handles) assert.equal((await handle.wait()).stdout, "got it\n");
  });

  test("timeoutMs ends a command", async (t) => {
    const sandbox = await create(t);
    await failure(sandbox.commands.run("sleep 600", { timeoutMs: 1000 }), TimeoutError);
    await eventually(async () => assert.deepEqual(await sandbox.commands.list(), []));
  });

  test("a process outlives the shell that put it in the background", async (t) => {
    const sandbox = await create(t);
    await sh(sandbox, "mkfifo in out; (read word <in; echo $word again >out) >/dev/null 2>&1 &");
    assert.equal(await sh(sandbox, "echo hello >in; cat out"), "hello again\n");
  });

  test("without an image, root and sudo say what they need", async (t) => {
    const sandbox = await create(t);
    assert.match((await failure(sandbox.commands.run("id", { user: "root" }), Error)).message, /image/);
    assert.match((await failure(sandbox.files.write("a", "", { user: "root" }), Error)).message, /image/);
    assert.match((await failure(sandbox.commands.run("sudo id"), CommandExitError)).stderr, /image/);
    assert.match((await failure(sandbox.commands.run("id", { user: "stranger" }), Error)).message, /stranger/);
  });
});

describe("terminals", { concurrency: 4 }, () => {
  test("a shell with a size, variables and a status", async (t) => {
    const sandbox = await create(t);
    const screen = transcript();
    const terminal = await sandbox.pty.create({ cols: 100, rows: 30, cwd: "/tmp", envs: { A: "given" }, onData: screen.add });
    await type(sandbox, terminal, "echo $(stty size) $A $PWD $TERM\n");
    await screen.shows(/30 100 given \/tmp xterm-256color\r\n/);
    await sandbox.pty.resize(terminal.pid, { cols: 132, rows: 43 });
    await type(sandbox, terminal, "stty size\n");
    await screen.shows(/43 132\r\n/);
    await type(sandbox, terminal, "exit 7\n");
    assert.equal((await failure(terminal.wait(), CommandExitError)).exitCode, 7);
  });

  test("Ctrl-C interrupts the job, and not the shell", async (t) => {
    const sandbox = await create(t);
    const screen = transcript();
    const terminal = await sandbox.pty.create({ cols: 80, rows: 24, onData: screen.add });
    await type(sandbox, terminal, "(echo job $((1 + 1)); exec sleep 600)\n");
    await screen.shows(/job 2/);
    await type(sandbox, terminal, "\x03");
    await type(sandbox, terminal, "echo status $?\n");
    await screen.shows(/status 130/);
  });

  test("connect finds the same shell, and kill ends it", async (t) => {
    const sandbox = await create(t);
    const first = await sandbox.pty.create({ cols: 80, rows: 24, onData() {} });
    await type(sandbox, first, "kept=41\n");
    await first.disconnect();
    const screen = transcript();
    const second = await sandbox.pty.connect(first.pid, { onData: screen.add });
    await type(sandbox, second, "echo is $((kept + 1))\n");
    await screen.shows(/is 42/);
    assert.equal(await sandbox.pty.kill(first.pid), true);
    await failure(second.wait(), CommandExitError);
    assert.equal(await sandbox.pty.kill(first.pid), false);
  });

  if (newest) {
    test("streamInput types", async (t) => {
      const sandbox = await create(t);
      const screen = transcript();
      const input = sandbox.pty.streamInput((await sandbox.pty.create({ cols: 80, rows: 24, onData: screen.add })).pid);
      for (const key of "echo $((6 * 7))\n") await input.send(key);
      await screen.shows(/42\r\n/);
      await input.close();
    });
  }
});

test("git, which the SDK runs as commands", async (t) => {
  const sandbox = await create(t);
  const { git, files } = sandbox;
  const [origin, one, two] = ["/home/user/origin", "/home/user/one", "/home/user/two"];
  await git.configureUser("A Name", "name@example.com");
  await git.setConfig("pull.ff", "only");
  assert.deepEqual([await git.getConfig("user.name"), await git.getConfig("pull.ff")], ["A Name", "only"]);
  await git.init(origin, { bare: true, initialBranch: "main" });
  await git.init(one, { initialBranch: "main" });
  await git.remoteAdd(one, "origin", origin);
  assert.equal(await git.remoteGet(one, "origin"), origin);

  /** @param {string} content */
  async function publish(content) {
    await files.write(`${one}/file`, content);
    await git.add(one);
    await git.commit(one, content);
    await git.push(one, { remote: "origin", branch: "main" });
  }
  await publish("first");
  await git.clone(origin, { path: two });
  await publish("second");
  await git.pull(two);

  await files.write(`${two}/file`, "mistake");
  await git.add(two);
  assert.equal((await git.status(two)).stagedCount, 1);
  await git.reset(two);
  await git.restore(two, { paths: ["file"] });
  assert.equal(await files.read(`${two}/file`), "second");

  await git.createBranch(two, "topic");
  assert.equal((await git.branches(two)).currentBranch, "topic");
  await git.checkoutBranch(two, "main");
  await git.deleteBranch(two, "topic");
  assert.deepEqual((await git.branches(two)).branches, ["main"]);

  await git.dangerouslyAuthenticate({ username: "name", password: "word", host: "git.test" });
  assert.equal(await files.read(".git-credentials"), "https://name:word@git.test\n");
});
