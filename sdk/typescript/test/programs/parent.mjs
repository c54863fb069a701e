// A program that leaves hutch open, in the way that its argument names. It first prints the id of its hutch process.
import { once } from "node:events";
import { Worker, isMainThread, parentPort } from "node:worker_threads";
import { open } from "../../dist/import.mjs";

const ways = {
  async idle(h) {
    await h.session();
    await h.plugin(new URL("../../../testdata/project/plugins/p", import.meta.url), { onEvent() {} });
    // Nothing awaits this, and the program must stay for it.
    void h.run(["sh", "-c", "sleep 0.05; echo late"]).then((res) => console.log(res.stdout));
  },
  async busy(h) {
    await h.run(["sleep", "60"]);
  },
  async interrupted(h) {
    const cat = h.spawn(["cat"], { stdout: process.stdout });
    process.on("SIGINT", () => cat.stdin.end("served"));
  },
  async reading(h) {
    console.log((await h.run(["echo", "done"], { stdin: process.stdin })).stdout);
  },
  async threads() {
    const worker = new Worker(new URL(import.meta.url));
    console.log(...(await once(worker, "message")));
  },
};

const h = await open({ base: "roomy" });
if (isMainThread) {
  const going = ways[process.argv[2]](h);
  console.log(String(h.pid));
  await going;
} else {
  parentPort.postMessage((await h.run(["echo", "from a thread"])).stdout);
}
