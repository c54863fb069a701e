// Package js holds the JavaScript guest, as CommonJS modules.
//
// The files in this directory are the guest itself, which is the same on every
// runtime, and its two entry points: native.cjs for Node, Bun and Deno, and
// embedded.cjs for QuickJS. What QuickJS lacks is in web, intl and node.
// Only the entry point, bridge.cjs and run.cjs are read at boot; keep them small.
// After a change, run go generate in package embedded.
package js

import (
	"embed"
	"slices"
	"strings"
)

// The entry points.
const (
	NativeMain   = "native.cjs"
	EmbeddedMain = "embedded.cjs"
)

//go:embed *.cjs intl node web
var files embed.FS

// nodeModules lists those of Node's modules that the embedded runtime has. Each is a file in node.
const nodeModules = "assert assert/strict buffer crypto events os path path/posix path/win32 process querystring stream" +
	" stream/consumers stream/promises stream/web string_decoder timers timers/promises url util util/types zlib"

// NodeModule gives the name, without "node:", of a module of Node's that the embedded runtime has.
func NodeModule(specifier string) (name string, ok bool) {
	name = strings.TrimPrefix(specifier, "node:")
	return name, slices.Contains(strings.Fields(nodeModules), name)
}

// Source returns a module's text, given its path from this directory.
func Source(name string) (string, error) {
	data, err := files.ReadFile(name)
	return string(data), err
}

var embeddedOnly = []string{EmbeddedMain, "compiled.cjs", "globals.cjs"}

// NativeFiles returns, by name, the modules that Node, Bun and Deno need.
func NativeFiles() map[string]string {
	out := map[string]string{}
	entries, _ := files.ReadDir(".") // embedded files can always be read
	for _, entry := range entries {
		if name := entry.Name(); !entry.IsDir() && !slices.Contains(embeddedOnly, name) {
			out[name], _ = Source(name)
		}
	}
	return out
}
