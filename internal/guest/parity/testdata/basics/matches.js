import { see } from "parity";

const names = ["$1", "$2", "$9", "$&", "lastMatch", "lastParen", "input", "leftContext", "rightContext"];
for (const [name, match] of Object.entries({
  test: () => /(y+)-(M+)/.test("on yyyy-MM then"),
  "a failure": () => /(a)/.test("bab") && /z/.test("q"),
  replace: () => "a1 b2".replace(/(\w)(\d)/g, () => RegExp.$2),
  match: () => "k=v".match(/(\w)=(x)?/),
  search: () => "abc".search(/(b)/),
})) {
  see(name, () => [match(), names.map((each) => RegExp[each])]);
}
