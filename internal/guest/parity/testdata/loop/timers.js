import { see, random } from "parity";
import timers from "node:timers";
import promises from "node:timers/promises";

const nap = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

// Trees of ticks, microtasks and immediates, whose order doesn't depend on the clock.
const ways = {
  tick: (f) => process.nextTick(f),
  microtask: (f) => queueMicrotask(f),
  promise: (f) => Promise.resolve().then(f),
  immediate: (f) => setImmediate(f),
};
const grow = (depth) => Array.from({ length: depth && random.below(4) }, () => [random.pick(Object.keys(ways)), grow(depth - 1)]);
for (let i = 0; i < 60; i++) {
  const tree = grow(4);
  const root = random.pick([setTimeout, ...Object.values(ways)]);
  see(`order ${i}`, () => {
    const order = [];
    let left = 1;
    return new Promise((resolve) => {
      const visit = (path, children) => {
        order.push(path);
        left += children.length;
        children.forEach(([way, rest], n) => ways[way](() => visit(`${path}.${way[0]}${n}`, rest)));
        if (--left === 0) resolve(order);
      };
      root(() => visit("", tree));
    });
  });
}

see("immediates don't starve a timer", () => {
  let done = false;
  setTimeout(() => (done = true), 1);
  return new Promise(function spin(resolve) {
    setImmediate(() => (done ? resolve(true) : spin(resolve)));
  });
});
see("a timer's methods", () => {
  const timer = setTimeout(() => {}, 1e6);
  return [timer.constructor.name, timer.hasRef(), timer.unref() === timer, timer.hasRef(), timer.ref().hasRef(), typeof +timer, timer.close() === timer];
});
see("an immediate's methods", () => {
  const immediate = setImmediate(() => {});
  return [immediate.constructor.name, immediate.hasRef(), immediate.unref().hasRef(), immediate.ref().hasRef(), clearImmediate(immediate), immediate.hasRef()];
});
see("ways to clear", async () => {
  const ran = [];
  const clears = [clearTimeout, clearInterval, (t) => clearTimeout(+t), (t) => clearInterval(`${t}`), (t) => t.close(), (t) => t.close().refresh()];
  for (const [i, clear] of clears.entries()) for (const start of [setTimeout, setInterval]) clear(start(() => ran.push(i), 1));
  for (const nothing of [undefined, null, 0, "x", {}]) clearTimeout(nothing);
  await nap(5);
  return ran;
});
see("this and arguments", () =>
  new Promise((resolve) => {
    const timer = setTimeout(function (...args) { resolve([this === timer, args]); }, 1, "a", 2);
  }));
see("refresh runs a timer again", () =>
  new Promise((resolve) => {
    let runs = 0;
    const timer = setTimeout(() => (++runs === 1 ? timer.refresh() : runs === 2 ? setImmediate(() => timer.refresh()) : resolve(runs)), 1);
  }));
see("an interval clears itself by its number", () =>
  new Promise((resolve) => {
    let runs = 0;
    const id = +setInterval(() => ++runs === 3 && (clearInterval(id), nap(5).then(() => resolve(runs))), 1);
  }));
for (const start of [setTimeout, setInterval, setImmediate, queueMicrotask, process.nextTick]) see("no callback", () => start("code"));

see("the module", () => [timers.setTimeout === setTimeout, timers.clearImmediate === clearImmediate, timers.promises.setTimeout === promises.setTimeout]);
see("promisify's hook", () => setTimeout[Symbol.for("nodejs.util.promisify.custom")](1, "value"));
see("promises", () => Promise.all([promises.setTimeout(1, "a"), promises.setImmediate("b"), promises.scheduler.wait(1), promises.scheduler.yield()]));
for (const options of [null, 1, { signal: 1 }, { ref: 1 }, { signal: AbortSignal.abort() }]) {
  see("options of setTimeout", () => promises.setTimeout(1, 1, options));
  see("options of setImmediate", () => promises.setImmediate(1, options));
  see("options of setInterval", () => promises.setInterval(1, 1, options).next());
}
see("an abort's cause", () => {
  const controller = new AbortController();
  setImmediate(() => controller.abort("why"));
  return promises.setTimeout(1e6, 1, controller).catch((error) => [error, error.message, error.cause]);
});
see("an interval's values", async () => {
  const values = [];
  for await (const value of promises.setInterval(1, "v")) if (values.push(value) === 3) break;
  return values;
});
see("an aborted interval", () => {
  const controller = new AbortController();
  setImmediate(() => controller.abort());
  return promises.setInterval(1e6, 1, controller).next();
});
