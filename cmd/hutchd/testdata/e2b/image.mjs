import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { SandboxError, Template } from "e2b";
import { create, failure, owned, setting, sh, transcript, type } from "./harness.mjs";

const template = setting("IMAGE");

describe("in a Debian image", { concurrency: 4 }, () => {
  test("the operator's image is a template", async (t) => {
    assert.equal(await Template.exists(template), true);
    assert.equal(await (await create(t, { template })).files.read("/etc/marker"), "of the image\n");
  });

  test("user, root and sudo", async (t) => {
    const sandbox = await create(t, { template });
    assert.equal(await sh(sandbox, "echo $USER $HOME $PWD"), "user /home/user /home/user\n");
    assert.equal(await sh(sandbox, "echo $(id -u) $USER $HOME $PWD", { user: "root" }), "0 root /root /root\n");
    assert.equal(await sh(sandbox, "sudo id -u; echo changed | sudo tee /etc/marker; sudo -E -u root sh -c 'cat /etc/marker'"), "0\nchanged\nchanged\n");
    assert.equal((await sandbox.files.write("note", "root's", { user: "root" })).path, "/root/note");
    assert.equal(await sh(sandbox, "sudo cat /root/note"), "root's");

    const screen = transcript();
    await type(sandbox, await sandbox.pty.create({ cols: 80, rows: 24, user: "root", onData: screen.add }), "echo in $PWD\n");
    await screen.shows(/in \/root/);
    assert.equal(await (await create(t, { template })).files.read("/etc/marker"), "of the image\n");
  });

  test("what root installs is in a fork, in a snapshot, and there after a pause to disk", async (t) => {
    const sandbox = await create(t, { template });
    await sh(sandbox, "sudo cp /bin/echo /usr/local/bin/installed; sudo rm /etc/marker; echo mine >file");
    const fork = owned(t, (await sandbox.fork())[0]);
    const restored = await create(t, { template: (await sandbox.createSnapshot()).snapshotId });
    await sandbox.pause({ keepMemory: false });
    for (const copy of [fork, restored, await sandbox.connect()]) {
      assert.equal(await sh(copy, "installed yes; cat file; [ ! -e /etc/marker ]"), "yes\nmine\n");
    }
  });

  test("the interpreter names the program that the image lacks", async (t) => {
    const sandbox = await create(t, { template });
    assert.match((await failure(sandbox.runCode("1"), SandboxError)).message, /python3/);
    assert.equal((await sandbox.runCode("echo bash", { language: "bash" })).logs.stdout.join(""), "bash\n");
  });
});
