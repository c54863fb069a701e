//go:build unix

package guest_test

import (
	"slices"
	"testing"

	"github.com/hutch-sandbox/hutch/internal/guest"
	"github.com/hutch-sandbox/hutch/internal/guest/guesttest"
	"github.com/hutch-sandbox/hutch/internal/guest/wire"
)

// fetchPrelude is on the first line of each script.
const fetchPrelude = `const { url, other, untrusted } = context, get = (path, init) => fetch(url + path, init), ` +
	`echo = async (init, path = "/") => (await get(path, init)).json(), ` +
	`thrown = async (f) => { try { await f() } catch (e) { return e } }, name = async (f) => (await thrown(f))?.name; `

var (
	onlyEmbedded = []guest.Runtime{guest.Embedded}
	likeNode     = []guest.Runtime{guest.Embedded, guest.Node}
	notBun       = []guest.Runtime{guest.Embedded, guest.Node, guest.Deno}
)

var fetchRequests = []guesttest.Case{
	{
		Name: "methods",
		Source: `return Promise.all([undefined, "post", "PUT", "PATCH", "delete", "OPTIONS"].map(async (method) =>
			(await echo({ method })).method))`,
		Value: `["GET", "POST", "PUT", "PATCH", "DELETE", "OPTIONS"]`,
	},
	{
		Name:   "the target",
		Source: `const res = await fetch(new URL("/a b/é%2F(x)?q=%zz é#part", url)); return [(await res.json()).target, res.url.slice(url.length, url.length + 6)]`,
		Value:  `["/a%20b/%C3%A9%2F(x)?q=%zz%20%C3%A9", "/a%20b"]`,
	},
	{
		Name: "request headers",
		Source: `const { headers: h } = await echo({ headers: [["X-A", " 1 "], ["x-a", 2], ["User-Agent", "mine"]] })
			return [h["x-a"].replace("|", ", "), h["user-agent"], h.accept, h["accept-encoding"].includes("gzip")]`,
		Value: `["1, 2", "mine", "*/*", true]`,
	},
	{
		Name: "a header is Latin-1", Only: notBun,
		Source: `return (await get("/", { headers: { "x-latin": "é" } })).headers.get("x-latin")`, Value: `"é"`,
	},
	{
		Name: "bodies",
		Source: `const bytes = new TextEncoder().encode("abcd")
			const bodies = ["é", "", new URLSearchParams({ a: "b c" }), bytes.buffer, bytes.subarray(1, 3), new DataView(bytes.buffer, 2),
				new Uint16Array([0x4141]), new Blob(["a", bytes], { type: "a/b" })]
			return Promise.all(bodies.map(async (body) => {
				const got = await echo({ method: "POST", body })
				return got.body + " " + got.headers["content-length"]
			}))`,
		Value: `["é 2", " 0", "a=b+c 5", "abcd 4", "bc 2", "cd 2", "AA 2", "aabcd 5"]`,
	},
	{
		Name: "content types", Only: notBun,
		Source: `const inits = [{ body: "" }, { body: new URLSearchParams() }, { body: new Blob([], { type: "a/b" }) },
				{ body: new Uint8Array(1) }, { body: "{}", headers: { "Content-Type": "c/d" } }]
			return Promise.all(inits.map(async (init) => (await echo({ method: "PUT", ...init })).headers["content-type"]))`,
		Value: `["text/plain;charset=UTF-8", "application/x-www-form-urlencoded;charset=UTF-8", "a/b", null, "c/d"]`,
	},
	{
		Name: "a form",
		Source: `const body = new FormData(); body.append("field", "é"); body.append("field", 2)
			body.append("file", new Blob([new Uint8Array([0, 13, 255])], { type: "a/b" }), "f.bin")
			const back = await new Response(body).formData(), file = back.get("file")
			const plain = await new Response(new URLSearchParams("a=b+c")).formData()
			return [await (await get("/form", { method: "POST", body })).text(), back.getAll("field"), file.name, file.size, [...plain]]`,
		Value: `["[\"é\" \"2\"] f.bin a/b 000dff", ["é", "2"], "f.bin", 3, [["a", "b c"]]]`,
	},
	{
		Name: "streamed and long bodies", Only: notBun,
		Source: `const count = async (body, path = "/count") => (await get(path, { method: "POST", body, duplex: "half" })).json()
			const stream = new ReadableStream({ start(c) { for (const n of [1, 0, 7e5]) c.enqueue(new Uint8Array(n)); c.close() } })
			return [await count(stream), await count(new Uint8Array(1e6)), await count((await get("/mebibytes/2")).body),
				await count("x".repeat(3e5), "/status/307?to=/count")]`,
		Value: `[700001, 1000000, 2097152, 300000]`,
	},
	{
		Name: "a Request",
		Source: `const req = new Request(url + "/r", { method: "POST", body: "b", headers: { a: "1" } }), twin = req.clone()
			const got = await (await fetch(req, { method: "PUT" })).json()
			return [got.method, got.target, got.body, got.headers.a, req.bodyUsed, twin.bodyUsed, await twin.text(), twin.redirect]`,
		Value: `["PUT", "/r", "b", "1", true, false, "b", "follow"]`,
	},
	{
		Name:   "requests at once",
		Source: `return (await Promise.all(Array.from({ length: 40 }, async (_, i) => (await get("/gather/40?" + i)).json()))).every((n, i) => n === i)`,
		Value:  `true`,
	},
	{
		Name:   "connections are kept",
		Source: `const peers = new Set(); for (let i = 0; i < 20; i++) peers.add((await echo()).peer); return peers.size <= 3`,
		Value:  `true`,
	},
	{
		Name: "redirects",
		Source: `const out = []
			for (const code of [301, 302, 303, 307, 308]) {
				const res = await get("/status/" + code + "?to=/end", { method: "POST", body: "b" }), got = await res.json()
				out.push([got.method, got.body, res.redirected, res.url === url + "/end"].join())
			}
			return out`,
		Value: `["GET,,true,true", "GET,,true,true", "GET,,true,true", "POST,b,true,true", "POST,b,true,true"]`,
	},
	{
		Name: "credentials stay with their origin",
		Source: `return Promise.all([url, other].map(async (to) => {
				const { headers: h } = await echo({ headers: { authorization: "a", cookie: "c", kept: "k" } }, "/status/302?to=" + to)
				return [h.authorization, h.cookie, h.kept]
			}))`,
		Value: `[["a", "c", "k"], [null, null, "k"]]`,
	},
	{
		Name: "redirects that are not followed",
		Source: `const res = await get("/status/302?to=/end", { redirect: "manual" })
			return [res.status, res.headers.get("location"), res.redirected, await res.text(),
				!!await thrown(() => get("/status/302?to=/end", { redirect: "error" })), !!await thrown(() => get("/loop"))]`,
		Value: `[302, "/end", false, "said", true, true]`,
	},
}

