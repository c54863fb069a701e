const failed = [];
const check = (what, got, want) => got === want || failed.push({ what, got, want });

const base = "http://u:p@a.test/b/c/d?q#f";
for (const [input, want, from] of [
  ["HTTP://A.Test:80", "http://a.test/"],
  [" https://a.test:0443/a b/é?x y='é'#`z` ", "https://a.test/a%20b/%C3%A9?x%20y=%27%C3%A9%27#%60z%60"],
  ["http:\\\\a.test\\b/./c/%2E%2e/d/..", "http://a.test/b/"],
  ["http://a@b:c:d@a.te\nst/?#", "http://a%40b:c%3Ad@a.test/?#"],
  ["http://Bücher.test/", "http://xn--bcher-kva.test/"],
  ["http://%41.test/", "http://a.test/"],
  ["http://0xc0.0.513/", "http://192.0.2.1/"],
  ["http://[2001:DB8:0:0:1:0:0:0]:81/", "http://[2001:db8:0:0:1::]:81/"],
  ["http://[::ffff:192.0.2.1]/", "http://[::ffff:c000:201]/"],
  ["file://localhost/a/../b", "file:///b"],
  ["file:a", "file:///a"],
  ["mailto:a@b.test?s=é", "mailto:a@b.test?s=%C3%A9"],
  ["postgres://U:p@Db.test:5432/x\\y", "postgres://U:p@Db.test:5432/x\\y"],
  ["app://host", "app://host"],
  ["", "http://u:p@a.test/b/c/d?q", base],
  ["e", "http://u:p@a.test/b/c/e", base],
  ["../../../e", "http://u:p@a.test/e", base],
  ["/e?r", "http://u:p@a.test/e?r", base],
  ["?r", "http://u:p@a.test/b/c/d?r", base],
  ["#g", "http://u:p@a.test/b/c/d?q#g", base],
  ["//other.test", "http://other.test/", base],
  ["http:e", "http://u:p@a.test/b/c/e", base],
  ["https:e", "https://e/", base],
  ["#g", "data:x#g", "data:x"],
  ["e", null, "data:x"],
  ...["", "/a", "http://", "http://a b/", "http://a:65536", "http://a:x", "http://1.2.3.256", "http://[1:2]", "http://u@"].map((bad) => [bad, null]),
]) {
  check(input, URL.canParse(input, from) ? new URL(input, from).href : null, want);
}

const url = new URL("https://a.test:8443/p?a=1&b=x+y&a=%E2%82%AC#h");
check("parts", [url.origin, url.host, url.port, url.pathname, url.hash].join(" "), "https://a.test:8443 a.test:8443 8443 /p #h");
check("getAll", url.searchParams.getAll("a").join(), "1,€");
url.searchParams.set("a", "~&");
url.searchParams.append("A", "");
url.searchParams.sort();
check("search follows params", url.search, "?A=&a=%7E%26&b=x+y");
url.search = "z=1";
check("params follow search", `${[...url.searchParams]} ${url.searchParams.size}`, "z,1 1");
url.searchParams.delete("z");
Object.assign(url, { protocol: "http", port: "80", hostname: "B.test", pathname: "x?y", hash: "", username: "m e" });
check("setters", JSON.stringify(url), '"http://m%20e@b.test/x%3Fy"');
check("params from a record", `${new URLSearchParams({ a: 1, "b c": "%" })}`, "a=1&b+c=%25");
check("params that are not UTF-8", new URLSearchParams("?a=%FF%").get("a"), "\ufffd%");
return failed;
