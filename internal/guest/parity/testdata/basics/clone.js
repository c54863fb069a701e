import { see } from "parity";
import { inspect } from "node:util";

class Point {
  x = 1;
  get hidden() {
    return 2;
  }
}
class Cache extends Map {}
const cycle = { list: [] };
cycle.list.push(cycle, new Map([[cycle, new Set([cycle])]]));

Object.entries({
  primitives: [1n, -0, NaN, undefined, null, "\ud800"],
  cycle,
  instance: new Point(),
  subclass: new Cache([[1, { a: 2 }]]),
  holes: Object.assign([1, , 3], { extra: true }),
  boxes: [Object(1), Object("a"), Object(1n), Object(false)],
  literals: [new Date(5), new Date(NaN), Object.assign(/a/gi, { lastIndex: 1, extra: 1 })],
  binary: [Buffer.alloc(2, 7), new Float64Array([1.5]), new DataView(new ArrayBuffer(4), 1, 2), new SharedArrayBuffer(1)],
  keys: { ...JSON.parse('{"__proto__": 1}'), toString: 2, [Symbol("s")]: 3, get got() { return 4; } },
  bare: Object.create(null),
  impostor: Object.create(Map.prototype),
  function: { f() {} },
  symbol: Symbol("s"),
  boxedSymbol: Object(Symbol("s")),
  promise: Promise.resolve(),
  weak: new WeakMap(),
  iterator: new Set().values(),
  generator: (function* () {})(),
}).forEach(([name, value]) => see(name, () => inspect(structuredClone(value), { depth: 9 })));

class Custom extends RangeError {}
for (const error of [
  new TypeError("a", { cause: { b: 1 } }),
  Object.assign(new Custom("a"), { code: "X" }),
  Object.assign(new Error("a"), { name: "Odd" }),
  new AggregateError([1], "a"),
  new Error(),
]) {
  see(`error ${error}`, () => {
    const copy = structuredClone(error);
    return [copy.constructor.name, copy.name, copy.message, copy.cause, Object.keys(copy), copy.stack === error.stack];
  });
}
see("a blob", async () => {
  const blob = new Blob(["é"], { type: "a/b" });
  const [copy] = structuredClone([blob]);
  return [copy instanceof Blob, copy === blob, copy.type, await copy.text()];
});
see("views of one buffer", () => {
  const { buffer } = Uint8Array.of(1, 2, 3, 4);
  const [a, b] = structuredClone([new Uint8Array(buffer, 1), new Uint16Array(buffer, 2)]);
  return [a, b, a.buffer === b.buffer, a.buffer === buffer];
});
see("a resizable buffer", () => structuredClone(new ArrayBuffer(1, { maxByteLength: 9 })).maxByteLength);

const bytes = Uint8Array.of(1, 2);
see("a failed clone transfers nothing", () => structuredClone([bytes, () => {}], { transfer: [bytes.buffer] }));
see("a transfer twice", () => structuredClone(bytes, { transfer: [bytes.buffer, bytes.buffer] }));
see("a transfer", () => [structuredClone(bytes, { transfer: [bytes.buffer] }), bytes.length]);
see("a detached buffer", () => structuredClone(bytes.buffer));
see("options of the wrong type", () => structuredClone(1, 1));
see("nothing", () => structuredClone());
