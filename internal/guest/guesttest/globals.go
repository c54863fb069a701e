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
)

var globals = []Case{
	{Name: "URL", Source: urlChecks, Value: `[]`},
	{Name: "web globals", Source: globalChecks, Value: `[]`},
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
