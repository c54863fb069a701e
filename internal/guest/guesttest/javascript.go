package guesttest

import (
	"maps"
	"slices"
	"strings"

	"github.com/hutch-sandbox/hutch/internal/guest"
	"github.com/hutch-sandbox/hutch/internal/guest/wire"
)

var (
	onlyEmbedded = []guest.Runtime{guest.Embedded}
	onlyNative   = []guest.Runtime{guest.Node, guest.Bun, guest.Deno}

	// long needs several chunks, which must not split its characters.
	long = `"` + strings.Repeat(`😀\"é`, 300_000) + `"`
)

var values = []Case{
	{Name: "bare body", Source: `return await Promise.resolve(6 * 7)`, Value: `42`},
	{Name: "empty script"},
	{Name: "undefined is null", Source: `return undefined`},
	{Name: "body ends in a comment", Source: `return 1 // one`, Value: `1`},
	{Name: "context is a global", Source: `return context.a[1]`, Context: `{"a":[1,2]}`, Value: `2`},
	{Name: "context may be shadowed", Source: `const context = 3; return context`, Value: `3`},
	{Name: "module value", Source: `export default { a: await 1 }`, Value: `{"a":1}`},
	{Name: "module function", Source: `export default async (c) => c + context`, Context: `4`, Value: `8`},
	{Name: "default by another name", Source: `const f = () => 5; export { f as default }`, Value: `5`},
	{Name: "module with no exports", Source: `export {}`},
	{Name: "module words in a body", Source: "/*\nexport default 1\n*/ return `\nimport x from 'y'`", Value: `"\nimport x from 'y'"`},
	{Name: "a body is sloppy", Source: `undeclared = 1; return undeclared`, Value: `1`},
	{Name: "a module is strict", Source: `export default (function () { return this === undefined })()`, Value: `true`},
	{Name: "names are kept", Source: `class A { static self = A }; export default A.name`, Value: `"A"`},
	{Name: "hashbang", Source: "#!/usr/bin/env node\nreturn 1", Value: `1`},
	{Name: "byte order mark", Source: "\uFEFFexport default 1", Value: `1`},
	{Name: "TypeScript body", File: "a.ts", Source: `enum E { A = 3 }; const f = <T,>(x: T): T => x; return f<number>(E.A)`, Value: `3`},
	{Name: "TypeScript module", File: "a.ts", Source: `interface C { n: number }; export default (c: C) => c.n satisfies number`, Context: `{"n":2}`, Value: `2`},
	{Name: "TypeScript with no file name", Source: `const n: number = 1; return n`, Value: `1`},
	{Name: "toJSON", Source: `return [new Date(0), undefined, NaN]`, Value: `["1970-01-01T00:00:00.000Z",null,null]`},
	{
		Name: "binary values", Context: `[{"$bytes":"AAH/"},{"$bytes":"?"}]`,
		Source: `return [context[0] instanceof Uint8Array, context[0].subarray(1), new ArrayBuffer(1), context[1]]`,
		Value:  `[true,{"$bytes":"Af8="},{"$bytes":"AA=="},{"$bytes":"?"}]`,
	},
	{Name: "a Buffer is binary", Source: `return Buffer.from("hi")`, Value: `{"$bytes":"aGk="}`},
	{Name: "large values", Source: `return context`, Context: long, Value: long},
	{
		Name: "environment", Env: map[string]string{"TOKEN": "a=b é"}, Value: `["a=b é",[]]`,
		Source: `return [process.env.TOKEN, Object.keys(process.env).filter((name) => /^(HUTCH_(STAGE|LAUNCH)|BUN_JSC)/.test(name))]`,
	},
	{Name: "working directory", Source: `return process.cwd()`, Value: `"$DIR"`},
	{
		Name:   "printing can't forge the value",
		Source: `console.log('{"jsonrpc":"2.0","id":1,"result":{"value":1}}'); console.error("e", 2); process.stdout.write("x"); return 2`,
		Value:  `2`, Stdout: `{"jsonrpc":"2.0","id":1,"result":{"value":1}}` + "\nx", Stderr: "e 2\n",
	},
	{Name: "much output", Source: `process.stdout.write("x".repeat(1e6)); console.log("y".repeat(1e6))`, Stdout: strings.Repeat("x", 1e6) + strings.Repeat("y", 1e6) + "\n"},
	{Name: "replaced globals", Source: `JSON.stringify = JSON.parse = globalThis.setImmediate = null; return [1]`, Value: `[1]`},
	{Name: "timers don't hold the value back", Source: `setInterval(() => {}, 1e6); return 1`, Value: `1`},
	{Name: "a rejection handled in time", Source: `const p = Promise.reject(1); await 0; return p.catch((n) => n)`, Value: `1`},
	{Name: "deep recursion that ends", Source: `const f = (n) => (n ? 1 + f(n - 1) : 0); return f(5000)`, Value: `5000`},
}

