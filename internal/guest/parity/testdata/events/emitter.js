import EventEmitter, { addAbortListener, errorMonitor, getEventListeners, getMaxListeners, on, once, setMaxListeners } from "node:events";
import { see, random } from "parity";

const turn = () => new Promise((resolve) => setTimeout(resolve));

for (let round = 0; round < 120; round++) {
  see(`generated ${round}`, () => {
    const log = [];
    const emitter = new EventEmitter().setMaxListeners(0);
    const names = ["a", "b", "error", "newListener", "removeListener", errorMonitor];
    let [depth, clearing] = [0, false];
    const listeners = [0, 1, 2, 3].map((id) =>
      Object.assign(function (...args) {
        log.push([id, this === emitter, ...args.map((arg) => (typeof arg === "function" ? `f${arg.id}` : String(arg)))]);
        // Node's removeAllListeners throws if the list shrinks under it.
        if (id === 3 && depth++ < 6 && !clearing) act();
      }, { id }));
    function clear(which) {
      clearing = true;
      if (emitter.listenerCount("removeListener") < 2) emitter.removeAllListeners(...which);
      clearing = false;
    }
    function act() {
      const [name, listener] = [random.pick(names), random.pick(listeners)];
      const add = ["on", "on", "once", "prependListener", "prependOnceListener", "off", "off"];
      const choice = random.below(13);
      try {
        if (choice < add.length) log.push(emitter[add[choice]](name, listener) === emitter);
        else if (choice < 11) log.push(emitter.emit(random.pick(names.slice(0, 3)), 1, 2));
        else if (choice === 11) clear(random.below(4) ? [name] : []);
        else log.push(emitter.listeners(name).map((f) => f.id), emitter.listenerCount(name, listener), emitter.rawListeners(name).length);
      } catch (error) {
        log.push(error);
      }
    }
    for (let i = 0; i < 30; i++) act();
    return [log, emitter.eventNames().map(String), emitter._eventsCount];
  });
}

see("called on an object", () => {
  function Old() {
    EventEmitter.call(this);
  }
  Old.prototype = new EventEmitter();
  const [a, b] = [new Old(), new Old()];
  a.on("x", () => {});
  return [a.emit("x"), b.emit("x"), a instanceof EventEmitter, Object.keys(a)];
});
see("as a mixin", () => {
  const target = Object.assign(() => {}, EventEmitter.prototype);
  const before = [target.emit("x"), target.listeners("x"), target.eventNames(), target.off("x", target) === target];
  return [before, target.once("x", () => {}).emit("x"), target.emit("x"), Object.keys(EventEmitter.prototype).sort()];
});
see("names of Object's", () => ["__proto__", "toString"].map((name) => [new EventEmitter().emit(name), new EventEmitter().on(name, () => {}).emit(name)]));

for (const bad of [undefined, null, -1, NaN, "1", {}]) {
  see(`on ${bad}`, () => void new EventEmitter().on("x", bad));
  see(`once ${bad}`, () => void new EventEmitter().once("x", bad));
  see(`limit ${bad}`, () => void new EventEmitter().setMaxListeners(bad));
  see(`error ${bad}`, () => new EventEmitter().emit("error", bad));
  see(`signal ${bad}`, () => bad === undefined || once(new EventEmitter(), "x", { signal: bad }));
  see(`emitter ${bad}`, () => bad === undefined || bad === null || once(bad, "x"));
}

see("limits", () => {
  const [emitter, target] = [new EventEmitter(), new EventTarget()];
  const before = [getMaxListeners(emitter), EventEmitter.defaultMaxListeners];
  setMaxListeners(3, emitter, target);
  return [before, getMaxListeners(emitter), getMaxListeners(target)];
});
see("getEventListeners", () => {
  const target = new EventTarget();
  target.addEventListener("x", turn);
  return [getEventListeners(target, "x")[0] === turn, getEventListeners(target, "y"), getEventListeners(new EventEmitter().once("x", turn), "x")[0] === turn];
});
see("captureRejections", async () => {
  const log = [];
  const [plain, custom] = [0, 1].map(() => new EventEmitter({ captureRejections: true }).on("x", () => Promise.reject("no")));
  plain.on("error", (error) => log.push(error)).emit("x");
  custom[Symbol.for("nodejs.rejection")] = (...args) => log.push(args);
  custom.emit("x", 1);
  await turn();
  return log;
});

const endings = {
  event: (emitter) => emitter.emit("x", 1, 2),
  error: (emitter) => emitter.emit("error", new RangeError()),
  abort: (_, controller) => controller.abort("why"),
};
for (const [name, end] of Object.entries(endings)) {
  see(`once, ${name}`, async () => {
    const [emitter, controller] = [new EventEmitter(), new AbortController()];
    const waiting = once(emitter, "x", { signal: controller.signal }).catch((error) => [error, error.cause]);
    end(emitter, controller);
    return [await waiting, emitter.eventNames()];
  });
  see(`on, ${name}`, async () => {
    const [emitter, controller, log] = [new EventEmitter(), new AbortController(), []];
    const events = on(emitter, "x", { signal: controller.signal, close: ["end"] });
    emitter.emit("x", 0);
    setTimeout(() => (end(emitter, controller), emitter.emit("end")));
    try {
      for await (const args of events) log.push(args);
    } catch (error) {
      log.push(error);
    }
    return [log, await events.next(), emitter.eventNames()];
  });
}
see("on, with water marks", async () => {
  const log = [];
  const emitter = Object.assign(new EventEmitter(), { pause: () => log.push("pause"), resume: () => log.push("resume") });
  const events = on(emitter, "x", { highWaterMark: 2 });
  for (let i = 0; i < 4; i++) log.push(emitter.emit("x", i));
  for (let i = 0; i < 4; i++) log.push(await events.next());
  return [log, await events.return()];
});
see("once, aborted before", () => once(new EventEmitter(), "x", { signal: AbortSignal.abort() }));
see("once, of an EventTarget", async () => {
  const target = new EventTarget();
  setTimeout(() => target.dispatchEvent(new Event("x")));
  return (await once(target, "x"))[0].type;
});
see("addAbortListener", () => new Promise((resolve) => addAbortListener(AbortSignal.abort(), () => resolve("called"))));
