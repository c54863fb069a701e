package guesttest

import (
	_ "embed"

	"github.com/hutch-sandbox/hutch/internal/guest"
)

// These scripts give a list of the checks that failed. That they pass on Node,
// Bun and Deno is what shows that they ask the right things of the embedded runtime.
var (
	//go:embed testdata/url.js
	urlChecks string
	//go:embed testdata/globals.js
	globalChecks string
	//go:embed testdata/common.js
	commonChecks string
	//go:embed testdata/report.js
	reportChecks string
)

var globals = []Case{
	{Name: "URL", Source: urlChecks, Value: `[]`},
	{Name: "web globals", Source: globalChecks, Value: `[]`},
	{
		Name: "the global object's events", Only: onlyEmbedded, Source: reportChecks,
		Value: `[[true,true,"Uncaught RangeError: r",true,true],[true,true,"Uncaught RangeError: r",true,true],
			[true,true,"Uncaught RangeError: r",true,true],[true,true,7,true],[true,true,7,false]]`,
	},
	{Name: "the minimum common web API", Only: onlyEmbedded, Source: commonChecks, Value: `[]`},
	{
		Name: "globals that are not loaded yet act as any other", Only: onlyEmbedded, Value: `[1,2,"function",true,false,3,"undefined"]`,
		Source: `globalThis.atob = 1; const heir = Object.create(globalThis); heir.btoa = 2; delete globalThis.Blob
			const list = []; list.toLocaleString = 3
			return [atob, heir.btoa, typeof btoa, Object.keys(heir).includes("btoa"), "Blob" in globalThis, list.toLocaleString, typeof Blob]`,
	},
	{
		Name: "the process is not Node's", Only: onlyEmbedded, Value: `[null,"[object Object]",true,"hutch"]`,
		Source: `return [process.versions.node, Object.prototype.toString.call(process), process.browser, navigator.userAgent]`,
	},
	{
		Name: "console", Only: []guest.Runtime{guest.Embedded, guest.Node, guest.Bun},
		Source: `console.log("%s is %d%%", "a", 1, undefined, null, -0, 2n); console.log(); console.log(undefined)
			console.info({ a: [1, "b"], "c-d": { e: { f: 1 } }, g() {} }, new Map([[1, new Set([2])]]), new Uint8Array(1))
			console.group("in"); console.count(); console.groupEnd(); console.assert(false, "no"); console.warn(new (class A {})())`,
		Stdout: "a is 1% undefined null -0 2n\n\nundefined\n" +
			"{ a: [ 1, 'b' ], 'c-d': { e: { f: 1 } }, g: [Function: g] } Map(1) { 1 => Set(1) { 2 } } Uint8Array(1) [ 0 ]\n" +
			"in\n  default: 1\n",
		Stderr: "Assertion failed: no\nA {}\n",
	},
}
