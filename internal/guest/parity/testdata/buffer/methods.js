import { see, random } from "parity";

const label = (args) => args.map((arg) => (typeof arg === "string" ? `"${arg}"` : String(arg))).join();
const loose = () => random.pick([undefined, undefined, 0, 1, 2, 3, 5, 8, 9, 20, -1, -3, -20, 1.5, NaN, Infinity, null]);
const tidy = () => random.pick([undefined, 0, 1, 2, 3, 5, 8]);
const sample = () => Buffer.from("..abcabcab..").subarray(2, 10);

for (let i = 0; i < 160; i++) {
  const offsets = Array.from({ length: random.below(5) }, i % 2 ? loose : tidy);
  const [a, b] = offsets;
  see(`slice ${label([a, b])}`, () => [sample().slice(a, b), sample().subarray(a, b), sample().toString("latin1", a, b)]);
  see(`compare ${label(offsets)}`, () => sample().compare(Buffer.from("abcabcac"), ...offsets));
  see(`copy ${label(offsets)}`, () => {
    const [target, own] = [Buffer.alloc(6), sample()];
    return [sample().copy(target, ...offsets), target, own.copy(own, ...offsets), own];
  });
  see(`write ${label([a, b])}`, () => {
    const target = sample();
    return [target.write("x€yz", a, b), target];
  });
  const value = random.pick(["ab", "c", "", "€", "cab", "abcabcabc", 98, 354, -1.5, Buffer.from("bc"), new Uint8Array(0), true, null]);
  see(`fill ${label([value, a, b])}`, () => sample().fill(value, a, b));
  see(`search ${label([value, a])}`, () => [sample().indexOf(value, a), sample().lastIndexOf(value, a), sample().includes(value, a)]);
}
for (const value of ["a", "\u6100", "ba", Buffer.of(0, 0x62)]) {
  const wide = Buffer.from("abab\u6100b", "utf16le");
  for (const at of [undefined, 0, 2, 4, -2]) see(`UTF-16 ${value} ${at}`, () => [wide.indexOf(value, at, "ucs2"), wide.lastIndexOf(value, at, "ucs2")]);
}
see("search by encoding", () => [sample().indexOf("6263", "hex"), sample().lastIndexOf("YWI", "base64")]);
see("compare long ones", () => [0, 1, 2].map((n) => [Buffer.compare(Buffer.alloc(99, n), Buffer.alloc(99, 1)), Buffer.alloc(99, n).equals(Buffer.alloc(99))]));
see("equals a string", () => sample().equals("a"));

const names = Object.keys(Buffer.prototype).sort();
see("methods", () => names);
see("statics", () => Object.keys(Buffer).sort());
for (const name of names.filter((name) => /^read/.test(name))) {
  const write = name.replace("read", "write");
  const bytes = Buffer.from(random.bytes(10));
  for (const at of [undefined, 0, 2, 7, 10, -1, 1.5, "1"]) {
    const size = at === 7 ? random.below(8) : 1 + random.below(6);
    see(`${name} ${label([at, size])}`, () => bytes[name](at, size));
    const bits = random.pick([7, 8, 15, 16, 31, 32, 40, 47, 63, 64]);
    const number = random.pick([1, -1]) * random.pick([2 ** bits, 2 ** bits - 1, 100.7, 0]);
    see(`${write} ${label([number, at, size])}`, () => {
      const target = Buffer.alloc(10);
      return [target[write](/Big/.test(name) ? BigInt(Math.trunc(number)) : number, at, size), target];
    });
  }
  see(`${name} of nothing`, () => Buffer.alloc(0)[name](0, 1));
}
for (const bits of [16, 32, 64]) for (const size of [0, 6, 16]) see(`swap${bits} ${size}`, () => Buffer.alloc(size, "abcdefgh")[`swap${bits}`]());

const SOURCES = [
  [[1, 257, -1, "3", 1.9, null]],
  [new Uint16Array([1, 258])],
  [new DataView(new ArrayBuffer(2))],
  [{ length: 2, 0: 7 }],
  [{ length: "2" }],
  [{ type: "Buffer", data: [1, 2] }],
  [new String("61"), "hex"],
  [{ [Symbol.toPrimitive]: () => "é" }],
  ...[[], [1], [1, 2], [4], [5], [1, 4], [1, -1], ["1", "2"], [-1]].map((args) => [Uint8Array.of(1, 2, 3, 4).buffer, ...args]),
  ...[3, undefined, null, {}, true, () => {}].map((value) => [value]),
];
SOURCES.forEach((args, i) => {
  see(`from ${i}`, () => Buffer.from(...args));
  see(`byteLength ${i}`, () => Buffer.byteLength(args[0]));
});
for (const size of [0, 2.5, -1, NaN, "2", undefined, 2 ** 53]) see(`alloc ${size}`, () => [Buffer.alloc(size, "ab"), Buffer.allocUnsafe(size).length]);
for (const size of [undefined, 0, 3, 20, -1, "1"]) see(`concat ${size}`, () => Buffer.concat([sample(), new Uint8Array(0), Uint8Array.of(1)], size));
see("concat of a string", () => Buffer.concat(["a"]));
see("copyBytesFrom", () => [[], [1], [1, 1], [5]].map((args) => Buffer.copyBytesFrom(Uint16Array.of(1, 2, 0x304), ...args)));
see("the old constructor", () => [Buffer(2), new Buffer("61", "hex"), Buffer([1]), new Buffer(new ArrayBuffer(3), 1, 1)]);
see("as a Uint8Array", () => {
  const bytes = sample();
  return [bytes instanceof Uint8Array, bytes.constructor === Buffer, bytes.map((n) => n + 1), bytes.filter((n) => n > 97), Buffer.BYTES_PER_ELEMENT];
});
see("as text", () => [`${sample()}`, sample().toLocaleString(), JSON.stringify(sample()), sample().inspect(), Buffer.alloc(52).inspect()]);
see("shared memory", () => {
  const bytes = sample();
  bytes.slice(1).fill(0);
  Buffer.from(bytes).fill(1);
  return [bytes, bytes.parent === bytes.buffer];
});
see("on a Uint8Array", () => ["readUInt16BE", "utf8Slice"].map((name) => Buffer.prototype[name].call(Uint8Array.of(97, 98))));
see("isBuffer", () => [sample(), new Uint8Array(1), null, Object.create(Buffer.prototype)].map(Buffer.isBuffer));
