import stream, { Duplex, PassThrough, Readable, Stream, Transform, Writable, addAbortSignal, compose } from "node:stream";
import consumers from "node:stream/consumers";
import { finished, pipeline } from "node:stream/promises";
import { see } from "parity";

const turn = () => new Promise((resolve) => setTimeout(resolve));
const numbers = () => Readable.from([1, 2, 3, 4, 5]);
const words = () => Readable.from(["a", "b", "c"]);
const upper = () => new Transform({ transform: (chunk, _, done) => done(null, `${chunk}`.toUpperCase()) });
const collector = (into, options) => new Writable({ ...options, write: (chunk, _, done) => (into.push(chunk), setImmediate(done)) });
const failing = async function* () {
  yield "a";
  throw new RangeError();
};
const double = async function* (source) {
  for await (const chunk of source) yield `${chunk}${chunk}`;
};
const webSink = (into) => new WritableStream({ write: (chunk) => void into.push(chunk), close: () => void into.push("closed"), abort: (why) => void into.push(why) });

const classes = { Stream, Readable, Writable, Duplex, Transform, PassThrough };
for (const [name, type] of Object.entries(classes)) {
  see(`${name} as a parent`, () => {
    function Old() {
      type.call(this, { objectMode: true });
    }
    Object.setPrototypeOf(Old.prototype, type.prototype);
    const made = [new Old(), new (class extends type {})(), ...(type === Stream ? [] : [type()])];
    return made.map((each) => [Object.values(classes).map((other) => each instanceof other), each.readableHighWaterMark, each.writableHighWaterMark]);
  });
  if (type === Stream) continue;
  for (const options of [{ highWaterMark: -1 }, { highWaterMark: "1" }, { defaultEncoding: "x" }, { readableObjectMode: true, writableHighWaterMark: 3 }]) {
    see(`${name} ${JSON.stringify(options)}`, () => {
      const made = new type(options);
      return [made.readableObjectMode, made.writableHighWaterMark, made._readableState?.highWaterMark, made._writableState?.objectMode];
    });
  }
  see(`${name} without its method`, async () => {
    const made = new type();
    if (made.end) made.end("a");
    return finished(made.resume?.() ?? made);
  });
}
see("the module", () => [stream === Stream, stream.promises.pipeline === pipeline, typeof JSON.stringify(new PassThrough()), stream.getDefaultHighWaterMark(true)]);
for (const args of [[null], [1], [undefined], ["a", "nope"], [new Uint8Array([1])], ["6869", "hex"]]) {
  see(`write ${args}`, () => ((into) => (collector(into).write(...args), into))([]));
  see(`push ${args}`, () => ((made) => (made.push(...args), made.push(null), made.toArray()))(new Readable().on("error", () => {})));
}
see("characters across chunks", () => Readable.from([...Buffer.from("é€😀")].map((byte) => Buffer.of(byte)), { objectMode: false }).setEncoding("utf8").toArray().then((all) => all.join("")));
see("sized reads", () => {
  const made = new Readable({ read() {} });
  for (const chunk of ["ab", "cde", "f"]) made.push(chunk);
  return [made.read(1), made.read(3), made.read(9), made.setEncoding("hex").read(3), made.read()];
});

for (const [name, source] of Object.entries({ string: "abc", buffer: Buffer.from("ab"), promises: [Promise.resolve(1), 2], null: [null], number: 1, failing: failing() })) {
  see(`from ${name}`, () => Readable.from(source).toArray());
  see(`Duplex.from ${name}`, () => name === "failing" || Duplex.from(source).toArray());
}
for (const options of [undefined, { destroyOnReturn: false }]) {
  see(`leaving a loop, ${options}`, async () => {
    const log = [];
    const made = Readable.from((function* () {
      try {
        yield* [1, 2, 3, 4, 5];
      } finally {
        log.push("closed");
      }
    })());
    for await (const chunk of made.iterator(options)) if (log.push(chunk)) break;
    await turn();
    return [log, made.destroyed, made.errored];
  });
}
see("a loop over a destroyed stream", () => words().destroy().toArray());

const operations = {
  map: (s) => s.map(async (n) => n * 2).toArray(),
  filter: (s) => s.filter((n) => n % 2).drop(1).take(1).toArray(),
  flatMap: (s) => s.flatMap((n) => [n, -n]).toArray(),
  reduce: (s) => s.reduce((a, b) => a + b),
  "reduce nothing": (s) => s.take(0).reduce((a, b) => a + b),
  find: (s) => s.find((n) => n > 2),
  some: (s) => s.some((n) => n > 9),
  every: (s) => s.every((n) => n < 3),
  forEach: (s) => s.forEach(() => Promise.reject(new RangeError())),
  compose: (s) => s.compose(double).toArray(),
  aborted: (s) => s.map((n) => n, { signal: AbortSignal.abort() }).toArray(),
  "no function": (s) => s.map(1),
  "no concurrency": (s) => s.map(turn, { concurrency: 0 }),
  "negative": (s) => s.take(-1),
  async concurrency(s) {
    let [running, most] = [0, 0];
    const all = await s.map(async (n) => ((most = Math.max(most, ++running)), await turn(), running--, n), { concurrency: 3 }).toArray();
    return [all, most];
  },
};
for (const [name, operate] of Object.entries(operations)) see(name, () => operate(numbers()));

