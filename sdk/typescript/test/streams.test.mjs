import assert from "node:assert/strict";
import { createHash, randomBytes } from "node:crypto";
import { once } from "node:events";
import { createReadStream, createWriteStream } from "node:fs";
import { request } from "node:http";
import { join } from "node:path";
import { PassThrough, Readable, Writable } from "node:stream";
import { pipeline } from "node:stream/promises";
import { WAITS, latch, test, text, until } from "./support.mjs";

test("stdin takes text, bytes, iterables and streams", async ({ open }) => {
  const h = await open();
  const session = await h.session();
  const bytes = new TextEncoder().encode("héllo");
  const pieces = () => ["h", "", bytes.subarray(1, 2), bytes.subarray(2)];
  for (const stdin of ["héllo", bytes, bytes.buffer, pieces(), Readable.from(pieces()), new Blob([bytes]).stream()]) {
    assert.equal((await session.run(["cat"], { stdin })).stdout, "héllo");
  }
  assert.equal((await session.run(["wc", "-c"], { stdin: "x".repeat(1_500_000) })).stdout.trim(), "1500000");
});

test("a source or a sink that fails ends the run with its own error", async ({ open, dir }) => {
  const h = await open();
  const error = new Error("on purpose");
  const same = (thrown) => thrown === error;
  async function* broken() {
    yield "a";
    throw error;
  }
  await assert.rejects(h.run(WAITS, { stdin: broken() }), same);
  await assert.rejects(h.run(WAITS, { stdout: () => Promise.reject(error) }), same);
  await assert.rejects(h.run(WAITS, { stdout: new Writable({ write: (_, __, done) => done(error) }) }), same);
  await assert.rejects(h.run(WAITS, { stdin: [1] }), { code: "invalid" });
  await assert.rejects(h.run(WAITS, { stdin: createReadStream(join(dir(), "none")) }), { code: "ENOENT" });
  await assert.rejects(h.run(WAITS, { stdout: createWriteStream(join(dir(), "no/such")) }), { code: "ENOENT" });
  const abandoned = new Writable({ write: () => abandoned.destroy() });
  await assert.rejects(h.run(WAITS, { stdout: abandoned }), /closed before/);
});

test("a source that the command leaves unread is let go", async ({ open }) => {
  const h = await open();
  const returned = latch();
  function* endless() {
    try {
      for (;;) yield "y\n".repeat(10_000);
    } finally {
      returned.resolve();
    }
  }
  assert.equal((await h.run(["head", "-1"], { stdin: endless() })).stdout, "y\n");
  await returned;
  const [silent, duplex] = [new Readable({ read() {} }), new PassThrough()];
  await h.run(["true"], { stdin: silent });
  await h.run(["true"], { stdin: duplex });
  assert.deepEqual([silent.destroyed, duplex.destroyed], [true, false]);
});

test("runs share a Writable, and leave it as it was", async ({ open }) => {
  const h = await open();
  const session = await h.session();
  let printed = "";
  const shared = new Writable({ write: (data, _, done) => ((printed += data), done()) });
  const runs = Array.from({ length: 6 }, () => session.run(["echo"], { stdout: shared, stderr: shared }));
  assert.equal(shared.listenerCount("error"), 1);
  await Promise.all(runs);
  assert.deepEqual([printed, shared.writable, shared.listenerCount("error")], ["\n".repeat(6), true, 0]);
});

test("spawn carries exact bytes both ways", async ({ open }) => {
  const h = await open();
  const data = Array.from({ length: 8 }, () => randomBytes(400_000));
  const [sent, received] = [createHash("sha256").update(Buffer.concat(data)), createHash("sha256")];
  const cat = h.spawn(["cat"]);
  const writing = pipeline(Readable.from(data), cat.stdin);
  for await (const piece of cat.stdout) received.update(piece);
  await writing;
  assert.equal(received.digest("hex"), sent.digest("hex"));
  assert.ok((await cat.result).ok);
  assert.equal(await cat.kill(), false);
});

test("output that nobody reads holds its command back, which can still be ended", async ({ open }) => {
  const h = await open();
  const short = h.spawn(["echo", "kept"]);
  await short.result;
  assert.equal(await text(short.stdout), "kept\n");

  const controller = new AbortController();
  const [canceled, destroyed] = [h.spawn(["yes"], { signal: controller.signal }), h.spawn(["yes"])];
  await until(() => [canceled, destroyed].every(({ stdout }) => stdout.readableLength >= stdout.readableHighWaterMark));
  await h.run(["true"]);
  assert.ok(canceled.stdout.readableLength < 1 << 20);
  controller.abort();
  destroyed.stdout.destroy();
  for (const { result } of [canceled, destroyed]) assert.equal((await result).error.code, "canceled");
});

test("kill waits for the start, and a failure reaches the streams", async ({ open }) => {
  const h = await open();
  const sleeper = h.spawn(["sleep", "60"]);
  assert.equal(await sleeper.kill(), true);
  assert.equal((await sleeper.result).exitCode, 143);
  await assert.rejects(text(h.spawn("misuse").stdout), { code: "invalid" });
  const cat = h.spawn(["cat"]);
  cat.stdin.destroy(new Error("on purpose"));
  await assert.rejects(cat.result, /on purpose/);
});

test("dial gives a socket for node:http", async ({ open }) => {
  const h = await open();
  const session = await h.session();
  if (/no loopback/.test(await session.dial(8001).catch(String))) return; // as in a default container
  const source = `require("http").createServer((q, a) => q.pipe(a)).listen(8000, "127.0.0.1", () => console.log("up"))`;
  await once(session.spawn(["node", "-e", source]).stdout, "data");
  await assert.rejects(session.dial(8001), { code: "unreachable" });

  const raw = await session.dial(8000);
  raw.write("POST / HTTP/1.0\r\nContent-Length: 4\r\n\r\nping");
  assert.match(await text(raw), /200 OK[^]*ping$/);
  if (process.versions.bun) return; // its client opens its own connections

  const socket = await session.dial(8000);
  const body = "x".repeat(1 << 20);
  const [response] = await once(
    request({ method: "POST", port: 8000, timeout: 60_000, createConnection: () => socket }).end(body),
    "response",
  );
  assert.equal(await text(response), body);
  await until(() => socket.destroyed);
});

test("streams that break after an abort leave the run canceled, as when a server's client has gone", async ({ open }) => {
  const h = await open();
  const controller = new AbortController();
  const stdin = new Readable({ read() {} });
  const stdout = () => {
    controller.abort();
    stdin.destroy(new Error("reset"));
    throw new Error("gone");
  };
  assert.equal((await h.run(WAITS, { stdin, stdout, signal: controller.signal })).error.code, "canceled");
});
