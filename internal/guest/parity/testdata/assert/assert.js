import { see, random } from "parity";
import assert, { AssertionError } from "node:assert";
import strict from "node:assert/strict";
import { isDeepStrictEqual } from "node:util";

function holds(assertion, a, b) {
  try {
    assertion(a, b, "message");
    return true;
  } catch {
    return false;
  }
}

class Point {
  x = 1;
}
const symbol = Symbol("s");
const ring = (value) => [{ value }].map((node) => Object.assign(node, { next: node }))[0];
// Each is called twice, so that equal values are not the same.
const makers = [
  ...[0, -0, 1, "1", "", NaN, null, undefined, true, 1n, symbol].map((value) => () => value),
  ...[1, "1", NaN].flatMap((n) => [() => [n], () => ({ x: n }), () => new Set([n, {}]), () => new Map([[n, [n]]]), () => Object(n), () => ring(n)]),
  ...[0, -0, NaN].map((n) => () => Float32Array.of(n)),
  ...[0, 1].flatMap((n) => [
    () => new Date(n),
    () => new Error("a", { cause: n }),
    () => Object.assign(/a/, { lastIndex: n }),
    () => ({ [symbol]: n }),
    () => Uint8Array.of(n).buffer,
    () => Object.assign(Buffer.of(1), { n }),
    () => new Set([[n], [0]]),
    () => new Map([[{}, n], [{}, 0]]),
    () => new URL(`http://a.example/${n}`),
  ]),
  ...[() => [], () => [,], () => [undefined], () => ({}), () => ({ x: undefined }), () => ({ 0: 1 }), () => Object.create(null), () => new Point()],
  ...[() => new Error("a"), () => new TypeError("a"), () => new Error("b"), () => Buffer.of(1), () => Uint8Array.of(1), () => Int8Array.of(1), () => /a/g],
];
makers.forEach((make, i) => {
  see(`equal to ${i}`, () => makers.flatMap((other, j) => (holds(assert.deepEqual, make(), other()) ? j : [])));
  see(`strictly equal to ${i}`, () => makers.flatMap((other, j) => (isDeepStrictEqual(make(), other()) ? j : [])));
});
const COMPARISONS = ["equal", "notEqual", "strictEqual", "notStrictEqual", "deepEqual", "notDeepEqual", "deepStrictEqual", "notDeepStrictEqual"];
for (let i = 0; i < 40; i++) {
  const [a, b] = [random.below(14), random.below(14)];
  see(`compare ${a} ${b}`, () => [assert, strict].map((mode) => COMPARISONS.map((name) => holds(mode[name], makers[a](), makers[b]()))));
}

// Gives the fields of the AssertionError. Messages that Node writes itself are only expected to be there.
function outcome(label, action) {
  see(label, async () => {
    try {
      return await action();
    } catch (error) {
      if (!(error instanceof AssertionError)) throw error;
      const { name, code, actual, expected, operator, message } = error;
      return [name, code, actual, expected, operator, message.includes("mine"), message.length > 0];
    }
  });
}
for (const name of COMPARISONS) {
  const pair = name.startsWith("not") ? [1, 1] : [{ a: 1 }, { a: 2 }];
  for (const rest of [[], ["mine"], [new RangeError("mine")]]) outcome(`${name} ${rest}`, () => assert[name](...pair, ...rest));
  outcome(`${name} of one`, () => assert[name](1));
}
for (const args of [[1], [0], [null, "mine"], [0, new RangeError("mine")]]) outcome(`ok ${args}`, () => strict(...args));
for (const args of [[], ["mine"], [new RangeError("mine")], [1, 2], [1, 2, "mine", ">"]]) outcome(`fail ${args}`, () => assert.fail(...args));
for (const value of [null, undefined, 0, new Error("mine")]) outcome(`ifError ${value}`, () => assert.ifError(value));
for (const args of [["a", /a/], ["a", /b/, "mine"], [1, /1/], ["a", "a"]]) {
  for (const name of ["match", "doesNotMatch"]) outcome(`${name} ${args}`, () => assert[name](...args));
}

const boom = () => {
  throw Object.assign(new TypeError("boom"), { code: "E", info: { a: 1 } });
};
const EXPECTED = [undefined, TypeError, Error, RangeError, /boom/, /^boom/, (error) => error.code === "E", () => 1, "mine", "boom", 5, {}];
EXPECTED.push({ code: "E", message: /oo/, info: { a: 1 } }, { info: { a: "1" } }, { absent: undefined }, new TypeError("boom"), new Error("boom"));
EXPECTED.forEach((expected, i) => {
  for (const action of [boom, () => {}]) {
    for (const name of ["throws", "doesNotThrow"]) outcome(`${name} ${action.name} ${i}`, () => assert[name](action, expected));
    for (const name of ["rejects", "doesNotReject"]) outcome(`${name} ${action.name} ${i}`, () => assert[name](async () => action(), expected));
  }
});
for (const action of [1, boom, () => 1, Promise.resolve()]) outcome(`rejects of a ${typeof action}`, () => assert.rejects(action));
outcome("throws of no function", () => assert.throws(1));
outcome("throws with a message", () => assert.throws(boom, RangeError, "mine"));
see("AssertionError", () => {
  const error = new AssertionError({ actual: 1, expected: 2, operator: "strictEqual" });
  return [`${error}`, error.generatedMessage, Object.keys(error), new AssertionError({ message: "mine" }).generatedMessage];
});
see("the modes", () => [assert.ok === assert, assert.strict === strict, strict.strict === strict, strict.AssertionError === AssertionError]);