const sources = { stream: words, array: () => ["a", "b"], generator: () => async function* () { yield "g"; }, failing, web: () => ReadableStream.from(["w"]) };
const middles = { none: () => [], stream: () => [upper()], generator: () => [double], web: () => [new TransformStream()], thrower: () => [failing] };
const sinks = {
  stream: collector,
  web: webSink,
  function: (into) => async (source) => {
    for await (const chunk of source) into.push(chunk);
    return "value";
  },
  broken: () => new Writable({ write: (_chunk, _encoding, done) => done(new SyntaxError()) }),
};
for (const [from, source] of Object.entries(sources)) {
  for (const [via, middle] of Object.entries(middles)) {
    for (const [to, sink] of Object.entries(sinks)) {
      if (to === "broken" && (from === "failing" || via === "thrower")) continue; // either error may come first
      if (from === "array" && via === "web") continue;
      see(`pipeline ${from} ${via} ${to}`, async () => {
        const into = [];
        return [await pipeline(source(), ...middle(), sink(into)), into.join("")];
      });
    }
  }
}
see("pipeline, not ended", async () => ((sink) => pipeline(words(), sink, { end: false }).then(() => sink.writableEnded))(collector([])));
see("pipeline, aborted", () => {
  const [source, controller] = [new PassThrough(), new AbortController()];
  setTimeout(() => controller.abort());
  return pipeline(source, collector([]), { signal: controller.signal }).catch((error) => [error, source.destroyed]);
});
for (const [name, stages] of Object.entries({ one: () => [words()], "bad source": () => [() => 1, collector([])], "bad middle": () => [words(), () => 1, collector([])], "bad end": () => [words(), () => 1] })) {
  see(`pipeline, ${name}`, () => pipeline(...stages()));
}
see("pipeline without a callback", () => stream.pipeline(words(), collector([])));
see("finished, of no stream", () => finished({}));
see("finished, aborted", () => finished(new PassThrough(), { signal: AbortSignal.abort() }));
see("finished, of a web stream", () => ((web) => Promise.all([finished(web), consumers.text(web)]))(ReadableStream.from(["a"])));
see("addAbortSignal", () => addAbortSignal(AbortSignal.abort(), words()).toArray());
see("addAbortSignal, of a web stream", () => consumers.text(addAbortSignal(AbortSignal.abort(), new ReadableStream())));
see("questions", async () => {
  const all = [words(), collector([]), words().on("error", () => {}).destroy(new Error()), words().resume(), new ReadableStream(), {}];
  await turn();
  return all.map((each) => ["isReadable", "isErrored", "isDisturbed"].map((name) => stream[name](each)));
});

see("an old stream", async () => {
  const [old, into] = [new Stream(), []];
  const [wrapped, sink] = [new Readable().wrap(old), old.pipe(collector(into))];
  old.emit("data", "a");
  old.emit("end");
  return [await wrapped.toArray(), await finished(sink), into];
});
see("compose", () => consumers.text(compose(upper(), double, upper()).end("ab")));
see("compose, closed at both ends", () => ((into) => finished(compose(words(), upper(), collector(into))).then(() => into.length >= 0))([]));
see("compose, failing", () => consumers.text(compose(upper(), failing).end("a")));
see("Duplex.from a generator", () => Duplex.from(double).end("a").toArray());
see("Duplex.from a function", () => ((into) => pipeline(words(), Duplex.from(async (source) => void (await sinks.function(into)(source)))).then(() => into))([]));
see("Duplex.from a pair", async () => ((into) => Duplex.from({ readable: words(), writable: collector(into) }).end("x").toArray().then((read) => [read, into]))([]));
see("Duplex.from others", () => Promise.all([Promise.resolve("p"), new Blob(["b"]), words()].map((body) => consumers.text(Duplex.from(body)))));
see("duplexPair", () => ((pair) => (pair[0].end("a"), consumers.text(pair[1])))(stream.duplexPair()));

see("Readable.toWeb", async () => [await Readable.from(Readable.toWeb(numbers())).toArray(), (await Readable.toWeb(upper().end("a")).getReader().read()).value]);
see("Readable.toWeb, failing", () => consumers.text(Readable.toWeb(Readable.from(failing()))));
see("Readable.toWeb, canceled", async () => ((source) => Readable.toWeb(source).cancel().then(() => source.destroyed))(new PassThrough()));
see("Readable.fromWeb", () => Readable.fromWeb(ReadableStream.from([Uint8Array.of(1)])).toArray());
see("Readable.fromWeb, failing", () => Readable.fromWeb(ReadableStream.from(failing())).toArray());
see("Readable.fromWeb, of nothing", () => Readable.fromWeb({}));
see("Writable.toWeb", () => ((into) => ReadableStream.from(["a", "b"]).pipeTo(Writable.toWeb(collector(into, { highWaterMark: 1 }))).then(() => into))([]));
see("Writable.fromWeb", () => ((into) => pipeline(words(), Writable.fromWeb(webSink(into))).then(() => into))([]));
see("Duplex.toWeb", () => consumers.text(ReadableStream.from(["a"]).pipeThrough(Duplex.toWeb(upper()))));
see("Duplex.fromWeb", () => consumers.text(Duplex.fromWeb(new TransformStream()).end("a")));
for (const [name, consume] of Object.entries(consumers).sort()) {
  see(`consumers.${name}`, () => consume(Readable.from(['["', Buffer.of(0xc3), Buffer.of(0xa9), '"]'])).then((value) => value.size ?? value));
}