var fetchResponses = []guesttest.Case{
	{
		Name: "status and headers",
		Source: `const res = await get("/status/404"), h = res.headers
			return [res instanceof Response, res.ok, res.status, res.statusText, h.has("X-MANY"), h.getSetCookie(), h.get("none"), await res.text()]`,
		Value: `[true, false, 404, "Not Found", true, ["a=1", "b=2"], null, "said"]`,
	},
	{Name: "a repeated header", Only: notBun, Source: `return (await get("/status/200")).headers.get("x-many")`, Value: `"1, 2"`},
	{
		Name: "no body",
		Source: `const head = await get("/coded/gzip", { method: "HEAD" }), empty = await get("/status/204")
			return [head.status, await head.text(), empty.status, await empty.text()]`,
		Value: `[200, "", 204, ""]`,
	},
	{
		Name: "a body is read once",
		Source: `const res = await get("/status/200"), [a, b, c] = [res.clone(), res.clone(), res.clone()], before = res.bodyUsed
			return [before, await res.text(), res.bodyUsed, await name(() => res.text()), (await a.arrayBuffer()).byteLength,
				[...await b.bytes()], await (await c.blob()).slice(1, -1).text(), await name(() => new Response("{").json())]`,
		Value: `[false, "said", true, "TypeError", 4, [115, 97, 105, 100], "ai", "SyntaxError"]`,
	},
	{
		Name:   "a long body and its clone",
		Source: `const res = await get("/mebibytes/3"); return (await Promise.all([res.clone().text(), res.text()])).map((s) => s.length)`,
		Value:  `[3145728, 3145728]`,
	},
	{
		Name: "chunks come as they are sent",
		Source: `const res = await get("/held"), reader = res.body.getReader(), text = (bytes) => new TextDecoder().decode(bytes)
			const out = [text((await reader.read()).value), res.body.locked]
			reader.releaseLock(); await get("/release")
			for await (const chunk of res.body) out.push(text(chunk))
			return out`,
		Value: `["first", true, "second"]`,
	},
	{
		Name:   "gzip",
		Source: `return await (await get("/coded/gzip")).text() === "é".repeat(1e5)`, Value: `true`,
	},
	{
		Name: "deflate", Only: []guest.Runtime{guest.Embedded, guest.Node, guest.Bun},
		Source: `return Promise.all(["zlib", "raw"].map(async (as) => (await (await get("/coded/" + as)).text()).length))`,
		Value:  `[100000, 100000]`,
	},
	{
		Name: "codings that are wrong or unknown", Only: notBun,
		Source: `const text = async (as) => (await get("/mislabelled/" + as)).text()
			return [!!await thrown(() => text("gzip")), await text("other")]`,
		Value: `[true, "this is plain text"]`,
	},
	{
		Name: "made by the script",
		Source: `const res = Response.json({ a: 1 }, { status: 201, headers: { b: "2" } }), moved = Response.redirect(url + "/", 307)
			return [res.status, res.headers.get("content-type").split(";")[0], res.headers.get("b"), await res.json(), moved.status,
				moved.headers.get("location") === url + "/", Response.error().type, new Response().body, await name(() => new Response("", { status: 99 })),
				await new Response(new Uint8Array([0xef, 0xbb, 0xbf, 97, 0xff])).text()]`,
		Value: `[201, "application/json", "2", {"a": 1}, 307, true, "error", null, "RangeError", "a\ufffd"]`,
	},
	{
		Name: "Headers",
		Source: `const h = new Headers({ B: "1", a: "2", gone: "" }); h.append("b", "3"); h.set("A", "4"); h.delete("Gone")
			return [[...new Headers(h)], h.has("gone"), await name(() => h.set("a b", "")), await name(() => h.set("a", "1\r\nb: 2")),
				await name(() => new Headers([["a"]]))]`,
		Value: `[[["a", "4"], ["b", "1, 3"]], false, "TypeError", "TypeError", "TypeError"]`,
	},
	{
		Name: "ReadableStream",
		Source: `let n = 0, why
			const stream = new ReadableStream({ pull: (c) => c.enqueue(n++), cancel(reason) { why = reason } }, { highWaterMark: 2 })
			const reader = stream.getReader(), out = [await reader.read(), await name(() => stream.getReader())]
			await reader.cancel("enough"); await reader.closed
			const broken = new ReadableStream({ pull() { throw new RangeError() } })
			return [...out, why, (await reader.read()).done, await name(() => broken.getReader().read())]`,
		Value: `[{"value": 0, "done": false}, "TypeError", "enough", true, "RangeError"]`,
	},
	{
		Name:   "data URLs",
		Source: `return Promise.all(["data:,a%20%C3%A9", "data:a/b;base64,aGk="].map(async (u) => (await fetch(u)).text()))`,
		Value:  `["a é", "hi"]`,
	},
	{
		Name: "the console shows one", Only: onlyEmbedded,
		Source: `console.log(new Headers({ a: "1" }), new Blob(["x"]))`, Stdout: "Headers { a: '1' } Blob { size: 1, type: '' }\n",
	},
}

