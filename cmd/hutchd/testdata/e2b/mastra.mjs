import assert from "node:assert/strict";
import { test } from "node:test";
import { E2BSandbox } from "@mastra/e2b";
import { listed, transcript } from "./harness.mjs";

test("Mastra's adapter starts, uses, pauses, finds again and destroys a sandbox", async () => {
  const options = { id: "agent", template: "base", env: { A: "variable" } };
  const first = new E2BSandbox(options);
  await first.writeFiles([{ path: "/home/user/main.js", content: "console.log(6 * 7, process.env.A)" }]);
  const result = await first.executeCommand?.("node", ["main.js"]);
  assert.deepEqual([result?.success, result?.stdout], [true, "42 variable\n"]);
  assert.equal((await first.executeCommand?.("exit 3"))?.exitCode, 3);

  const out = transcript();
  const process = await first.processes.spawn("cat", { onStdout: out.add });
  await process.sendStdin("echo\n");
  await out.shows(/echo/);
  assert.equal(await process.kill(), true);

  const { sandboxId } = first.e2b;
  await first.stop();
  assert.deepEqual(await listed({ query: { state: ["paused"] } }), [sandboxId]);
  const second = new E2BSandbox(options);
  assert.equal((await second.executeCommand?.("node main.js"))?.stdout, "42 variable\n");
  assert.equal(second.e2b.sandboxId, sandboxId);
  await second.destroy();
  assert.deepEqual(await listed(), []);
});

test("with no template it would build one, and is told what to name", async () => {
  await assert.rejects(new E2BSandbox().start(), /builds no templates, so name "base"/);
});