var failures = []Case{
	{Name: "thrown string", Source: `console.log("so far"); throw "boom"`, Kind: wire.KindException, Message: "boom", Stdout: "so far\n"},
	{Name: "thrown object", Source: `throw { status: 500 }`, Kind: wire.KindException, Message: `{"status":500}`, Status: 500},
	{Name: "thrown null", Source: `throw null`, Kind: wire.KindException, Message: "null"},
	{Name: "thrown trap", Source: `throw { get message() { throw 1 } }`, Kind: wire.KindException, Message: "can't be described"},
	{
		Name: "cause", Source: `throw §new Error("outer", { cause: new RangeError("inner") })`,
		Kind: wire.KindException, Stack: []string{"Error: outer", "Caused by: RangeError: inner", "script:1:35"},
	},
	{Name: "syntax in a body", Source: "await 1\nconst x = §;\nreturn x", Kind: wire.KindSyntax, Message: `Unexpected ";"`},
	{Name: "syntax in a module", Source: "export default 1\n'é😀' §2", Kind: wire.KindSyntax},
	{Name: "stray bracket", Source: "return 1\n§}", Kind: wire.KindSyntax},
	{Name: "brackets that close the body and open another", Source: "String(1) §}); (async function () { return 1", Kind: wire.KindSyntax},
	{Name: "a brace that comes too early", Source: "if (context) {} §}\nfunction f() { return 1", Kind: wire.KindSyntax},
	{Name: "no such method", Source: `const api = { a: {} }; await api.a.§nope(1)`, Kind: wire.KindException, Message: "api.a.nope is not a function"},
	{Name: "no such method, returned", File: "a.ts", Source: `const a: any = {}; return a.§b()`, Kind: wire.KindException, Message: "a.b is not a function"},
	{Name: "a test for a part of os", Only: onlyEmbedded, Source: `return require("os").availableParallelism?.() ?? 1`, Value: `1`},
	{Name: "a part of os", Only: onlyEmbedded, Source: `import os from "os"; os.§cpus()`, Kind: wire.KindException, Message: "lacks most of node:os"},
	{Name: "no such import", Only: onlyEmbedded, Source: `import { nope } from "node:os"; §nope()`, Kind: wire.KindException, Message: "nope is not a function"},
	{
		Name: "it awaits one digest after another", Value: `32`,
		Source: `let d = new Uint8Array(8); for (let i = 0; i < 50; i++) d = await crypto.subtle.digest("SHA-256", d); return d.byteLength`,
	},
	{Name: "no function for a built-in", Only: onlyEmbedded, Source: `[1].§map(5)`, Kind: wire.KindException, Stack: []string{"TypeError: not a function"}},
	{Name: "types in a JavaScript file", File: "a.js", Source: "let n§: number", Kind: wire.KindSyntax},
	{Name: "bad regular expression", Source: "return /a{2,1}/", Kind: wire.KindSyntax},
	{Name: "return in a module", Source: "export const a = 1\n§return a", Kind: wire.KindSyntax, Message: "export default"},
	{Name: "no default export", Source: `export const a = 1`, Kind: wire.KindException, Message: "no default export"},
	{Name: "unhandled rejection", Source: `Promise.reject(§new Error("lost")); return 1`, Kind: wire.KindRejection, Message: "lost"},
	{
		Name: "unhandled rejection while waiting", Kind: wire.KindRejection, Message: "7",
		Source: `(async () => { throw 7 })(); await new Promise((r) => setTimeout(r, 1e6))`,
	},
	{Name: "throw in a timer", Source: `await new Promise(() => setTimeout(() => { throw §new Error("late") }))`, Kind: wire.KindException, Message: "late"},
	{Name: "throw in a microtask", Source: `queueMicrotask(() => { throw §new Error("soon") })`, Kind: wire.KindException, Message: "soon"},
	{Name: "never settles", Source: `await new Promise(() => {})`, Kind: wire.KindUnsettled, Message: "never settle"},
	{Name: "module never settles", Source: `await new Promise(() => clearTimeout(setTimeout(() => {}, 1e6))); export default 1`, Kind: wire.KindUnsettled},
	{Name: "cycle", Source: `const a = { b: [] }; a.b.push(a); return a`, Kind: wire.KindNotJSON, Message: "value.b[0] makes a cycle"},
	{Name: "BigInt", Source: `return { n: 1n }`, Kind: wire.KindNotJSON, Message: "value.n is a BigInt"},
	{Name: "function", Source: `return () => 1`, Kind: wire.KindNotJSON, Message: "it is a function"},
	{Name: "throwing getter", Source: `return { get a() { throw §new Error("getter") } }`, Kind: wire.KindException, Message: "getter"},
	{Name: "deep value", Source: `let a = []; for (let i = 0; i < 300; i++) a = [a]; return a`, Kind: wire.KindNotJSON, Message: "too deep"},
	{Name: "early exit", Source: `console.log("a"); process.§exit(0); console.log("b")`, Kind: wire.KindExit, Message: "process.exit(0)", Stdout: "a\n"},
	{Name: "caught exit", Source: `try { process.exit(3) } catch {} return 1`, Kind: wire.KindExit, Message: "process.exit(3)"},
	{Name: "endless recursion", Source: `"use strict"; function f() { return f() } f()`, Kind: wire.KindRecursion, Stack: []string{"at f (script:1:"}},
	{Name: "a global that is lacking", Only: onlyEmbedded, Source: `new §WebSocket("")`, Kind: wire.KindException, Message: "Runtime: node"},
	{Name: "a part of process that is lacking", Only: onlyEmbedded, Source: `process.§memoryUsage()`, Kind: wire.KindException, Message: "Runtime: node"},
}

