// Makes awaited calls to a forked child, one after another, and prints how many milliseconds they took.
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
  (async () => {
    await call(0, { n: 0 });
    const began = performance.now();
    for (let n = 1; n <= Number(process.argv[2]); n++) {
      if ((await call(n, { n })).n !== n) throw new Error("a wrong answer");
    }
    console.log(performance.now() - began);
    child.disconnect();
  })();
}
