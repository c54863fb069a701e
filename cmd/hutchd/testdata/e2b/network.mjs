// The driver has three servers on loopback. The ceiling allows the first two.
import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { ALL_TRAFFIC, SandboxError } from "e2b";
import { create, failure, owned, setting, sh } from "./harness.mjs";

const servers = setting("SERVERS").split(" ");
const [first, second, forbidden] = servers;

/** @param {import("e2b").Sandbox} sandbox */
async function reached(sandbox) {
  const output = await sh(sandbox, `for server in ${servers.join(" ")}; do curl --silent --max-time 20 $server; done; true`);
  return output.split("\n").filter(Boolean);
}

/** @param {string} server */
const address = (server) => server.split(":")[0];

describe("the network", { concurrency: 4 }, () => {
  test("by default is all that the ceiling allows", async (t) => {
    assert.deepEqual(await reached(await create(t)), [first, second]);
    assert.deepEqual(await reached(await create(t, { network: { allowOut: [ALL_TRAFFIC] } })), [first, second]);
    assert.equal(await (await fetch(`http://${forbidden}`)).text(), `${forbidden}\n`);
  });

  test("is narrowed by create, for forks too", async (t) => {
    assert.deepEqual(await reached(await create(t, { allowInternetAccess: false })), []);
    assert.deepEqual(await reached(await create(t, { network: { denyOut: [address(first)] } })), [second]);
    const sandbox = await create(t, { network: { allowOut: [address(first)], denyOut: [ALL_TRAFFIC] } });
    assert.deepEqual(await reached(sandbox), [first]);
    assert.deepEqual(await reached(owned(t, (await sandbox.fork())[0])), [first]);
  });

  test("changes while the sandbox runs, and stays so after a pause to disk", async (t) => {
    const sandbox = await create(t, { allowInternetAccess: false });
    await sandbox.updateNetwork({});
    assert.deepEqual(await reached(sandbox), [first, second]);
    await sandbox.updateNetwork({ allowInternetAccess: false });
    assert.deepEqual(await reached(sandbox), []);
    await sandbox.updateNetwork({ allowOut: [address(second)], denyOut: ({ allTraffic }) => [allTraffic] });
    assert.deepEqual(await reached(sandbox), [second]);
    assert.deepEqual((await sandbox.getInfo()).network?.allowOut, [address(second)]);
    await sandbox.pause({ keepMemory: false });
    assert.deepEqual(await reached(await sandbox.connect()), [second]);
  });

  test("is never wider than the ceiling", async (t) => {
    const network = { allowOut: [address(forbidden)] };
    assert.ok((await failure(create(t, { network }), SandboxError)).message.includes(address(forbidden)));
    const sandbox = await create(t);
    await failure(sandbox.updateNetwork(network), SandboxError);
    assert.deepEqual(await reached(sandbox), [first, second]);
  });
});
