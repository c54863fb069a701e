import { see, random } from "parity";
import { format, formatWithOptions, inspect } from "node:util";

class Point {
  x = 1;
}
class Tagged extends Point {
  get [Symbol.toStringTag]() {
    return "Tag";
  }
}
class List extends Array {}
class Cache extends Map {}
class Day extends Date {}
class NotFoundError extends Error {}
class Odd extends TypeError {}
const bare = (object) => Object.setPrototypeOf(object, null);
const extra = (object) => Object.assign(object, { extra: 1 });
// Frames differ between engines, so an error gets one of its own, or none.
const framed = (error) => Object.assign(error, { stack: `${error}\n    at here` });
const frameless = (error) => Object.assign(error, { stack: "" });
const cycle = { name: "outer", list: [] };
cycle.list.push(cycle, cycle.list, new Set([cycle]));

const SAMPLES = {
  primitives: [-0, 1e21, -1234567.12345, 1234567n, NaN, null, undefined, true, Symbol("a b")],
  strings: ["it's", `"it's"`, "`\"'", "${'\"", "\0\x0b\x1b\x7f\x9f\\\t", "\ud800😀\udc00", "line of some length\n".repeat(6)],
  keys: { a_1: 1, $: 2, "a-b": 3, 1: 4, "": 5, é: 6, [Symbol("s")]: 7, ["__proto__"]: 8 },
  accessors: { get a() { return 1; }, set b(_) {}, get c() { return { d: 1 }; }, set c(_) {}, get e() { throw new Error("no"); } },
  classes: [new Point(), new Tagged(), List.of(1), new List(), new Cache([[1, 2]]), new (class {})(), Point.prototype, Object.create({ a: 1 })],
  bare: [bare({}), bare({ a: 1 }), bare([1]), { a: { b: bare({ c: 1 }) } }],
  deep: [[[new Point(), [1], {}, [], new Map([[1, 2]]), new Set(), new Tagged(), Uint8Array.of(1), new Date(0), /a/, extra(() => {})]]],
  functions: [function named() {}, () => {}, async function a() {}, function* g() {}, async function* ag() {}, Point, Tagged, class {}, Math.max],
  withProperties: [extra(function f() {}), extra([1]), extra(new Date(0)), extra(/a/g), extra(new Set([1])), extra(Object(1)), extra(Int8Array.of(1))],
  boxes: [Object(-0), Object("a'"), Object(1n), Object(true), Object(Symbol("s"))],
  dates: [new Date(NaN), new Day(0)],
  holes: [[, 1, , , 2, ,], new Array(200), Object.assign([], { 5: 1, "-1": 2 })],
  binary: [Buffer.from("ab"), Buffer.alloc(0), Buffer.alloc(51), new Float64Array([-0, 1.5]), new BigInt64Array(1), new Uint8Array(0)],
  buffers: [new ArrayBuffer(3), new ArrayBuffer(0), new SharedArrayBuffer(1), new DataView(new ArrayBuffer(2), 1)],
  promises: [new Promise(() => {}), Promise.resolve({ a: 1 }), [Promise.reject(2)].map((promise) => (promise.catch(() => {}), promise))],
  weak: [new WeakMap(), new WeakSet(), new WeakRef(Point)],
  others: [(function () { return arguments; })(1), (function* () {})(), [][Symbol.iterator](), Math, JSON, { [Symbol.toStringTag]: "Own" }],
  errors: [new Error("a"), new NotFoundError("b"), new Odd("c"), extra(new RangeError("two\nlines"))].map(framed),
  causes: [new Error("a", { cause: framed(new Error("b")) }), new AggregateError([1], "c")].map(framed),
  frameless: [new Error("a"), new Error(), extra(new Error("b")), Object.assign(new Error("c"), { name: "Named" })].map(frameless),
  custom: [
    { [inspect.custom]: (depth, options) => `${depth}\n${options.stylize("s", "string")}` },
    { [inspect.custom]: () => ({ a: [1] }) },
    { [inspect.custom]: (depth, options, show) => `<${show({ a: { b: {} } }, options)}>` },
  ],
  cycle,
  long: [Array.from({ length: 120 }, (_, i) => i * i), new Set(Array(102).keys()), Array(30).fill("日本")],
};
const OPTIONS = [{}, { depth: 0 }, { depth: null }, { colors: true }, { compact: false }, { compact: 1 }, { breakLength: Infinity }, { sorted: true }];

