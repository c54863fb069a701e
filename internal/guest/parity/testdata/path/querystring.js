import querystring from "node:querystring";
import { see, random } from "parity";

const rounds = 200;
const compose = (pieces) => Array.from({ length: random.below(12) }, () => random.pick(pieces)).join("");
const syntax = ["a", "b", "=", "=", "&", "&", "+", ";", ":", "%20", "%C3%A9", "%3d", "%26", "__proto__"];

for (let round = 0; round < rounds; round++) {
  // Beside a malformed escape Node garbles whatever isn't ASCII. We keep it.
  const [sound, broken] = [compose([...syntax, "é", "😀"]), compose([...syntax, "%", "%z", "%e9", "%E2%82"])];
  see(`parse ${sound}`, () => [querystring.parse(sound), querystring.parse(sound, ";", ":"), querystring.parse(sound, null, null, { maxKeys: 2 })]);
  see(`parse, decoder ${sound}`, () => querystring.parse(sound, "", "", { decodeURIComponent: (text) => `[${text}]` }));
  see(`parse ${broken}`, () => [querystring.parse(broken), querystring.unescape(broken)]);
  const value = () => random.pick([random.text(4), "!'()*~", "", 0, -1.5, 1e21, NaN, 7n, true, null, undefined, {}]);
  const fields = { [random.text(2)]: value(), list: Array.from({ length: random.below(3) }, value), last: value() };
  see(`stringify ${round}`, () => [querystring.stringify(fields), querystring.encode(fields, ";", ":", { encodeURIComponent: (text) => `[${text}]` })]);
}
for (const odd of [undefined, null, 1, "a", ["x"], "\ud800", Symbol.iterator]) {
  see(`odd ${String(odd).toWellFormed()}`, () => [querystring.parse(odd), querystring.stringify(odd)]);
  see(`escape ${String(odd).toWellFormed()}`, () => querystring.escape(odd));
}
see("long separators", () => querystring.parse("a=>1&&b=>2&&c", "&&", "=>"));
see("many keys", () => [undefined, 0, Infinity].map((maxKeys) => querystring.parse("a=1&".repeat(1200), "&", "=", { maxKeys }).a.length));
see("prototype", () => Object.getPrototypeOf(querystring.parse("a")));
