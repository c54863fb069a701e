//go:build linux

package testenv_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hutch-sandbox/hutch/internal/testenv"
)

func TestPeersInheritNothingAndSkipShims(t *testing.T) {
	shim := filepath.Join(t.TempDir(), "node")
	testenv.Check(t, os.WriteFile(shim, []byte("#!/bin/sh\nSHIM=leaked exec '"+testenv.Program(t, "node")+"' \"$@\"\n"), 0o755))
	t.Setenv("PATH", filepath.Dir(shim)+":"+os.Getenv("PATH"))
	t.Setenv("NODE_OPTIONS", "--title=leaked")
	t.Setenv("NODE_EXTRA_CA_CERTS", "/leaked")
	t.Run("minimal", func(t *testing.T) {
		testenv.MinimalEnvironment(t, "node")
		seen, err := exec.Command("node", "--print", "process.env").Output()
		if err != nil || strings.Contains(string(seen), "leaked") || !strings.Contains(string(seen), "C.UTF-8") {
			t.Errorf("node saw %s, %v", seen, err)
		}
	})
	if os.Getenv("NODE_EXTRA_CA_CERTS") != "/leaked" {
		t.Error("the environment was not put back")
	}
}
