import assert from "node:assert/strict";
import { runInNewContext } from "node:vm";
import { FrameReader, framesOf } from "../dist/frames.js";
import { MAX_DEPTH } from "../dist/protocol.js";
import { encodeResult, revive } from "../dist/values.js";
import { test } from "./support.mjs";

const nested = (depth, core = "1") => JSON.parse("[".repeat(depth) + core + "]".repeat(depth));

test("what JSON would lose is refused, with its place", () => {
  const cycle = { a: {} };
  cycle.a.b = cycle;
  class Hidden {
    get x() {
      return 1;
    }
  }
  const lossy = [
    NaN,
    -Infinity,
    1n,
    Symbol(),
    () => {},
    new Map(),
    new Set(),
    /x/,
    Promise.resolve(),
    new Date(NaN),
    new Float32Array(1),
    new Hidden(),
  ];
  for (const value of lossy)
    assert.throws(() => encodeResult({ list: [0, { "a b": value }] }), {
      code: "invalid",
      message: /^result\.list\[1\]\["a b"\] is /,
    });
  assert.throws(() => encodeResult(cycle), /result\.a\.b contains itself/);
  assert.throws(() => encodeResult(nested(MAX_DEPTH + 1)), /nested more than/);
});

test("all else travels as JSON.stringify has it, and bytes as bytes", () => {
  const shared = { n: 1 };
  class Point {
    x = 1;
  }
  const plain = [
    shared,
    shared,
    new Point(),
    new Date(0),
    new URL("http://a/"),
    { gone: undefined },
    [undefined],
    Object(5),
    JSON.parse('{"__proto__":1}'),
    runInNewContext("({a:[]})"),
  ];
  assert.equal(JSON.stringify(encodeResult(plain)), JSON.stringify(plain));
  const bytes = Uint8Array.of(9, 0, 255);
  const back = revive(
    JSON.parse(JSON.stringify(encodeResult([bytes.subarray(1), Buffer.from(bytes), bytes.buffer, new TypeError("x")]))),
  );
  assert.deepEqual(back, [Uint8Array.of(0, 255), bytes, bytes, { name: "TypeError", message: "x" }]);
});

test("a guest's value cannot change a prototype or exhaust the stack", () => {
  const malformed = [{ $bytes: "!" }, { $bytes: "AA" }, { $bytes: 1 }, { $bytes: "AA==", more: 1 }];
  assert.deepEqual(revive(structuredClone(malformed)), malformed);
  const value = revive(JSON.parse('{"__proto__":{"$bytes":"AA=="}}'));
  assert.equal(Object.getPrototypeOf(value), Object.prototype);
  assert.deepEqual(Object.values(value), [Uint8Array.of(0)]);
  let core = revive(nested(50_000, '{"$bytes":"AA=="}'));
  while (Array.isArray(core)) [core] = core;
  assert.deepEqual(core, Uint8Array.of(0));
});

test("any message survives its frames, however they are cut", () => {
  let seed = 1;
  const random = (below) => (seed = (seed * 48271) % 2147483647) % below;
  const units = ["a", "é", "€", "😀", '"', "\\", "\n", "\0"];
  const messages = Array.from({ length: 16 }, (_, id) => {
    const result = "a".repeat(id >> 1) + (units[id % 8] + units[random(8)]).repeat(random(id % 3 ? 100 : 400_000));
    return { jsonrpc: "2.0", id, result };
  });
  const frames = messages.flatMap(framesOf);
  assert.ok(frames.length > messages.length);
  for (const frame of frames) {
    assert.ok(Buffer.byteLength(frame) <= (1 << 20) + 1);
    assert.ok(JSON.parse(frame).params?.data.isWellFormed() ?? true);
  }
  const read = [];
  const reader = new FrameReader((message) => read.push(message));
  const stream = Buffer.from(frames.join(""));
  for (let at = 0; at < stream.length;) reader.push(stream.subarray(at, (at += 1 + random(random(2) ? 9 : 70_000))));
  assert.deepEqual(read, messages);
});

test("the sidecar takes the deepest and the longest that we send", async ({ open }) => {
  const h = await open();
  const deepest = nested(MAX_DEPTH);
  assert.equal(await h.render("{{ a | length }}", { a: deepest[0] }), "1");
  await assert.rejects(h.render("", [deepest]), { code: "invalid" });
  const long = "😀€".repeat(200_000);
  const res = await h.script({
    source: "return [context, await t.get()]",
    context: long,
    tools: { t: { get: () => Uint8Array.of(1) } },
  });
  assert.deepEqual(res.value, [long, Uint8Array.of(1)]);
});

test("an error keeps its message beside its fields, and no option is lost in a getter", async ({ open }) => {
  assert.deepEqual(encodeResult(Object.assign(new Error("x"), { code: "E" })), { name: "Error", message: "x", code: "E" });
  class Options {
    get narrow() {
      return { limits: { time: "1s" } };
    }
  }
  await assert.rejects((await open()).run(["true"], new Options()), { code: "invalid", message: /plain object/ });
});
