//go:build unix

package helper

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestFind(t *testing.T) {
	self, _ := os.Executable() // it has this package, and so answers as hutch does
	self, _ = filepath.EvalSymlinks(self)
	dir := t.TempDir()
	t.Setenv("PATH", dir)
	if err := os.Symlink(self, filepath.Join(dir, "hutch")); err != nil {
		t.Fatal(err)
	}
	for name, text := range map[string]string{"other": "echo usage", "failing": "exit 3", "old": "printf '" + greeting + "v1.0.0'"} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte("#!/bin/sh\n"+text), 0o755); err != nil {
			t.Fatal(err)
		}
	}
	if path, err := Find("hutch"); path != self {
		t.Errorf("got %q, %v; want %s", path, err, self)
	}
	for _, c := range []struct{ name, version, want string }{
		{"old", "v1.0.0", "<nil>"},
		{"old", "v1.1.0", "it is hutch v1.0.0, and this program was built with v1.1.0; get one with `go install github.com/hutch-sandbox/hutch/cmd/hutch@v1.1.0`"},
		{"other", "", "it is not hutch"},
		{"failing", "", "exit status 3"},
		{"missing", "", "cannot use missing as the helper: executable file not found in $PATH; get one with `go build"},
	} {
		if _, err := find(c.name, c.version); !strings.Contains(fmt.Sprint(err), c.want) {
			t.Errorf("%s for %q: got %v, want %s", c.name, c.version, err, c.want)
		}
	}
}

func TestPreemptedRulesOutOtherEndings(t *testing.T) {
	for _, c := range []struct {
		exitCode int
		output   string
		want     bool
	}{
		{1, "no database", true},
		{2, "panic: no database", true},
		{255, "", true},
		{2, "fatal error: stack overflow\n\tpanic.go:1 +0x48 fp=0x7f sp=0x7e pc=0x47", false},
		{125, "hutch embedded: the runtime failed", false},
		{137, "", false},
	} {
		if err := Preempted(c.exitCode, c.output); (err != nil) != c.want {
			t.Errorf("%d, %q: got %v", c.exitCode, c.output, err)
		}
	}
}
