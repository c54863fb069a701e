import { see } from "parity";
import * as web from "node:stream/web";

const all = async (stream) => {
  const chunks = [];
  for await (const chunk of stream) chunks.push(chunk);
  return chunks;
};
const bytes = (source) => new ReadableStream({ type: "bytes", ...source });
const byob = (stream) => stream.getReader({ mode: "byob" });
const started = (Class, extra) => {
  let controller;
  new Class({ ...extra, start: (given) => void (controller = given) });
  return controller;
};

see("exports", () => Object.keys(web).sort());
for (const name of Object.keys(web).filter((name) => /^[A-Z]/.test(name) && !/ompression/.test(name)).sort()) {
  see(`${name}'s shape`, () => [web[name] === globalThis[name], Object.keys(web[name].prototype).sort()]);
  see(`new ${name}`, () => new web[name]().constructor.name);
}

for (const observe of [
  () => new ReadableStream(null),
  () => new ReadableStream(1),
  () => new ReadableStream({ type: "other" }),
  () => new ReadableStream({ pull: 1 }),
  () => new ReadableStream({}, { highWaterMark: -1 }),
  () => new ReadableStream({}, { highWaterMark: NaN }),
  () => new ReadableStream({}, { size: 1 }),
  () => new ReadableStream({ type: "bytes" }, { size: () => 1 }),
  () => new ReadableStream({ start: () => JSON.parse("{") }),
  () => new ReadableStream({ start: (c) => c.enqueue(1) }, { size: () => -1 }),
  () => new ReadableStream().getReader({ mode: "other" }),
  () => new ReadableStream().getReader(1),
  () => byob(new ReadableStream()),
  () => bytes({ autoAllocateChunkSize: 0 }),
  () => byob(bytes()).read(new Uint8Array(0)),
  () => byob(bytes()).read([]),
  () => byob(bytes()).read(new Uint8Array(1), { min: 2 }),
  () => byob(bytes()).read(new Uint8Array(1), { min: 0 }),
  () => started(ReadableStream, { type: "bytes" }).enqueue("text"),
  () => started(ReadableStream, { type: "bytes" }).enqueue(new Uint8Array(0)),
  () => [ReadableStream, WritableStream, TransformStream].map((Class) => `${started(Class)}`),
  () => new WritableStream({ type: "bytes" }),
  () => new WritableStream({ write: "no" }),
  () => new TransformStream({ readableType: "bytes" }),
  () => new ReadableStream().pipeTo({}),
  () => new ReadableStream().pipeTo(new WritableStream(), { signal: {} }),
  () => new ReadableStream().pipeTo(new WritableStream(), { signal: AbortSignal.abort() }),
  () => new ReadableStream().pipeThrough({}),
  () => new ReadableStream().pipeThrough({ readable: new ReadableStream(), writable: {} }),
  () => ReadableStream.from(1),
  () => all(ReadableStream.from("a😀")),
  () => all(ReadableStream.from([1, Promise.resolve(2), undefined])),
  () => all(ReadableStream.from([Promise.reject(new RangeError())])),
  () => new CountQueuingStrategy({}),
  () => [new CountQueuingStrategy({ highWaterMark: "3" })].map((s) => [s.highWaterMark, s.size(), s.size.name]),
  () => new ByteLengthQueuingStrategy({ highWaterMark: 1 }).size(new Uint16Array(4)),
  () => ReadableStream.prototype.values === ReadableStream.prototype[Symbol.asyncIterator],
]) {
  see(`${observe}`.replace(/\s+/g, " "), observe);
}

for (const use of ["getReader", "tee", "cancel", "values"]) {
  see(`${use} when locked`, () => {
    const stream = new ReadableStream();
    stream.getReader();
    return stream[use]();
  });
}

see("leaving a loop ends the generator", async () => {
  const log = [];
  async function* count() {
    try {
      for (let i = 0; ; i++) yield i;
    } finally {
      log.push("finally");
    }
  }
  for await (const n of ReadableStream.from(count())) if (log.push(n) === 3) break;
  return log;
});

see("a source is its hooks' receiver, and a stream can be extended", () => {
  class Counter extends ReadableStream {
    constructor() {
      super({ n: 0, pull(c) { return this.n < 3 ? c.enqueue(this.n++) : c.close(); } });
    }
  }
  return all(new Counter());
});

