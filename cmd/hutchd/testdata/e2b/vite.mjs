import assert from "node:assert/strict";
import { realpathSync } from "node:fs";
import { test } from "node:test";
import { chromium } from "playwright-core";
import { create, setting, transcript } from "./harness.mjs";

/** @param {string} word */
const app = (word) => `document.querySelector("h1").textContent = "${word}"; import.meta.hot.accept();`;

test("Chromium sees Vite's hot reload through a private preview", async (t) => {
  const sandbox = await create(t);
  await sandbox.files.write([
    { path: "app/index.html", data: '<h1></h1><input><script type="module" src="/main.js"></script>' },
    { path: "app/main.js", data: app("before") },
  ]);
  const log = transcript();
  const vite = `${process.execPath} ${realpathSync("node_modules/vite/bin/vite.js")}`;
  await sandbox.commands.run(`${vite} --port 5173`, { background: true, cwd: "app", timeoutMs: 0, onStdout: log.add, onStderr: log.add });
  await log.shows(/ready in/);

  const args = ["--disable-gpu", "--disable-quic", "--host-resolver-rules=MAP *.localhost 127.0.0.1, MAP * ~NOTFOUND"];
  const browser = await chromium.launch({ executablePath: setting("CHROMIUM"), args });
  t.after(() => browser.close());
  const page = await browser.newPage();
  const messages = transcript();
  page.on("console", (message) => messages.add(message.text()));
  const url = `http://${sandbox.getHost(5173)}/`;
  assert.equal((await (await browser.newPage()).goto(url))?.ok(), false);

  await page.goto(`${url}?e2b-traffic-access-token=${sandbox.trafficAccessToken}`);
  await page.getByText("before").waitFor();
  assert.deepEqual([page.url(), await page.evaluate("document.cookie")], [url, ""]);
  await messages.shows(/\[vite\] connected/);
  await page.fill("input", "typed");

  await sandbox.files.write("app/main.js", app("after"));
  await page.getByText("after").waitFor();
  assert.equal(await page.inputValue("input"), "typed", "the page was loaded again");
});
