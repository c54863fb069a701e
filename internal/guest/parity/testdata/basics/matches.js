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

for (const [name, use] of Object.entries({
  "a date": () => new Date(new Date("2024-01-02 03:04").toString()),
  "a URL": () => new URL("https://example.com:8080/a b?c=d#e").searchParams.get("c"),
  "a locale": () => [(1234.5).toLocaleString("de-DE"), new Date(0).toLocaleDateString("en-GB")],
  "a buffer": () => Buffer.from("aGk-_", "base64url").toString("hex"),
})) {
  see(`${name} leaves the last match alone`, () => {
    use(); // Node matches as it loads its own modules
    /(\S+) (\S+)/.test("one two");
    use();
    return [RegExp.$1, RegExp.$2];
  });
}
