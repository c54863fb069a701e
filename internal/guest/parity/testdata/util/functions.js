import { see, random } from "parity";
import util, { callbackify, deprecate, inherits, parseArgs, promisify, stripVTControlCharacters, styleText } from "node:util";
import types from "node:util/types";

const VALUES = [
  ...[undefined, null, 1, "a", true, 1n, Symbol("s")].flatMap((value) => [value, Object(value)]),
  ...[Map, Set, WeakMap, WeakSet, Date, RegExp, Error, ArrayBuffer, SharedArrayBuffer, Uint8Array, Float32Array].flatMap((Type) => [
    new Type(),
    new (class extends Type { get [Symbol.toStringTag]() { return "Mine"; } })(),
    Object.create(Type.prototype),
    { [Symbol.toStringTag]: Type.name },
  ]),
  ...[() => {}, async () => {}, function* () {}, async function* () {}, function () { return arguments; }].flatMap((f) => [f, f()]),
  ...[new Proxy({}, {}), Object.create(Promise.prototype)],
  ...[[], Buffer.alloc(1), new DataView(new ArrayBuffer(1)), new Map().keys(), new Set().entries(), new BigInt64Array(1)],
];
const tests = Object.entries({ ...util, ...types }).filter(([name]) => /^is(?!DeepStrictEqual|Float16|EventTarget)/.test(name));
VALUES.forEach((value, i) => see(`the type of ${i}`, () => tests.filter(([, test]) => test(value)).map(([name]) => name).sort()));
see("the module", () => [util.types === types, util.TextEncoder === TextEncoder, util.TextDecoder === TextDecoder]);

function add(a, b, callback) {
  callback(a < 0 ? new RangeError("negative") : null, this.base + a + b);
}
see("promisify", () => promisify(add).call({ base: 1 }, 2, 3));
see("promisify of an error", () => promisify(add).call({}, -1, 3));
see("promisify of a throw", () => promisify(add)(1, 1).catch((error) => error.name));
see("promisify keeps properties", () => [promisify(add).name, promisify(add).length, promisify(Object.assign(() => {}, { a: 1 })).a]);
see("promisify twice", () => [promisify(add)].map((once) => promisify(once) === once));
see("promisify.custom", () => promisify(Object.assign(() => {}, { [promisify.custom]: () => "custom" }))());
for (const settle of [async (n) => n + 1, () => Promise.reject(new TypeError("no")), () => Promise.reject(0)]) {
  see(`callbackify ${settle.length}`, () => new Promise((resolve) => callbackify(settle)(1, (...args) => resolve([args, args[0]?.reason]))));
}
see("callbackify's name", () => [callbackify(add).name, callbackify(add).length]);
see("callbackify without a callback", () => callbackify(async () => {})(1));
for (const wrap of [promisify, callbackify, inherits, stripVTControlCharacters]) see("an argument of the wrong type", () => wrap(null));
see("inherits", () => {
  function Child() {}
  Child.prototype.own = 1;
  inherits(Child, Error);
  return [new Child() instanceof Error, new Child().own, Child.super_ === Error, Object.keys(Child)];
});
see("deprecate", () => [deprecate((a) => a + 1, "old")(1), new (deprecate(Map, "old", "DEP1"))([[1, 2]])]);
see("debuglog", () => [util.debuglog("none").enabled, util.debuglog("none")("a")]);
see("toUSVString and _extend", () => [util.toUSVString("a\ud800"), util._extend({ a: 1 }, { b: 2 }), util._extend({}, "ab")]);
see("aborted", () => util.aborted(AbortSignal.abort(), {}));

see("colors", () => Object.getOwnPropertyNames(util.inspect.colors).sort().map((name) => [name, util.inspect.colors[name]]));
for (const style of ["red", ["bold", "bgBlue"], "nope"]) see(`styleText ${style}`, () => styleText(style, "a", { validateStream: false }));
for (const text of ["\x1b[1;31ma\x1b[0m", "\x1b[2K\x1b[?25lb", "\x1b]8;;http://a.example/\x07c\x1b]8;;\x07", "\x9b4md[0m"]) {
  see(`strip ${JSON.stringify(text)}`, () => stripVTControlCharacters(text));
}

const options = {
  all: { type: "boolean", short: "a" },
  verbose: { type: "boolean", short: "v", multiple: true },
  file: { type: "string", short: "f", default: "none" },
  tag: { type: "string", multiple: true },
};
const WORDS = "-a -v -av -vva -f -fx -afx -af --all --all=1 --no-all --no-file --file --file=a=b --file= --tag --tag=t -z --zed=1 -- - x y".split(" ");
for (let i = 0; i < 200; i++) {
  const args = Array.from({ length: random.below(5) }, () => random.pick(WORDS));
  const config = { args, strict: i % 2 === 0, allowPositionals: i % 5 > 0, allowNegative: i % 3 === 0, tokens: true };
  see(JSON.stringify(config), () => {
    const { values, positionals, tokens } = parseArgs({ ...config, options });
    return [values, positionals, tokens.map((token) => Object.entries(token).sort())];
  });
}
for (const option of [{}, { type: "string", short: "ab" }, { type: "boolean", default: "a" }, { type: "string", multiple: true, default: "a" }]) {
  see(`the option ${JSON.stringify(option)}`, () => parseArgs({ args: [], options: { option } }));
}
