// Package testenv says what a test needs from its host. On a user's machine a test that lacks something
// is skipped by name. With CI=true it fails, so that CI cannot pass by running nothing.
//
// It also has the only ways in which a test may signal a process by its number, mount, or write a sysctl.
// Each asks the kernel whether the target is the test's own. TestNoTestCanHarmItsHost keeps other ways out.
package testenv

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

// Check ends the test if any of errs is an error.
func Check(t testing.TB, errs ...error) {
	if err := errors.Join(errs...); err != nil {
		t.Helper()
		t.Fatal(err)
	}
}

// Lacks skips the test, or fails it in CI.
func Lacks(t testing.TB, format string, args ...any) {
	t.Helper()
	if os.Getenv("CI") == "true" {
		t.Fatal("this host lacks " + fmt.Sprintf(format, args...))
	}
	t.Skip("this host lacks " + fmt.Sprintf(format, args...))
}

// Program gives the path of a program on PATH.
func Program(t testing.TB, name string) string {
	t.Helper()
	path, err := exec.LookPath(name)
	if err != nil {
		Lacks(t, "%s on PATH", name)
	}
	return path
}

// Output runs a command that must succeed, and gives all that it printed.
func Output(t testing.TB, cmd *exec.Cmd) string {
	t.Helper()
	output, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", cmd, err, output)
	}
	return string(output)
}

// Serve handles each connection in a goroutine, and then closes it. It returns when the listener is closed.
func Serve[C net.Conn](listener net.Listener, handle func(C)) {
	for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
		go func(conn C) {
			handle(conn)
			_ = conn.Close()
		}(conn.(C))
	}
}

// Root is for tests whose names start with TestRoot. CI's pass as an ordinary user leaves those out.
func Root(t testing.TB) {
	t.Helper()
	if os.Geteuid() != 0 {
		Lacks(t, "root")
	}
}

// Packages gives the folder in which the npm packages of .ci/packages are installed.
func Packages(t testing.TB) string {
	t.Helper()
	dir := cmp.Or(os.Getenv("HUTCH_TEST_PACKAGES"), "/opt/hutch-ci/packages")
	if _, err := os.Stat(filepath.Join(dir, "node_modules")); err != nil {
		Lacks(t, "the packages of .ci/packages; run .ci/install, or npm ci there and set HUTCH_TEST_PACKAGES to that folder")
	}
	return dir
}
