// Generated programs, whose logs hold every event, callback and result, and the tick in which it came.
import { Duplex, PassThrough, Readable, Transform, Writable, finished, pipeline } from "node:stream";
import { see, random } from "parity";

const rounds = 60;
const turn = () => new Promise((resolve) => setImmediate(resolve));
const chance = (one) => random.below(one) === 0;
const show = (value) => (value instanceof Error ? `!${value.code ?? value.message}` : typeof value === "object" && value?.length >= 0 ? `<${value}>` : `${value}`);

// Each choice is made before the program runs, so that one difference doesn't spoil the programs after it.
function dice() {
  const rolls = Array.from({ length: 61 }, () => random.below(5040));
  let next = 0;
  return (limit) => rolls[next++ % rolls.length] % limit;
}

function optionsFor(kind, name, log) {
  const roll = dice();
  const timing = random.below(4);
  const soon = (work) => [() => work(), () => process.nextTick(work), () => setImmediate(work)][timing === 3 ? roll(3) : timing]();
  const mishap = () => (roll(25) === 0 ? new Error(`${name} failed`) : undefined);
  const hook = (what) => (...args) => {
    const callback = args.pop();
    log(name, what, ...args.map((arg) => (Array.isArray(arg) ? arg.map(({ chunk }) => chunk).join("+") : arg)));
    soon(() => callback(mishap() ?? (what === "_destroy" ? args[0] : undefined)));
  };
  const options = { highWaterMark: random.pick([0, 1, 2, 5, undefined]), objectMode: chance(3) };
  if (chance(8)) options.autoDestroy = false;
  if (chance(6)) options.construct = hook("_construct");
  if (chance(4)) options.destroy = hook("_destroy");
  if (kind === Readable || kind === Duplex) {
    let left = random.below(6);
    if (chance(5) && !options.objectMode) options.encoding = "utf8";
    options.read = function (size) {
      log(name, "_read", size);
      soon(() => log(name, "pushed", this.push(left-- > 0 ? "abcd".slice(roll(4)) : null)));
    };
  }
  if (kind === Writable || kind === Duplex) {
    options.write = hook("_write");
    if (chance(3)) options.writev = hook("_writev");
    if (chance(3)) options.final = hook("_final");
    if (chance(4)) options.allowHalfOpen = false;
  }
  if (kind === Transform) {
    options.transform = (chunk, _, callback) => (log(name, "_transform", chunk), soon(() => callback(mishap(), roll(4) ? chunk : undefined)));
    if (chance(2)) options.flush = (callback) => (log(name, "_flush"), soon(() => callback(mishap(), "last")));
  }
  return options;
}

function make(kind, name, log) {
  const stream = new kind(optionsFor(kind, name, log));
  for (const event of ["end", "finish", "prefinish", "close", "error", "drain", "pause", "resume"]) {
    stream.on(event, (...args) => log(name, event, ...args));
  }
  return stream;
}

const reads = [
  (s, log) => s.on("data", (chunk) => log("data", chunk)) === s,
  (s, log) => s.on("readable", () => log("readable", s.read())) === s,
  (s, log) => s.once("readable", () => log("readable once")) === s,
  (s) => s.read(),
  (s) => s.read(2),
  (s) => s.read(0),
  (s) => s.pause().isPaused(),
  (s) => s.resume().isPaused(),
  (s) => s.unshift("u"),
];
const writes = [
  (s) => s.write("x"),
  (s) => s.write("yz"),
  (s, log) => s.write("123", (error) => log("written", error ?? null)),
  (s, log) => s.write("4", (error) => log("written", error ?? null)),
  (s) => s.cork(),
  (s) => s.uncork(),
  (s) => s.end() === s,
  (s, log) => s.end("e", (error) => log("ended", error ?? null)) === s,
];
const others = [
  (s) => s.destroy() === s,
  (s) => s.destroy(new Error("destroyed")) === s,
  (s, log) => void finished(s, (error) => log("finished", error)),
  (s, log) => void finished(s, (error) => log("finished", error)),
];
const properties = `readable readableFlowing readableLength readableEnded readableAborted readableDidRead destroyed closed errored
  writable writableLength writableEnded writableFinished writableNeedDrain writableCorked`.split(/\s+/);

// Runs steps, with a turn of the loop after some, and gives the log.
async function perform(build) {
  const lines = [];
  const log = (...parts) => void lines.push(parts.map(show).join(" "));
  const steps = [];
  await new Promise((resolve) => setImmediate(() => resolve(steps.push(...build(log)))));
  for (const batch of steps) {
    await new Promise((resolve) => setImmediate(() => {
      batch();
      const tick = (count) => count < 4 && process.nextTick(() => (log("tick"), tick(count + 1)));
      tick(0);
      resolve();
    }));
  }
  for (let seen = -1; seen !== lines.length; await turn(), await turn()) seen = lines.length;
  return lines.join("; ");
}

for (const [kind, actions] of [[Readable, reads], [Writable, writes], [Duplex, [...reads, ...writes]], [Transform, [...reads, ...writes]]]) {
  for (let round = 0; round < rounds; round++) {
    see(`${kind.name} ${round}`, () => perform((log) => {
      const stream = make(kind, "s", log);
      const batch = () => {
        const chosen = Array.from({ length: 1 + random.below(4) }, () => random.pick(chance(9) ? others : actions));
        return () => chosen.forEach((action) => log(`#${[...reads, ...writes, ...others].indexOf(action)}`, action(stream, log)));
      };
      batch()();
      return [batch(), batch(), () => log(...properties.map((name) => stream[name]))];
    }));
  }
}

for (let round = 0; round < rounds; round++) {
  see(`pipe ${round}`, () => perform((log) => {
    const [source, middle] = [make(Readable, "r", log), make(random.pick([Transform, PassThrough]), "t", log)];
    const sinks = ["v", "w"].slice(random.below(2)).map((name) => make(Writable, name, log));
    source.pipe(middle);
    for (const sink of sinks) middle.pipe(sink, { end: !chance(6) });
    return [random.pick([() => {}, () => {}, () => middle.unpipe(sinks[0]), () => source.unpipe(), () => sinks[0].destroy()])];
  }));
  see(`pipeline ${round}`, () => perform((log) => {
    const streams = [make(Readable, "r", log), ...(chance(2) ? [make(Transform, "t", log)] : []), make(random.pick([Writable, Writable, Duplex]), "w", log)];
    pipeline(streams, (error) => log("callback", error));
    const victim = random.pick(streams);
    // If a source is destroyed with no error and unread data, Node never calls back. We do.
    return [random.pick([() => {}, () => {}, () => streams.at(-1).destroy(), () => victim.destroy(new Error("cut"))])];
  }));
}
