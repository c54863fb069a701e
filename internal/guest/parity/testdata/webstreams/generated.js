// peer: deno
// Random programs of calls on streams. Each logs what its hooks saw, and how every promise had settled after each step.
// The peer isn't Node 20, whose pipes go on reading after their signal, and may report a write's error in place of the first.
import { see, random } from "parity";

const settle = () => new Promise(setImmediate);

function show(value) {
  if (value instanceof Error) return value.name;
  if (ArrayBuffer.isView(value)) return `${value.constructor.name}(${value.byteOffset}:${value})`;
  if (Array.isArray(value)) return `[${value.map(show)}]`;
  return value?.done === undefined ? `${value}` : `${value.done ? "done " : ""}${show(value.value)}`;
}

class Trial {
  log = [];
  #outcomes = [];
  #waiting = [];
  #count = 0;
  #watched = 0;

  next = () => ++this.#count;

  // A hook that returns, fails, or waits for the step "resume".
  hook(name, act) {
    const manner = random.pick(["return", "return", "return", "wait", "wait", name === "start" ? "return" : "throw"]);
    return (...args) => {
      this.log.push(`${name}(${args.filter((arg) => !arg?.error).map(show)})`);
      act?.(...args);
      if (manner === "throw") throw `${name} threw`;
      if (manner === "wait") return new Promise((resolve, reject) => this.#waiting.push({ resolve, reject }));
    };
  }

  async run(steps, state) {
    const resume = () => this.#waiting.shift()?.resolve();
    const all = { ...steps, resume, resume2: resume, resume3: resume, fail: () => random.below(3) || this.#waiting.shift()?.reject("late") };
    const names = Object.keys(all).flatMap((name) => (/error|abort|cancel|terminate/.test(name) ? [name] : [name, name, name]));
    const program = Array.from({ length: 14 }, () => random.pick(names));
    await settle();
    for (const name of program) {
      this.log.push(name);
      try {
        this.watch(name, all[name]());
      } catch (error) {
        this.log.push(`threw ${show(error)}`);
      }
      await settle();
      this.log.push(...this.#outcomes.splice(0).sort(), `<${state()}>`);
    }
    return this.log.join(" ");
  }

  watch(name, result) {
    const label = `${name}#${++this.#watched}`;
    result?.then?.((value) => this.#outcomes.push(`${label}=${show(value)}`), (error) => this.#outcomes.push(`${label}!${show(error)}`));
  }
}

const strategy = () => ({ highWaterMark: random.below(4), size: random.pick([undefined, (chunk) => chunk % 3]) });

function source(t, { bytes, unpulled } = {}) {
  let c;
  const chunk = () => (bytes ? Uint8Array.from({ length: 1 + (t.next() % 5) }, t.next) : t.next());
  const hooks = { start: t.hook("start", (given) => (c = given)), pull: unpulled ? undefined : t.hook("pull"), cancel: t.hook("cancel") };
  const stream = bytes
    ? new ReadableStream({ ...hooks, type: "bytes", autoAllocateChunkSize: random.pick([undefined, 4]) }, { highWaterMark: random.below(4) })
    : new ReadableStream(hooks, strategy());
  const enqueue = () => c.enqueue(chunk());
  return { stream, c, steps: { enqueue, enqueue2: enqueue, close: () => c.close(), error: () => c.error("source") } };
}

function sink(t) {
  let c;
  const hooks = { start: t.hook("start", (given) => (c = given)), write: t.hook("write"), close: t.hook("close"), abort: t.hook("abort") };
  return { stream: new WritableStream(hooks, strategy()), c };
}

function reading(t, stream, suffix = "") {
  let reader;
  const lock = () => t.watch("closed", (reader = stream.getReader()).closed);
  lock();
  const steps = { read: () => reader.read(), read2: () => reader.read(), cancel: () => reader.cancel("why"), relock: () => (reader.releaseLock(), lock()) };
  return Object.fromEntries(Object.entries(steps).map(([name, step]) => [name + suffix, step]));
}

function writing(t, stream) {
  let writer, ended;
  const lock = () => t.watch("closed", (writer = stream.getWriter()).closed);
  lock();
  const write = () => ended || writer.write(t.next()); // the peers have bugs in a write after a close
  return {
    write,
    write2: write,
    ready: () => writer.ready,
    size: () => void t.log.push(writer.desiredSize),
    end: () => (ended = true) && writer.close(),
    abort: () => writer.abort("why"),
    rewriter: () => (writer.releaseLock(), lock()),
  };
}

const kinds = {
  readable(t) {
    const { stream, c, steps } = source(t);
    return t.run({ ...steps, ...reading(t, stream) }, () => c.desiredSize);
  },
  bytes(t) {
    const { stream, c, steps } = source(t, { bytes: true });
    let reader = stream.getReader({ mode: "byob" });
    const read = () => {
      const view = new (random.pick([Uint8Array, Uint16Array]))(new ArrayBuffer(12), 2, 2 + random.below(3));
      return reader.read(view, { min: 1 + random.below(2) });
    };
    const respond = () => {
      const count = Math.min(random.below(4), c.byobRequest?.view.length);
      c.byobRequest?.view.fill(t.next(), 0, count);
      c.byobRequest?.respond(count);
    };
    const relock = () => (reader.releaseLock(), (reader = stream.getReader({ mode: "byob" })));
    const all = { ...steps, read, read2: read, respond, respond2: respond, relock, cancel: () => reader.cancel("why") };
    return t.run(all, () => [c.desiredSize, c.byobRequest?.view.length]);
  },
  "bytes, default reader"(t) {
    const { stream, c, steps } = source(t, { bytes: true });
    const { relock: _, ...reads } = reading(t, stream);
    const respond = () => c.byobRequest?.view.fill(t.next()) && c.byobRequest.respond(2);
    return t.run({ ...steps, ...reads, respond }, () => [c.desiredSize, c.byobRequest?.view.length]);
  },
  writable(t) {
    const { stream, c } = sink(t);
    return t.run({ ...writing(t, stream), error: () => c.error("sink") }, () => c.signal.aborted);
  },
  transform(t) {
    let c;
    const hooks = { start: t.hook("start", (given) => (c = given)), flush: t.hook("flush"), cancel: t.hook("cancel") };
    const stream = new TransformStream({ ...hooks, transform: t.hook("transform", (chunk) => chunk % 4 && c.enqueue(chunk)) }, strategy(), strategy());
    const steps = { ...reading(t, stream.readable), ...writing(t, stream.writable), enqueue: () => c.enqueue(t.next()) };
    // The peers call a hook that they have dropped, if a stream that the transformer ended is then canceled or aborted.
    const { cancel: _c, abort: _a, ...rest } = steps;
    return t.run(random.below(2) ? steps : { ...rest, error: () => c.error("own"), terminate: () => c.terminate() }, () => c.desiredSize);
  },
  tee(t) {
    const { stream, c, steps } = source(t, { bytes: random.below(2) });
    const [left, right] = stream.tee();
    const { relockL: _l, relockR: _r, ...reads } = { ...reading(t, left, "L"), ...reading(t, right, "R") };
    return t.run({ ...steps, ...reads }, () => c.desiredSize);
  },
  async pipe(t) {
    // The standard leaves open whether a pipe pulls again before it writes, or after.
    const [from, to, stop] = [source(t, { unpulled: true }), sink(t), new AbortController()];
    const [preventAbort, preventCancel, preventClose] = [0, 0, 0].map(() => random.below(4) === 0);
    await settle();
    t.watch("pipe", from.stream.pipeTo(to.stream, { preventAbort, preventCancel, preventClose, signal: stop.signal }));
    const steps = { ...from.steps, errorSink: () => to.c.error("sink"), abort: () => stop.abort("signal") };
    return t.run(steps, () => [from.c.desiredSize, from.stream.locked, to.stream.locked]);
  },
  iterator(t) {
    const { stream, steps } = source(t);
    const iterator = stream.values({ preventCancel: random.below(2) });
    return t.run({ ...steps, next: () => iterator.next(), cancel: () => iterator.return("why") }, () => stream.locked);
  },
};

for (const [name, kind] of Object.entries(kinds)) {
  for (let i = 0; i < 40; i++) see(`${name} ${i}`, () => kind(new Trial()));
}
