package script

import (
	"embed"
	"strings"
)

// The tests read these files by their layout: a block's members are on lines of their own, indented by two spaces.
//
//go:embed globals
var globalFiles embed.FS

// GlobalDeclarations gives a TypeScript declaration file for the authors of scripts. It has the globals
// of the embedded runtime, and the modules of Node's that it offers. It needs only the library "esnext":
// the DOM's and @types/node declare the same names, and must be left out.
//
// The global context is of type any until a declaration adds fields to the interface ScriptContext.
// For a script that has tools, append their [Declarations].
func GlobalDeclarations() string {
	var parts []string
	for name := range strings.FieldsSeq("script buffer events fetch streams crypto nodestreams node") {
		text, _ := globalFiles.ReadFile("globals/" + name + ".d.ts") // embedded files can always be read
		parts = append(parts, string(text))
	}
	return strings.Join(parts, "\n")
}
