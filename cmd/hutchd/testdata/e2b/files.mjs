import assert from "node:assert/strict";
import { randomBytes } from "node:crypto";
import { mkdtempSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { buffer } from "node:stream/consumers";
import { describe, test } from "node:test";
import { FileNotFoundError, InvalidArgumentError, SandboxError } from "e2b";
import { create, eventually, failure, sh } from "./harness.mjs";

describe("files", { concurrency: 4 }, () => {
  test("what is written is what commands see, and the reverse", async (t) => {
    const sandbox = await create(t);
    const { name, type, path } = await sandbox.files.write("deep/er/é +%.txt", "héllo");
    assert.deepEqual([name, type, path], ["é +%.txt", "file", "/home/user/deep/er/é +%.txt"]);
    await sh(sandbox, "echo ' again' >>deep/er/*.txt; cp deep/er/*.txt /tmp/copy");
    for (const spelling of [path, "~/deep/er/é +%.txt", "/tmp/copy"]) assert.equal(await sandbox.files.read(spelling), "héllo again\n");
    await sandbox.files.write(path, "");
    assert.equal(await sandbox.files.read(path), "");
    assert.equal(await sandbox.files.read("/etc/passwd"), await sh(sandbox, "cat /etc/passwd"));
  });

  test("every way to send bytes, and to get them", async (t) => {
    const { files } = await create(t);
    const bytes = randomBytes(3 << 20);
    const blob = new Blob([bytes]);
    await files.write("buffer", await blob.arrayBuffer());
    await files.write("blob", blob, { useOctetStream: true });
    await files.write("stream", blob.stream());
    await files.write("gzip", blob, { gzip: true });
    assert.ok(bytes.equals(await files.read("buffer", { format: "bytes" })));
    assert.ok(bytes.equals(Buffer.from(await (await files.read("blob", { format: "blob" })).arrayBuffer())));
    assert.ok(bytes.equals(await buffer(await files.read("stream", { format: "stream" }))));
    assert.ok(bytes.equals(await files.read("gzip", { format: "bytes", gzip: true })));
  });

  test("several files at once, listed to a depth", async (t) => {
    const { files } = await create(t);
    const written = await files.writeFiles(["top/a", "top/sub/b", "/home/user/top/sub/low/c"].map((path) => ({ path, data: path })));
    assert.deepEqual(written.map((file) => file.path), ["/home/user/top/a", "/home/user/top/sub/b", "/home/user/top/sub/low/c"]);
    assert.deepEqual((await files.list("top")).map((entry) => [entry.name, entry.type]), [["a", "file"], ["sub", "dir"]]);
    const paths = (await files.list("top", { depth: 2 })).map((entry) => entry.path);
    assert.deepEqual(paths, ["a", "sub", "sub/b", "sub/low"].map((name) => `/home/user/top/${name}`));
  });

  test("getInfo", async (t) => {
    const sandbox = await create(t);
    await sh(sandbox, "printf 12345 >file; chmod 640 file; touch -d @1700000000 file; ln -s /home/user/file link");
    const { name, path, type, size, mode, permissions, owner, group, modifiedTime } = await sandbox.files.getInfo("file");
    assert.deepEqual([name, path, type, size, mode, permissions], ["file", "/home/user/file", "file", 5, 0o640, "-rw-r-----"]);
    assert.deepEqual([owner, group, modifiedTime], ["user", "user", new Date(1_700_000_000_000)]);
    assert.equal((await sandbox.files.getInfo("link")).symlinkTarget, "/home/user/file");
    assert.equal(await sandbox.files.read("link"), "12345");
  });

  test("metadata stays with a file", async (t) => {
    const { files } = await create(t);
    const metadata = { author: "an agent" };
    assert.deepEqual((await files.write("file", "x", { metadata })).metadata, metadata);
    await files.rename("file", "moved");
    assert.deepEqual((await files.getInfo("moved")).metadata, metadata);
  });

  test("makeDir, rename, exists and remove", async (t) => {
    const { files } = await create(t);
    assert.deepEqual([await files.makeDir("a/b"), await files.makeDir("a/b")], [true, false]);
    await files.write("a/b/file", "content");
    const moved = await files.rename("a", "new/place");
    assert.deepEqual([moved.path, moved.type], ["/home/user/new/place", "dir"]);
    assert.deepEqual([await files.exists("a"), await files.exists("new/place/b/file")], [false, true]);
    await files.remove("new");
    assert.equal(await files.exists("new"), false);
  });

  test("mistakes give the SDK's own errors", async (t) => {
    const { files } = await create(t);
    await failure(files.read("absent"), FileNotFoundError);
    await failure(files.getInfo("absent"), FileNotFoundError);
    await failure(files.list("absent"), FileNotFoundError);
    await failure(files.rename("absent", "other"), FileNotFoundError);
    await failure(files.watchDir("absent", () => {}), FileNotFoundError);
    await files.write("folder/file", "");
    await failure(files.read("folder"), InvalidArgumentError);
    await failure(files.list("folder/file"), InvalidArgumentError);
  });

  test("no path or link leads out of the sandbox", async (t) => {
    const outside = mkdtempSync(`${process.cwd()}/outside`);
    writeFileSync(`${outside}/file`, "the host's");
    const sandbox = await create(t);
    await sh(sandbox, `ln -s ${outside} absolute; ln -s ../../../../../../..${outside} relative`);
    for (const folder of [outside, "absolute", "relative", `../../../../../../..${outside}`]) {
      await failure(sandbox.files.read(`${folder}/file`), SandboxError);
      await failure(sandbox.files.list(folder), SandboxError);
    }
    // These may succeed, in the sandbox's own /tmp.
    for (const folder of ["absolute", "relative", outside]) {
      await Promise.allSettled([sandbox.files.write(`${folder}/new`, "x"), sandbox.files.remove(`${folder}/file`)]);
    }
    assert.deepEqual([readdirSync(outside), readFileSync(`${outside}/file`, "utf8")], [["file"], "the host's"]);
  });
});

describe("watchers", { concurrency: 4 }, () => {
  test("each kind of event", async (t) => {
    const sandbox = await create(t);
    await sandbox.files.makeDir("watched");
    const events = new Set();
    const watcher = await sandbox.files.watchDir("watched", ({ type, name }) => void events.add(`${type} ${name}`));
    await sh(sandbox, "cd watched; echo x >a; chmod 600 a; mv a b; rm b");
    await eventually(() => assert.deepEqual([...events], ["create a", "write a", "chmod a", "rename a", "create b", "remove b"]));
    await watcher.stop();
  });

  test("recursive, with entries, in folders made later", async (t) => {
    const sandbox = await create(t);
    await sandbox.files.makeDir("watched/old");
    const paths = new Map();
    const options = { recursive: true, includeEntry: true, allowNetworkMounts: true };
    const watcher = await sandbox.files.watchDir("watched", ({ name, entry }) => void paths.set(name, entry?.path), options);
    for (const name of ["old/file", "new/deep/file"]) {
      await sh(sandbox, `mkdir -p $(dirname watched/${name}); echo x >watched/${name}`);
      await eventually(() => assert.equal(paths.get(name), `/home/user/watched/${name}`));
    }
    await watcher.stop();
  });
});

describe("signed URLs", { concurrency: 4 }, () => {
  /** @param {string} url @param {string} content */
  function upload(url, content) {
    const body = new FormData();
    body.append("file", new Blob([content]), "ignored");
    return fetch(url, { method: "POST", body });
  }

  test("each finds its own sandbox, with no header", async (t) => {
    const sandboxes = [await create(t), await create(t)];
    for (const sandbox of sandboxes) assert.equal((await upload(await sandbox.uploadUrl("a file"), sandbox.sandboxId)).status, 200);
    for (const sandbox of sandboxes) {
      const response = await fetch(await sandbox.downloadUrl("a file", { useSignatureExpiration: 600, user: "user" }));
      assert.equal(await response.text(), sandbox.sandboxId);
    }
  });

  test("a signature holds for one path, one operation and its time", async (t) => {
    const sandbox = await create(t);
    await sandbox.files.write([{ path: "shared", data: "shared" }, { path: "private", data: "private" }]);
    const url = await sandbox.downloadUrl("shared");
    assert.equal((await fetch(url)).status, 200);
    assert.equal((await fetch(url.replace("path=shared", "path=private"))).status, 401);
    assert.equal((await fetch(url.replace(/&signature=.*/, ""))).status, 401);
    assert.equal((await upload(url, "changed")).status, 401);
    assert.equal((await fetch(await sandbox.downloadUrl("shared", { useSignatureExpiration: -10 }))).status, 401);
    assert.equal(await sandbox.files.read("shared"), "shared");
  });
});
