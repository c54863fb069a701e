// The classes of fetch, without a network.
import { see, random } from "parity";

const post = (body, init) => new Request("http://h/", { method: "POST", body, duplex: "half", ...init });
const streamOf = (...chunks) => ReadableStream.from(chunks.map((chunk) => new TextEncoder().encode(chunk)));
const form = (...fields) => fields.reduce((data, field) => (data.append(...field), data), new FormData());
const described = (value) => (typeof value === "string" ? value : [value.name, value.type, value.size]);
const OPTIONS = ["method", "url", "cache", "credentials", "destination", "integrity", "keepalive", "mode", "redirect", "referrer", "referrerPolicy"];

for (const Class of [Blob, File, FormData, Headers, Request, Response]) {
  const members = Object.getOwnPropertyNames(Class.prototype).filter((name) => name !== "attribute"); // a slip of Node 20's
  see(Class.name, () => [Class.prototype[Symbol.toStringTag], members.sort()]);
}

for (const observe of [
  () => [Response, Request].map(({ prototype }) => Object.keys(prototype).filter((name) => /^(url|headers|json)$/.test(name)).sort()),
  () => new Blob("text"),
  () => new Blob([], 1),
  () => new Blob([], { endings: "other" }),
  () => new Blob(["a\r\nb\n"], { endings: "native" }).text(),
  () => new Blob([1, null, new Blob(["é"]), Uint16Array.of(1), new ArrayBuffer(1), "\ud800"]).bytes(),
  () => ["A/B", "é", null].map((type) => new Blob([], { type }).type),
  () => new Blob([Uint8Array.of(0xef, 0xbb, 0xbf, 0xff)]).text(),
  () => new File([]),
  () => [new File(["a"], 1, { lastModified: new Date(5), type: "X" })].map((file) => [described(file), file.lastModified, `${file.slice()}`]),
  () => new FormData({}),
  () => new FormData().append("a"),
  () => new FormData().append("a", "b", "name"),
  () => [...form(["a", 1], ["b", new Blob(["x"])], ["c", new File([], "f", { type: "t/u" }), "g"]).values()].map(described),
  () => [new FormData().entries(), new Headers().keys()].map(String),
  () => new Headers(null),
  () => new Headers([["a"]]),
  () => new Headers({ "a b": 1 }),
  () => new Headers({ a: "€" }),
  () => new Headers().set("a"),
  () => [...new Headers([["B", " 1 "], ["a", 2], ["b", 3], ["Set-Cookie", "x"], ["set-cookie", "y"], ["cookie", "c"], ["cookie", "d"]])],
  () => [new Headers({ "set-cookie": "a" }), new Headers()].map((headers) => headers.getSetCookie()),
  () => [new Headers({ a: 1, c: 3 })].map((headers) => Array.from(headers.keys(), (name) => (headers.set("b", 2), name))),
  () => new Request("/relative"),
  () => new Request("http://h", 1),
  () => new Request("http://h", { body: "" }),
  () => new Request("http://h", { method: "trace" }),
  () => new Request("http://h", { mode: "navigate" }),
  () => new Request("http://h", { cache: "other" }),
  () => new Request("http://h", { credentials: "other" }),
  () => post(streamOf(), { duplex: "full" }),
  () => new Request("http://h", { signal: {} }),
  () => [new Request("http://h#f")].map((request) => OPTIONS.map((name) => request[name])),
  () => [post("", { keepalive: 1, referrer: "http://r", cache: "no-store" }).clone()].map((request) => OPTIONS.map((name) => request[name])),
  () => new Request(post("", { signal: AbortSignal.abort(1) })).signal.reason,
  () => new Response("", { status: 204 }),
  () => new Response("", { status: 99 }),
  () => new Response("", 1),
  () => [Response.error(), Response.redirect("http://h", 301), Response.json(1, { status: 201 })].map((r) => [r.type, r.status, r.ok, [...r.headers]]),
  () => Response.error().headers.set("a", 1),
  () => Response.redirect("/"),
  () => Response.redirect("http://h", 200),
  () => Response.json(undefined),
  () => new Response("{").json(),
  () => new Response(ReadableStream.from(["text"])).text(),
  () => new Response(ReadableStream.from([undefined])).text(),
  () => new Response("?a=1&b=%C3%A9", { headers: { "content-type": "application/x-www-form-urlencoded" } }).formData().then((data) => data.get("b")),
  () => new Response(form(["a\n", "é\n"], ["f", new File(["x"], 'q"')])).formData().then((data) => [...data].map(([k, v]) => [k, described(v)])),
  () => fetch(URL.createObjectURL(new Blob(["hi"], { type: "a/b" }))).then(async (r) => [[...r.headers], await r.text()]),
  () => fetch("blob:nodedata:none"),
]) {
  see(`${observe}`.replace(/\s+/g, " "), observe);
}

for (const type of ["Text/HTML; Charset=UTF-8", 'a/b; x="1 2"; x=3; y', 'a/b;x="y"', "nonsense", "", ";charset=x"]) {
  see(`blob of ${type}`, async () => (await new Response("", { headers: { "content-type": type } }).blob()).type);
  see(`data of ${type}`, async () => (await fetch(`data:${type},x`)).headers.get("content-type"));
}
for (let i = 0; i < 30; i++) {
  const ends = [0, 0].map(() => random.pick([undefined, 0, 2, -2, 9, -9]));
  see(`slice ${ends}`, () => new Blob(["abcdef"]).slice(...ends).text());
}

// Whatever is done to a body, and in whatever order, it is read once.
const BODIES = { text: () => "ab", none: () => null, blob: () => new Blob(["ab"]), stream: () => streamOf("a", "b") };
const USES = {
  text: (message) => message.text(),
  bytes: (message) => message.bytes(),
  look: (message) => message.body === message.body,
  lock: (message) => void message.body?.getReader(),
  peek: (message) => message.body?.getReader().releaseLock(),
  clone: (message) => message.clone().text(),
  wrap: (message) => new Response(message.body).text(),
};
for (let i = 0; i < 120; i++) {
  const [body, uses] = [random.pick(Object.keys(BODIES)), [0, 0, 0].map(() => random.pick(Object.keys(USES)))];
  see(`${body}: ${uses}`, async () => {
    const [message, log] = [post(BODIES[body]()), []];
    for (const use of uses) log.push(await Promise.resolve(message).then(USES[use]).catch((error) => error.name), message.bodyUsed);
    const locked = message.body?.locked;
    return [log, locked, await Promise.resolve(message).then((old) => new Request(old).text()).catch((error) => error.name), message.bodyUsed];
  });
}
