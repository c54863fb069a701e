// Package testenv says what a test needs from its host. On a user's machine a test that lacks something
// is skipped by name. With CI=true it fails, so that CI cannot pass by running nothing.
//
// It also has the only ways in which a test may signal a process by its number, mount, or write a sysctl.
// Each asks the kernel whether the target is the test's own. TestNoTestCanHarmItsHost keeps other ways out.
package testenv

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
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

// Root is for tests whose names start with TestRoot. CI's pass as an ordinary user leaves those out.
func Root(t testing.TB) {
	t.Helper()
	if os.Geteuid() != 0 {
		Lacks(t, "root")
	}
}
