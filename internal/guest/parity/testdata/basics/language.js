// peer: deno
import { see } from "parity";

async function* slowly() {
  yield 1;
  yield Promise.resolve(2);
}
for (const [name, items] of Object.entries({ generator: slowly(), set: new Set([Promise.resolve(1)]), like: { length: 2, 0: "a" }, none: null })) {
  see(`Array.fromAsync of ${name}`, () => Array.fromAsync(items, async (item, index) => [item, index]));
}

class Refusal extends Error {
  constructor() {
    super("no");
    Error.captureStackTrace(this, Refusal);
  }
}
function refuse() {
  return new Refusal();
}
see("captureStackTrace", () => [/at (\w+)/.exec(refuse().stack)[1], Object.keys(refuse())]);
see("the symbols of using", () => [typeof Symbol.dispose, typeof Symbol.asyncDispose]);
see("the head of a captured stack", () => refuse().stack.split("\n")[0]);
see("prepareStackTrace", function site() {
  const [target, before] = [{}, Error.prepareStackTrace];
  Error.prepareStackTrace = (_, sites) => sites;
  Error.captureStackTrace(target);
  const [first] = target.stack;
  Error.prepareStackTrace = before;
  return [first.getFunctionName(), typeof first.getFileName(), first.getLineNumber() > 0, first.isNative()];
});