var fetchEndings = []guesttest.Case{
	{
		Name: "abort",
		Source: `const c = new AbortController(), pending = get("/silent", { signal: c.signal }); await echo(); c.abort()
			return [await name(() => pending), await thrown(() => get("/", { signal: AbortSignal.abort("why") })),
				await name(() => get("/silent", { signal: AbortSignal.timeout(5) }))]`,
		Value: `["AbortError", "why", "TimeoutError"]`,
	},
	{
		Name: "an abort within the body hangs up",
		Source: `const c = new AbortController(), text = (await get("/held", { signal: c.signal })).text(); c.abort()
			return [await name(() => text), (await get("/dropped")).ok]`,
		Value: `["AbortError", true]`,
	},
	{
		Name: "a body fills a reader's own buffer, and its clone is piped back", Only: likeNode,
		Source: `const res = await get("/mebibytes/1"), twin = res.clone(), reader = res.body.getReader({ mode: "byob" })
			let size = 0
			for (let read; !(read = await reader.read(new Uint8Array(50000))).done; ) size += read.value.length
			const body = twin.body.pipeThrough(new TransformStream())
			return [size, await (await get("/count", { method: "PUT", body, duplex: "half" })).json()]`,
		Value: `[1048576, 1048576]`,
	},
	{
		Name: "leaving a body hangs up", Only: notBun,
		Source: `for await (const _ of (await get("/held")).body) break; return (await get("/dropped")).ok`, Value: `true`,
	},
	{
		Name: "losing a body hangs up", Only: onlyEmbedded,
		Source: `let dropped; await get("/held").then(() => {}); get("/dropped").then(() => { dropped = true })
			for (const kept = []; !dropped; ) { kept.push(new Array(1e3).fill(0)); await echo() } // a growing heap is collected
			return dropped`,
		Value: `true`,
	},
	{
		Name: "failures",
		Source: `const broken = async () => Promise.all([(await get("/held?break")).text(), get("/release")])
			return Promise.all([broken, () => get("/hangup"), () => fetch(untrusted), () => fetch("/relative"), () => fetch("ftp://127.0.0.1/")]
				.map(async (f) => await thrown(f) instanceof Error))`,
		Value: `[true, true, true, true, true]`,
	},
	{
		Name: "their causes", Only: likeNode,
		Source: `const res = await get("/held?break"); await get("/release")
			const errors = await Promise.all([() => res.text(), () => get("/hangup"), () => get("/loop"), () => fetch(untrusted)].map(thrown))
			return [...errors.map(String), errors[0].cause.code, errors[1].cause.code, errors[2].cause.message, /certificate/.test(errors[3].cause.message)]`,
		Value: `["TypeError: terminated", "TypeError: fetch failed", "TypeError: fetch failed", "TypeError: fetch failed",
			"UND_ERR_SOCKET", "UND_ERR_SOCKET", "redirect count exceeded", true]`,
	},
	{
		Name: "misuse", Only: notBun,
		Source: `const res = await get("/"), failing = new ReadableStream({ pull() { throw new TypeError() } })
			return Promise.all([() => get("/", { body: "b" }), () => get("/", { method: "a b" }), () => get("/", { method: "CONNECT" }),
				() => get("/", { redirect: "no" }), () => res.headers.set("a", "b"), () => new Response("b", { status: 204 }),
				() => get("/count", { method: "PUT", body: failing, duplex: "half" })].map(name)).then((names) => [...new Set(names)])`,
		Value: `["TypeError"]`,
	},
	{
		Name: "an uncaught failure shows its caller and its cause", Only: onlyEmbedded,
		Source: "\nawait §fetch(untrusted)", Kind: wire.KindException, Message: "fetch failed", Stack: []string{"Caused by", "unknown authority"},
	},
	{
		Name: "what is lacking says so", Only: onlyEmbedded,
		Source: `return Promise.all([async () => (await get("/mislabelled/br")).text(), () => get("/", { integrity: "sha256-x" })]
			.map(async (f) => (await thrown(f)).cause.message.endsWith("use Runtime: node")))`,
		Value: `[true, true]`,
	},
	{Name: "a value ends the run", Source: `get("/silent"); return (await get("/held")).status`, Value: `200`},
	{
		Name: "an unread body keeps nothing alive", Only: onlyEmbedded,
		Source: `globalThis.kept = [await get("/held"), await get("/mebibytes/64")]; await new Promise(() => {})`, Kind: wire.KindUnsettled,
	},
	{
		Name: "before and after the compiler",
		Source: `const a = (await get("/")).status; const b = await import("answer"); const n: number = b.default
			return [a, n, (await get("/")).status]`,
		Modules: map[string]string{"answer": "export default 42"}, Value: `[200, 42, 200]`,
	},
}

