//go:build linux

package main

import (
	"bufio"
	"crypto/rand"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
)

func TestASignalCancelsAScript(t *testing.T) {
	t.Parallel()
	for _, signal := range []syscall.Signal{syscall.SIGINT, syscall.SIGTERM} {
		cmd, out := start(t, "env", "--default-signal", "hutch", "script", "--language", "shell", "-e", "echo ready; sleep 100")
		readLine(t, out, "ready")
		must(t, cmd.Process.Signal(signal))
		if status := shellStatus(cmd); status != 128+int(signal) {
			t.Errorf("after %v the status is %d", signal, status)
		}
	}
}

func TestAScriptsValueMayGoUnread(t *testing.T) {
	t.Parallel()
	cmd := exec.CommandContext(t.Context(), "hutch", "script", "-e", `return "x\n".repeat(1e6)`)
	var stderr strings.Builder
	cmd.Stderr = &stderr
	out, err := cmd.StdoutPipe()
	must(t, err)
	must(t, cmd.Start())
	_, err = bufio.NewReader(out).ReadByte()
	must(t, err)
	must(t, out.Close())
	if status := shellStatus(cmd); status != 128+int(syscall.SIGPIPE) || stderr.Len() > 0 {
		t.Errorf("the status is %d, and stderr is %q", status, &stderr)
	}
}

func TestAScriptFromWindows(t *testing.T) {
	t.Parallel()
	name := filepath.Join(t.TempDir(), "a.sh")
	must(t, os.WriteFile(name, []byte("\ufeff#!/bin/sh -e\r\nif true; then\r\n  echo ok\r\nfi\r\n"), 0o644))
	if out, err := exec.CommandContext(t.Context(), "hutch", "script", name).CombinedOutput(); string(out) != "ok\n" || err != nil {
		t.Errorf("got %q, %v", out, err)
	}
}

// The sandbox's first process is a fork of hutch, whose own command line holds the secret.
func TestAScriptCannotReadHutchsCommandLine(t *testing.T) {
	t.Parallel()
	secret := rand.Text()
	out, _ := exec.CommandContext(t.Context(), "hutch", "script", "--language", "shell", "--env", "TOKEN="+secret, "--context", `"`+secret+`"`,
		"-e", "unset TOKEN; cat /proc/[0-9]*/cmdline /proc/[0-9]*/environ # "+secret).Output()
	if !strings.Contains(string(out), "hutch-guest") || strings.Contains(string(out), secret) {
		t.Errorf("the script read %q", out)
	}
}
