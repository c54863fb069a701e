// peer: deno
import { see, random } from "parity";

const NAMES = ["protocol", "username", "password", "hostname", "port", "pathname", "search", "hash"];
const some = (count, pieces) => Array.from({ length: 1 + random.below(count) }, () => random.pick(pieces)).join("");

function trial(args, ...inputs) {
  see(`${JSON.stringify(args)} on ${JSON.stringify(inputs)}`, () => {
    const pattern = new URLPattern(...args);
    const matches = inputs.map((input) => {
      const match = pattern.exec(...[input].flat());
      return [pattern.test(...[input].flat()), match && NAMES.map((name) => Object.entries(match[name].groups).sort().join(";")).join(" ")];
    });
    return [NAMES.map((name) => pattern[name]).join(" "), pattern.hasRegExpGroups, matches];
  });
}

see("shape", () => [`${new URLPattern({})}`, Object.keys(URLPattern.prototype).sort()]);
see("a result", () => [new URLPattern("/:id", "https://h").exec("/é?q", "https://h")].map(({ inputs, pathname, search }) => [inputs, pathname.input, search.input]));

trial([], "https://h/a", "nonsense", {});
trial(["/books/:id"]);
trial([{ pathname: "/a" }, "https://h"]);
trial(["/a", "nonsense"]);
trial([{ pathname: "/:a/:a" }]);
trial([{ pathname: "/(\\m)" }]);
trial([{ pathname: "/(é)" }]);
trial([{ pathname: "/((a))" }]);
trial([{ port: "99999" }]);
trial([{ hostname: "a b" }]);
trial([{ pathname: "/A" }, { ignoreCase: true }], "https://h/a");
trial(["/A", "https://h", { ignoreCase: true }], "https://h/a");
trial([{ pathname: "/:é/café/../x y" }], "https://h/1/x y");
trial([{ hostname: "café.com", username: "é", search: "?é", hash: "#é", protocol: "HTTP:" }], "http://é@café.com/?é#é");
trial([{ protocol: "https", port: "443" }], "https://h", { protocol: "https", port: "443" }, { protocol: "https", port: "1" });
trial([{ pathname: "b/:c", baseURL: "https://u@h:1/a/x?q#f" }], "https://h:1/a/b/2?z", { pathname: "b/3", baseURL: "https://h:1/a/" });
trial([{ search: "q=:v", baseURL: "https://h/a+b" }], "https://h/a+b?q=1#x");
trial(["http://[\\:\\:1]:8/*"], "http://[::1]:8/a");
trial(["data\\:text/:kind,*"], "data:text/plain,hi");
trial(["https://:user\\::pass@h/"], "https://a:b@h/");
trial([{ pathname: "/:slug([\\w\\-]+).:ext(png|jpg)" }], { pathname: "/a-b.png" }, { pathname: "/a.gif" });

const PIECES = ["/", "/", "/a", "b", ".", ":x", "/:y", ":z", "*", "/*", "(\\d+)", "(.*)", "?", "+", "{/c}", "{-:w.}", "{", "}", "\\*", "{b}"];
const PATHS = ["/", "/a", "/a/b", "/1", "/a/1/2", "/a/c/c", "/b.b", "b", "/a-1.", ""];
for (let i = 0; i < 300; i++) {
  const pathname = some(4, PIECES).replace(/^(:\w+)\(\.\*\)$/, "$1"); // Deno loses the name of a wildcard that is all of a pattern
  trial([{ pathname }], ...[0, 0, 0].map(() => ({ pathname: random.pick(PATHS) })));
}

const URLS = ["https://example.com/", "http://api.example.com:8080/books/12?q=1#top", "https://u:p@example.com/books/7", ["/books/1?q=2", "https://example.com"]];
for (let i = 0; i < 200; i++) {
  const origin = random.pick(["https://", "http{s}?://", "*://", "x://"]) + random.pick(["", "", "u@", ":u\\::p@"]) +
    random.pick(["example.com", "*.example.com", "{:sub.}?example.com", "*"]) + random.pick(["", "", ":8080", ":*", ":443", "::port"]);
  const rest = random.pick(["", "/", "/*", "/books/:id", "/books/:id(\\d+)?", "/books{/}?"]) + random.pick(["", "", "?q=:q", "\\?*"]) + random.pick(["", "", "#top", "#*"]);
  trial(random.below(4) ? [origin + rest] : [rest, "https://example.com/books/x?y#z"], random.pick(URLS), random.pick(URLS));
}