// TestFetch shows that the embedded runtime's fetch agrees with Node's, and with -every with the others'. A
// case leaves out those that differ from Node.
func TestFetch(t *testing.T) {
	runtimes := likeNode
	if guesttest.Every() {
		runtimes = []guest.Runtime{guest.Embedded, guest.Node, guest.Bun, guest.Deno}
	}
	each(t, runtimes, func(t *testing.T, rt guest.Runtime) {
		for _, c := range guesttest.Sample(slices.Concat(fetchRequests, fetchResponses, fetchEndings)) {
			if c.Only != nil && !slices.Contains(c.Only, rt) {
				continue
			}
			t.Run(c.Name, func(t *testing.T) {
				c.Source, c.Context = fetchPrelude+c.Source, fetchServers(t)
				req := c.Request(t)
				c.Check(t, req, boot(t, rt, testMemory, guest.Config{}).run(t, req))
			})
		}
	})
}

// BenchmarkFetch reports the whole life of an embedded guest that fetches.
func BenchmarkFetch(b *testing.B) {
	for _, bench := range [][2]string{
		{"none", `return 1`},
		{"one", `await echo()`},
		{"1000", `for (let i = 0; i < 1000; i++) await echo()`},
		{"256MiB", `for await (const _ of (await get("/mebibytes/256")).body);`},
	} {
		b.Run(bench[0], func(b *testing.B) {
			req := guest.Request{Source: fetchPrelude + bench[1], Context: []byte(fetchServers(b))}
			for b.Loop() {
				if got := boot(b, guest.Embedded, testMemory, guest.Config{}).run(b, req); got.Err != nil {
					b.Fatal(got.Err)
				}
			}
		})
	}
}
