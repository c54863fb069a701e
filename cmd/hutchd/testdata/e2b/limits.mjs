// The tenant may have two machines, each with 256 MiB of memory and 16 MiB of files.
import assert from "node:assert/strict";
import { test } from "node:test";
import { CommandExitError, NotEnoughSpaceError, RateLimitError } from "e2b";
import { create, failure, sh } from "./harness.mjs";

test("the ceiling's limits hold, and the sandbox outlives meeting them", async (t) => {
  const sandbox = await create(t);
  assert.equal((await sandbox.getInfo()).memoryMB, 256);
  await failure(sandbox.files.write("large", new ArrayBuffer(20 << 20)), NotEnoughSpaceError);
  const hoard = "python3 -c \"import time; held = b'x' * (512 << 20); time.sleep(30)\"";
  assert.match((await failure(sandbox.commands.run(hoard), CommandExitError)).message, /memory/);
  assert.equal(await sh(sandbox, "echo alive"), "alive\n");
});

test("a sandbox too many is refused, until another has ended", async (t) => {
  const [first] = [await create(t), await create(t)];
  await failure(create(t, { retries: 0 }), RateLimitError);
  await first.kill();
  assert.equal(await sh(await create(t), "echo room"), "room\n");
});