// positions tries each expression on each way that a script is loaded.
var positions = append(everyForm(map[string]string{
	"new":             `throw §new Error("x")`,
	"new of a member": `const a = { E: Error }; throw §new a.E("x")`,
	"call":            `throw §Error("x")`,
	"subclass":        `class Mine extends Error { constructor() { super("x") } }; throw §new Mine()`,
	"property":        `const a = {}; String(a.b.§c.d)`,
	"index":           `const a = {}; String(a.b§[a.k])`,
	"assignment":      `const a = {}; a.b.§c = 5`,
	"method":          `const a = { f: () => a }; a.f().§g(3)`,
	"chain on lines":  "const a = { f: () => a }; a\n  .f()\n  .§g()",
	"returned call":   `const a = { f: () => a }; (function () { return a.f(")").§g(a.f()) })()`,
	"arrow's call":    `const a = {}; [1].map((n) => a.§g(n))`,
	"variable":        `String(1 + §nope)`,
	"variable called": `§nope(1)`,
	"variable read":   `String(§nope.x)`,
	"built-in":        `JSON.§parse("{")`,
	"wide characters": `String("😀é"); throw §new Error("x")`,
	"after await":     "await 1\r\n\tthrow §new Error(`a\n    at b (script:9:9)`)",
}), Case{
	Name: "far down a long script", File: "a.ts", Kind: wire.KindException,
	Source: strings.Repeat("String(1, [2, 3]);\n\n", 2000) + "  throw §new Error()",
}, Case{
	Name: "frames", File: "dir with space/check é.ts", Kind: wire.KindException, Message: "deep",
	Source: "type N = number\n\nfunction inner(n: N): N {\n  throw §new TypeError('deep')\n}\n" +
		"const o = { outer(n: N) { return inner(n) } }\nexport default function check() { return o.outer(1) }",
	Stack: []string{"TypeError: deep\n    at inner (dir with space/check é.ts:4:9)\n" +
		"    at outer (dir with space/check é.ts:6:34)\n    at check (dir with space/check é.ts:7:44)"},
})

// everyForm gives each engine every expression, and every form many times.
func everyForm(sources map[string]string) []Case {
	var cases []Case
	for i, name := range slices.Sorted(maps.Keys(sources)) {
		source := sources[name]
		cases = append(cases,
			Case{Name: name + " in a body", usually: inTurn(i), Source: source, Kind: wire.KindException},
			Case{Name: name + " in a module", usually: inTurn(i + 1), File: "a.js", Source: "export default 1\n" + source, Kind: wire.KindException},
			Case{Name: name + " in TypeScript", usually: inTurn(i + 2), File: "a.ts", Source: "let t: number; " + source, Kind: wire.KindException},
		)
	}
	return cases
}
