// Calls a tool as many times as the context says, one call after another, and gives the nanoseconds that this took when warm.
async function loop() {
  for (let n = 1; n <= context; n++) {
    if ((await bench.echo({ n })).n !== n) throw new Error("a wrong answer");
  }
}

await loop();
const began = performance.now();
await loop();
return Math.round((performance.now() - began) * 1e6);
