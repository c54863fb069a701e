import assert from "node:assert/strict";
import { once } from "node:events";
import { describe, test } from "node:test";
import { create, dial, eventually, pass, serve, setting, sh, visit } from "./harness.mjs";

describe("previews", { concurrency: 2 }, () => {
  test("a private preview needs its own sandbox's token, which the guest never sees", async (t) => {
    const [sandbox, other] = [await create(t), await create(t)];
    await serve(sandbox);
    const host = sandbox.getHost(3000);
    assert.equal(host, `3000-${sandbox.sandboxId}.localhost:${new URL(setting("E2B_API_URL")).port}`);
    for (const headers of [{}, pass(other), { "X-API-Key": setting("E2B_API_KEY") }]) {
      assert.ok([401, 403].includes((await visit(host, { headers })).status));
    }
    const { body } = await visit(host, { method: "PUT", path: "/a%2Fb?c=d", body: "sent", headers: { ...pass(sandbox), "X-Mine": "kept" } });
    const seen = JSON.parse(body);
    assert.deepEqual([seen.method, seen.url, seen.body, seen.headers["x-mine"], seen.headers.host], ["PUT", "/a%2Fb?c=d", "sent", "kept", host]);
    assert.ok(!body.includes(String(sandbox.trafficAccessToken)), body);
  });

  test("a token in the URL becomes a cookie, which the guest never sees", async (t) => {
    const sandbox = await create(t);
    await serve(sandbox);
    const host = sandbox.getHost(3000);
    const first = await visit(host, { path: `/page?a=b&e2b-traffic-access-token=${sandbox.trafficAccessToken}`, headers: { accept: "text/html" } });
    assert.equal(new URL(first.headers.location, `http://${host}`).href, `http://${host}/page?a=b`);
    const [cookie] = first.headers["set-cookie"];
    assert.match(cookie, /HttpOnly/);
    const { body } = await visit(host, { headers: { cookie: `mine=kept; ${cookie.split(";")[0]}` } });
    assert.equal(JSON.parse(body).headers.cookie, "mine=kept");
  });

  test("a public preview is open, and is never the API", async (t) => {
    const sandbox = await create(t, { network: { allowPublicTraffic: true } });
    await serve(sandbox);
    for (const path of ["/", "/v2/sandboxes", "/v1/machines", "/health"]) {
      const { body } = await visit(sandbox.getHost(3000), { path, headers: { "X-API-Key": setting("E2B_API_KEY") } });
      assert.equal(JSON.parse(body).url, path);
      assert.ok(!body.includes(setting("E2B_API_KEY")), body);
    }
  });

  test("maskRequestHost changes the Host that the guest sees", async (t) => {
    const sandbox = await create(t, { network: { maskRequestHost: "localhost:${PORT}" } });
    await serve(sandbox);
    assert.equal(JSON.parse((await visit(sandbox.getHost(3000), { headers: pass(sandbox) })).body).headers.host, "localhost:3000");
  });

  test("httpsPorts reaches a server that speaks TLS", async (t) => {
    const sandbox = await create(t, { network: { httpsPorts: [3000] } });
    await sh(sandbox, "openssl req -x509 -newkey ed25519 -noenc -subj /CN=guest -keyout key -out certificate");
    await sh(sandbox, "openssl s_server -key key -cert certificate -accept 3000 -www >/dev/null 2>&1 &");
    await eventually(async () => assert.match((await visit(sandbox.getHost(3000), { headers: pass(sandbox) })).body, /s_server/));
  });

  test("an upgraded connection carries bytes both ways", async (t) => {
    const sandbox = await create(t);
    await serve(sandbox);
    const request = dial(sandbox.getHost(3000), { headers: { ...pass(sandbox), connection: "Upgrade", upgrade: "websocket" } }).end();
    request.on("response", ({ statusCode }) => request.destroy(new Error(`got ${statusCode}`)));
    const [, socket] = await once(request, "upgrade");
    socket.write("echo");
    assert.equal(String(await once(socket, "data")), "echo");
    socket.destroy();
  });

  test("a closed port and a killed sandbox say which they are", async (t) => {
    const sandbox = await create(t);
    const closed = await visit(sandbox.getHost(3000), { headers: pass(sandbox) });
    await sandbox.kill();
    const killed = await visit(sandbox.getHost(3000), { headers: pass(sandbox) });
    assert.deepEqual([closed.status, killed.status], [502, 502]);
    assert.match(closed.body, /port/);
    assert.match(killed.body, /was not found/);
  });
});
