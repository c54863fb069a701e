// Package js holds the JavaScript guest, as CommonJS modules.
//
// The files in this directory are the guest itself, which is the same on every
// runtime, and its two entry points: native.cjs for Node, Bun and Deno, and
// embedded.cjs for QuickJS. Those in web are the globals that QuickJS lacks.
// Only the entry point, bridge.cjs and run.cjs are read at boot; keep them small.
// After a change, run go generate in package embedded.
package js

import "embed"

// The entry points.
const (
	NativeMain   = "native.cjs"
	EmbeddedMain = "embedded.cjs"
)

//go:embed *.cjs web/*.cjs
var files embed.FS

// Source returns a module's text, given its path from this directory.
func Source(name string) (string, error) {
	data, err := files.ReadFile(name)
	return string(data), err
}

// NativeFiles returns, by name, the modules that Node, Bun and Deno need.
func NativeFiles() map[string]string {
	out := map[string]string{}
	entries, _ := files.ReadDir(".") // embedded files can always be read
	for _, entry := range entries {
		if name := entry.Name(); !entry.IsDir() && name != EmbeddedMain {
			out[name], _ = Source(name)
		}
	}
	return out
}
