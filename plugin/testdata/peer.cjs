// What plugins are measured against: bare workers of child_process.fork. It answers each line on stdin.
"use strict";

if (process.argv[2] === "worker") {
  const hooks = { echo: async (/** @type {unknown} */ input) => input };
  process.on("message", async (/** @type {any} */ { id, input }) => process.send?.({ id, result: await hooks.echo(input) }));
  process.send?.({ hooks: Object.keys(hooks) });
} else {
  serve().then(() => process.exit());
}

async function serve() {
  // These are loaded here, so that a worker's start and memory do not include them.
  const { fork } = require("node:child_process");
  const { once } = require("node:events");
  const { createInterface } = require("node:readline");
  /** @type {any} */
  let worker;
  /** @type {(message: unknown) => void} */
  let settle = () => {};
  for await (const line of createInterface({ input: process.stdin })) {
    const [command, argument] = line.split(" ");
    if (command === "load") {
      worker = fork(__filename, ["worker"], { stdio: ["ignore", "ignore", "inherit", "ipc"] });
      await once(worker, "message");
      worker.on("message", (/** @type {unknown} */ message) => settle(message));
    }
    for (let n = 0; command === "call" && n < Number(argument); n++) {
      await new Promise((resolve) => {
        settle = resolve;
        worker.send({ id: n, hook: "echo", input: { n } });
      });
    }
    console.log("done");
    if (argument === "drop") worker.kill("SIGKILL");
  }
}
