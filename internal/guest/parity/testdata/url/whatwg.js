import { see, random } from "parity";

const PARTS = ["href", "origin", "protocol", "username", "password", "host", "hostname", "port", "pathname", "search", "hash"];
const parts = (url) => PARTS.map((name) => url[name]).join(" ");
const some = (count, pieces) => Array.from({ length: random.below(count + 1) }, () => random.pick(pieces)).join("");

for (const Class of [URL, URLSearchParams]) see(Class.name, () => [Class.length, Class.prototype[Symbol.toStringTag], Object.keys(Class.prototype).sort()]);

const STARTS = ["http://", "HTTPS://", "https:", "file://", "file:", "file:///", "ws:/", "x://", "x:", "x:/", "//", "/", "", "", " ", "\\\\"];
const HOSTS = ["a.b", "EX.com", "u:p@h", "@h", "é.fr", "xn--9ca.fr", "1.2.3.4", "0x7f.1", "1.2.3.256", "[::1]", "[1:0:0:2::3]", "h:80", "h:0443", "h:x", "", "localhost", "a%41", "a b", "C:", "c|"];
const TAILS = ["/", "/", "a", "b.c", "..", ".", "%2e", "\\", "?", "#", "é", "%", "'", '"', "{", "`", "\t", "D:", "=&", "|", "😀"];
const BASES = [undefined, undefined, "http://u@base:81/x/y?q#h", "file:///C:/x/y", "file://host/x", "x://h/p/q", "x:/p"];
const anyURL = () => random.pick(STARTS) + random.pick(HOSTS) + random.pick(["", "/", "/"]) + some(5, TAILS);

for (let i = 0; i < 600; i++) {
  const [input, base] = [anyURL(), random.pick(BASES)];
  if (/\/(\.\.|%2e\.)$/.test(input)) continue; // Node 20 slips on some final dots; standard.js has them
  see(`${JSON.stringify(input)} on ${base}`, () => parts(new URL(input, base)));
}

const VALUES = ["", "x", "https", "file:", "h:82", "443", "8a", "/a/../b", "//p", "?a b", "#é", "a@b", "[::2]", "É.fr", "\\x", "99999", "a/b"];
for (let i = 0; i < 400; i++) {
  const href = random.pick(["http://u:p@h:81/a?b#c", "https://h/", "file:///a", "file://h/a", "x://h/a", "x://u@h:1", "x:/a", "mailto:a@b"]);
  const [name, value] = [random.pick(PARTS.slice(2)), random.pick(VALUES)];
  if ((name === "port" && /^\D/.test(value)) || (href === "x:/a" && name.startsWith("host"))) continue; // and on these
  see(`${href} ${name}=${value}`, () => parts(Object.assign(new URL(href), { [name]: value })));
}

for (let i = 0; i < 100; i++) {
  const query = some(8, ["a", "b", "=", "&", "&", "+", "%20", "%", "%c3", "%a9", "%EF%BB%BF", "?", "~", "*"]);
  see(`query ${query}`, () => {
    const url = new URL(`http://h/?${query}`);
    const before = [...url.searchParams];
    url.searchParams.append("é", "1 +");
    url.searchParams.set("a", "\ud800");
    url.searchParams.delete("b", "");
    url.searchParams.sort();
    return [before, url.href, url.searchParams.size];
  });
}

for (const observe of [
  () => new URL(),
  () => URL.canParse(),
  () => [URL.canParse("a"), URL.canParse("a", "http://h"), URL.parse("a"), URL.parse("a", new URL("http://h")).href],
  () => JSON.stringify([new URL("http://h"), new URL("blob:https://h:1/x").origin]),
  () => Object.assign(new URL("http://h"), { href: "nothing" }),
  () => [new URL("http://h/?a=1")].map((url) => [url.searchParams, (url.search = "b=2")].map(String)),
  () => [{ a: 1, b: [2, 3] }, [["a", 1]], new Map([[1, 2]]), new URLSearchParams("a=b"), undefined, 1].map((init) => `${new URLSearchParams(init)}`),
  () => new URLSearchParams([["a"]]),
  () => new URLSearchParams(["ab"]),
  () => new URLSearchParams({ [Symbol.iterator]: 1 }),
  () => new URLSearchParams().append("a"),
  () => new URLSearchParams().get(),
  () => new URLSearchParams().forEach(1),
  () => new URLSearchParams().append(Symbol(), 1),
  () => `${new URLSearchParams().keys()}`,
  () => [new URLSearchParams("a=1&b=2&c=3")].map((params) => Array.from(params.keys(), (key) => (params.delete(key), key))),
  () => URL.createObjectURL({}),
  () => URL.createObjectURL(new Blob([])).replace(/[\da-f]/g, "0"),
]) {
  see(`${observe}`.replace(/\s+/g, " "), observe);
}