see("a chain of transforms", () => {
  const twice = () => new TransformStream({ transform: (n, c) => (c.enqueue(n), c.enqueue(-n)), flush: (c) => c.enqueue(7) });
  return all(ReadableStream.from([1, 2, 3]).pipeThrough(twice()).pipeThrough(new TransformStream()).pipeThrough(twice()));
});

see("pipes in turn to one sink", async () => {
  const log = [];
  const sink = new WritableStream({ write: (chunk) => void log.push(chunk), close: () => void log.push("closed") });
  await ReadableStream.from("ab").pipeTo(sink, { preventClose: true });
  await ReadableStream.from("cd").pipeTo(sink);
  return [log, await ReadableStream.from("e").pipeTo(sink).catch((error) => error.name)];
});

see("a queue that was closed before the pipe", async () => {
  const log = [];
  const start = (c) => [c.enqueue(1), c.enqueue(2), c.close()];
  await new ReadableStream({ start }).pipeTo(new WritableStream({ write: async (n) => void log.push(n) }, { highWaterMark: 9 }));
  return log;
});

see("a write after a close", async () => {
  const writer = new WritableStream().getWriter();
  return (await Promise.allSettled([writer.close(), writer.write(1)])).map(({ reason }) => reason);
});

see("an abort waits for the write that is under way", async () => {
  const [log, stop] = [[], new AbortController()];
  const write = (n) => (stop.abort("signal"), new Promise((resolve) => setImmediate(() => resolve(log.push(n)))));
  const source = new ReadableStream({ start: (c) => c.enqueue(1), cancel: (why) => void log.push(`cancel ${why}`) });
  const sink = new WritableStream({ write, abort: (why) => void log.push(`abort ${why}`) });
  return [await source.pipeTo(sink, { signal: stop.signal }).catch(String), log.sort()];
});

see("memory changes hands", async () => {
  const [chunk, view] = [Uint8Array.of(1, 2, 3), new DataView(new ArrayBuffer(2))];
  const { value } = await byob(bytes({ start: (c) => c.enqueue(chunk) })).read(view);
  return [chunk.buffer.byteLength, view.buffer.byteLength, value];
});

for (const [offset, length, capacity] of [[1, 2, 4], [0, 2, 4], [1, 2, 5], [1, 0, 4]]) {
  see(`respondWithNewView ${[offset, length, capacity]}`, () => {
    const pull = (c) => c.byobRequest.respondWithNewView(new Uint8Array(new ArrayBuffer(capacity), offset, length).fill(5));
    return byob(bytes({ pull })).read(new Uint8Array(new ArrayBuffer(4), 1));
  });
}

see("a tee passes on the wish for a reader's own memory", async () => {
  let n = 0;
  function pull(c) {
    if (++n > 2) return c.close(), c.byobRequest.respond(0);
    c.byobRequest.view.fill(n);
    c.byobRequest.respond(c.byobRequest.view.length);
  }
  const [left, right] = bytes({ pull }).tee();
  const reader = byob(left);
  return [await reader.read(new Uint8Array(2)), await reader.read(new Uint8Array(3)), await reader.read(new Uint8Array(1)), await all(right)];
});

for (const [name, open] of Object.entries({ blob: () => new Blob(["héllo"]).stream(), body: () => new Response("héllo").body })) {
  see(`a ${name} in pieces`, async () => {
    const reader = byob(open());
    return [await reader.read(new Uint8Array(4)), await reader.read(new Uint8Array(4))];
  });
  see(`a ${name} piped`, () => all(open().pipeThrough(new TextDecoderStream())));
}

see("text streams", () => all(ReadableStream.from(["a\ud83d", "\ude00", "", "\ude00", 1, "\ud83d"]).pipeThrough(new TextEncoderStream())));
for (const [label, options, ...chunks] of [
  ["utf-8", {}, [0xef], [0xbb, 0xbf, 0xe2], [0x82], [0xac, 0xe2]],
  ["utf-8", { fatal: true }, [0x61], [0xe2]],
  ["utf-16le", { ignoreBOM: true }, [0xff], [0xfe, 0x61], [0]],
  ["sjis", {}, [0x93], [0xfa, 0x96], [0x7b]],
  ["none", {}],
]) {
  see(`decoding ${label}`, () => all(ReadableStream.from(chunks.map((c) => Uint8Array.from(c))).pipeThrough(new TextDecoderStream(label, options))));
}
see("decoding a string", () => all(ReadableStream.from(["text"]).pipeThrough(new TextDecoderStream())));
