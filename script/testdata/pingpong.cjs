// Makes awaited calls to a forked child, one after another, and prints how many nanoseconds they took when warm.
"use strict";

if (process.send) {
  process.on("message", ({ id, args }) => process.send({ id, result: args }));
} else {
  const child = require("node:child_process").fork(__filename);
  let answered;
  child.on("message", ({ result }) => answered(result));
  const call = (id, args) =>
    new Promise((resolve) => {
      answered = resolve;
      child.send({ id, args });
    });
  const loop = async () => {
    for (let n = 1, calls = Number(process.argv[2]); n <= calls; n++) {
      if ((await call(n, { n })).n !== n) throw new Error("a wrong answer");
    }
  };
  (async () => {
    await loop();
    const began = performance.now();
    await loop();
    console.log(String(Math.round((performance.now() - began) * 1e6)));
    child.disconnect();
  })();
}