for (const [name, sample] of Object.entries(SAMPLES)) {
  for (const options of OPTIONS) {
    see(`${name} ${JSON.stringify(options)}`, () => inspect(sample, options));
  }
}
see("a prototype with no class", () => inspect([Object.create(bare({}))]));
see("the web's classes", () =>
  [new URL("http://a:b@c.example:8/d?e=1#f"), new URLSearchParams("a=1&a=2"), new URLSearchParams(), new Blob(["a"])].map((value) => inspect(value)),
);
see("getters", () => [true, "get", "set"].map((getters) => inspect(SAMPLES.accessors, { getters })));
see("limits", () => inspect(["abcdef", [1, 2, 3], new Map([[1, 2], [3, 4], [5, 6]])], { maxStringLength: 2, maxArrayLength: 2 }));
see("numericSeparator", () => inspect([1234, 123, 1234567n, 0.5, -1234, 1234.5678], { numericSeparator: true }));
see("showHidden", () => inspect([Object.defineProperty({}, "a", { value: 1 })], { showHidden: true }));
see("the old arguments", () => inspect({ a: { b: 1 } }, false, 0, true));
see("no custom", () => inspect(Buffer.of(1), { customInspect: false }));
see("a real stack", () => inspect(extra(new NotFoundError("a"))).replace(/(\n {4}at [^\n{]*)+/, " FRAMES "));

function generate(depth) {
  const many = (limit) => Array.from({ length: random.below(limit) }, () => generate(depth - 1));
  const word = () => random.text(1 + random.below(9), "abcdefgh");
  switch (random.below(depth > 0 ? 11 : 4)) {
    case 0:
      return random.below(10 ** random.below(8));
    case 1:
      return word();
    case 2:
      return random.pick([null, true, -1.5, new Date(0), word().repeat(5)]);
    case 3:
      return random.below(100);
    case 4:
      return Array.from({ length: random.below(40) }, random.pick([word, () => random.below(10 ** random.below(6))]));
    case 5:
      return new Map(many(4).map((value) => [word(), value]));
    case 6:
    case 7:
      return many(9);
    default:
      return Object.assign(random.pick([{}, {}, new Point(), new Date(0)]), Object.fromEntries(many(6).map((value) => [word(), value])));
  }
}
for (let i = 0; i < 250; i++) {
  const value = [generate(1 + (i % 3)), generate(1)];
  const options = i % 2 ? {} : random.pick([...OPTIONS, { breakLength: 40 }, { compact: true }, { compact: true, breakLength: Infinity }]);
  see(`generated ${i} ${JSON.stringify(options)}`, () => inspect(value, options));
}

const ARGUMENTS = ["a", "12.5px", -0, 1.5, 2n, null, undefined, Symbol("s"), { a: { b: 1 } }, [1, [2]], new Point(), new Date(0), Buffer.of(97), cycle];
ARGUMENTS.push({ toString: () => "mine" }, new (class { toString() { return "inherited"; } })(), bare({}), framed(new Error("a")));
for (const directive of ["%s", "%d", "%i", "%f", "%j", "%O", "%c", "%x", "%%"]) {
  ARGUMENTS.forEach((value, i) => see(`${directive} of ${i}`, () => format(`<${directive}>`, value)));
}
for (const args of [[], ["%%"], ["%s %s", 1], ["%", 1], [1, "%s", "a"], ["%s", "%s", 1], ["%o", [{ a: "b" }]]]) see(`format ${args}`, () => format(...args));
see("formatWithOptions", () => formatWithOptions({ colors: true }, "%d %s %O", 1, 2, 3, "a", 4));
see("formatWithOptions of none", () => formatWithOptions("a"));
