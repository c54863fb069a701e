//go:build (linux || darwin) && (amd64 || arm64)

package embedded

import (
	"bytes"
	"flag"
	"io/fs"
	"os"
	"testing"

	"github.com/hutch-sandbox/hutch/internal/testenv"
)

var update = flag.Bool("update", false, "rewrite the files in bytecode")

// TestBytecodeIsCurrent shows that the committed bytecode is exactly what its source compiles to.
func TestBytecodeIsCurrent(t *testing.T) {
	var names []string
	for _, pattern := range []string{"*.cjs", "*/*.cjs", "*/*/*.cjs"} {
		found, err := fs.Glob(os.DirFS("../js"), pattern)
		testenv.Check(t, err)
		names = append(names, found...)
	}
	if *update {
		testenv.Check(t, os.RemoveAll("bytecode"), os.Mkdir("bytecode", 0o755))
	}
	for _, name := range names {
		m, err := findModule(name)
		testenv.Check(t, err)
		code, err := newEngine(0, 1000).bytecode(m.code, m.file)
		if err != nil {
			t.Fatalf("%s: %v", name, err)
		}
		want := append([]byte(m.stamp), code...)
		if *update {
			testenv.Check(t, os.WriteFile(m.cache, want, 0o644))
		}
		if got, _ := os.ReadFile(m.cache); !bytes.Equal(got, want) {
			t.Errorf("%s is stale; run go generate ./internal/guest/embedded", m.cache)
		}
	}
	if files, _ := os.ReadDir("bytecode"); len(files) != len(names) {
		t.Errorf("bytecode holds %d files, and only %d come from a source", len(files), len(names))
	}
}
