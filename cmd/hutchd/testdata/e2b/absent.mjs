import assert from "node:assert/strict";
import { test } from "node:test";
import { Sandbox, Secret, Template, Volume } from "e2b";
import { create, listed, newest } from "./harness.mjs";

test("options of create that hutchd lacks are refused, and make no sandbox", async () => {
  /** @type {[import("e2b").SandboxOpts, RegExp][]} */
  const refusals = [
    [{ volumeMounts: { "/data": "name" } }, /no volumes; .*snapshot/],
    [{ mcp: {} }, /no MCP gateway; /],
    [{ iam: { tokens: { name: Secret.iamToken({ audience: "audience", tokenType: "JWT-SVID" }) } } }, /no identities/],
    [{ network: { rules: { "api.test": [{ transform: { headers: { a: "b" } } }] } } }, /network\.rules; /],
    [{ network: { egressProxy: { address: "proxy.test:1080" } } }, /no egressProxy/],
  ];
  if (newest) refusals.push([{ network: { dnsServers: ["192.0.2.1"] } }, /no dnsServers/]);
  for (const [options, sentence] of refusals) await assert.rejects(Sandbox.create(options), sentence);
  assert.deepEqual(await listed(), []);
});

test("volumes", async () => {
  for (const call of /** @type {const} */ (["create", "connect", "getInfo", "destroy"])) await assert.rejects(Volume[call]("name"), /no volumes/);
  await assert.rejects(Volume.list(), /no volumes/);
});

test("secrets", async () => {
  for (const call of /** @type {const} */ (["create", "update"])) await assert.rejects(Secret[call]("name", "value"), /--secret/);
  for (const call of /** @type {const} */ (["getInfo", "exists", "destroy"])) await assert.rejects(Secret[call]("name"), /--secret/);
  await assert.rejects(Secret.list().nextItems(), /--secret/);
});

test("templates are not built or tagged", async () => {
  assert.deepEqual([await Template.exists("base"), await Template.aliasExists("unbuilt")], [true, false]);
  const template = Template().fromTemplate("base").runCmd("true");
  for (const call of [
    () => Template.build(template, "name"),
    () => Template.buildInBackground(template, "name"),
    () => Template.getBuildStatus({ templateId: "base", buildId: "build" }),
    () => Template.assignTags("base", "tag"),
    () => Template.getTags("base"),
    () => Template.removeTags("base", "tag"),
  ]) {
    await assert.rejects(call(), /builds no templates/);
  }
});

if (newest) {
  test("a snapshot with memory", async (t) => {
    await assert.rejects((await create(t)).createSnapshot({ mode: "full" }), /no memory/);
  });
}
