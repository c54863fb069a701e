import { see, random } from "parity";
import url from "node:url";

const some = (count, pieces) => Array.from({ length: random.below(count + 1) }, () => random.pick(pieces)).join("");
const fields = (parsed) => JSON.stringify(parsed);

see("classes", () => [url.URL === URL, url.URLSearchParams === URLSearchParams, url.parse("a") instanceof url.Url, new url.Url()]);
for (const name of ["parse", "format", "resolve", "fileURLToPath", "pathToFileURL", "domainToASCII", "domainToUnicode"]) {
  see(`${name}()`, () => url[name]());
  see(`${name}(1)`, () => url[name](1));
}

const STARTS = ["http://", "HTTPS://", "http:", "file://", "file:", "mailto:", "s3://", "javascript:", "//", "/", "", " ", "\\\\"];
const HOSTS = ["a.b", "EX.com", "u:p@h", "u%40:p@q@h", "%@h", "é.fr", "[::1]", "[::1]:8", "h:80", "h:", "h:x", ":1", "", "a b", "a;b", "a\tb", "a_b"];
const TAILS = ["/", "/", "a", "b.c", "..", ".", "\\", "?", "#", "é", "%", "'", " ", "{", "x=1&x=2", "@", ":"];
for (let i = 0; i < 500; i++) {
  const args = [random.pick(STARTS) + random.pick(HOSTS) + random.pick(["", "/"]) + some(5, TAILS), random.below(3) === 0, random.below(3) === 0];
  see(`parse ${JSON.stringify(args)}`, () => fields(url.parse(...args)));
}

const CHOICES = {
  protocol: ["http", "https:", "file", "mailto:", "x"], slashes: [true, false], auth: ["u:p", "é@ :"], host: ["h:1", ""],
  hostname: ["n", "::1", "[::1]"], port: [80, "81"], pathname: ["/a", "b", "/#?"], search: ["?a", "b#"], query: [{ a: [1, 2], "b c": "é" }, "q", {}], hash: ["#h", "i"],
};
for (let i = 0; i < 200; i++) {
  const given = Object.fromEntries(Object.entries(CHOICES).filter(() => random.below(2)).map(([name, values]) => [name, random.pick(values)]));
  see(`format ${JSON.stringify(given)}`, () => url.format(given));
}
for (const options of [undefined, { auth: false }, { fragment: false, search: false }, { unicode: true }, 1]) {
  see(`format a URL ${JSON.stringify(options)}`, () => url.format(new URL("https://u:p@é.fr:1/a?b#c"), options));
}

const BASES = ["http://a/b/c/d;p?q#f", "https://u:p@a:1", "http://a/b/", "file:///a/b", "/a/b", "a/b/c", "a", "", "../a", "//h/a", "s3://bucket/a/b", "mailto:a@b", "urn:x:y"];
const HEADS = ["", "", "", "", "/", "//g/", "//g", "http://g/", "https://v@g/", "http:", "https:", "s3://other/", "file:///", "mailto:c@d"];
for (let i = 0; i < 500; i++) {
  const base = random.pick(BASES);
  const reference = random.pick(HEADS) + some(3, ["g/", "../", "./"]) + random.pick(["", "g", ".", ".."]) + random.pick(["", "", "?y", "#s"]);
  see(`resolve ${base} ${reference}`, () => url.resolve(base, reference));
}
see("resolveObject", () => fields(url.resolveObject("http://u@a:1/b/c?q", "../d?e#f")));

for (const windows of [false, true]) {
  for (const given of ["file:///a/b%20c", "file:///C:/a/é", "file://host/share/a", "file://localhost/a", "file:///a%2Fb", "file:///c:/a%5Cb", "file:///%", "http://h/"]) {
    see(`fileURLToPath ${given} ${windows}`, () => url.fileURLToPath(given, { windows }));
  }
  for (let i = 0; i < 40; i++) {
    const path = random.pick(windows ? ["C:\\x\\y\\", "d:/x/y/", "\\\\host\\share\\"] : ["/"]) + some(5, ["a", "/", "..", "\\", " ", "%", "#", "?", "é", "\n", "[", "~", "^", "|"]);
    see(`pathToFileURL ${JSON.stringify(path)} ${windows}`, () => url.pathToFileURL(path, { windows }).href);
  }
}
for (const domain of ["español.com", "中文.COM", "xn--fiq228c.com", "faß.de", "a b", "", "a", "0x7f.1", "xn--iñvalid.com", "a/b", "[::1]"]) {
  see(`domain ${domain}`, () => [url.domainToASCII(domain), url.domainToUnicode(domain)]);
}
for (const href of ["https://u%40:p@h:1/a?b#c", "http://[::1]/"]) see(`options ${href}`, () => url.urlToHttpOptions(new URL(href)));
