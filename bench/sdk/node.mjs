// The driver for the TypeScript SDK. doc.go says what it is asked.
import assert from "node:assert/strict";
import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { createInterface } from "node:readline";

import { open } from "../../sdk/typescript/dist/import.mjs";

const h = await open(JSON.parse(process.argv[2]));

/** @param {() => unknown} work */
async function timed(work) {
  const began = process.hrtime.bigint();
  await work();
  return Number(process.hrtime.bigint() - began);
}

/** @param {Awaited<ReturnType<typeof h.run>>} result */
function enforced(result) {
  assert(result.ok && result.killVerified && result.sandbox.downgrades.length === 0, result.error?.message);
  return result;
}

/** @type {Record<string, (...args: any[]) => Promise<number>>} */
const turns = {
  async open() {
    const began = process.hrtime.bigint();
    const another = await open();
    const took = process.hrtime.bigint() - began;
    await another.close();
    return Number(took);
  },
  run: () => timed(async () => enforced(await h.run(["/bin/true"]))),
  script: () => timed(async () => assert.equal(enforced(await h.script({ source: "return 1" })).value, 1)),
  async calls(/** @type {string} */ source, /** @type {number} */ calls) {
    const tools = { bench: { echo: (/** @type {{n: number}} */ { n }) => ({ n }) } };
    return Number(enforced(await h.script({ source, context: calls, tools, budget: { calls: 2 * calls } })).value);
  },
  stream: (/** @type {number} */ left, /** @type {string[]} */ argv) =>
    timed(async () => {
      enforced(await h.run(argv, { stdout: (bytes) => void (left -= bytes.length) }));
      assert.equal(left, 0);
    }),
  spawn: (/** @type {string[]} */ [program, ...args]) => timed(() => assert.equal(spawnSync(program, args).status, 0)),
  pipe: (/** @type {number} */ left, /** @type {string[]} */ [program, ...args]) =>
    timed(async () => {
      const child = spawn(program, args);
      child.stdout.on("data", (bytes) => (left -= bytes.length));
      await once(child, "close");
      assert.equal(left, 0);
    }),
};

for await (const line of createInterface({ input: process.stdin })) {
  const [name, ...args] = JSON.parse(line);
  console.log(String(await turns[name](...args)));
}
await h.close();
