//go:build linux

// Package host_test builds a program whose initialisers end it unless a variable is set, as none is in a sandbox.
package host_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/hutch-sandbox/hutch/internal/reexec"
	"github.com/hutch-sandbox/hutch/internal/testenv"
)

func build(t *testing.T, flags ...string) string {
	t.Helper()
	testenv.Program(t, "node")
	host := filepath.Join(t.TempDir(), "host")
	args := slices.Concat([]string{"build", "-buildvcs=false", "-ldflags=-s", "-o", host}, flags, []string{"./testdata/host"})
	testenv.Output(t, exec.Command(testenv.Program(t, "go"), args...))
	return host
}

// run gives all that the host printed, with the trace of its own initialisers.
func run(t *testing.T, host, helper string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), host, helper, "testdata/plugin")
	cmd.Env = append(os.Environ(), "DATABASE=x", "GODEBUG=inittrace=1")
	return testenv.Output(t, cmd)
}

var everything = []string{"command", "shell", "javascript", "typescript", "node", "plugin"}

// want checks the outcome of each kind of run against a regular expression.
func want(t *testing.T, output, outcome string, kinds ...string) {
	t.Helper()
	for _, kind := range kinds {
		line := regexp.MustCompile("(?m)^" + kind + ": .*").FindString(output)
		if !regexp.MustCompile(outcome).MatchString(line) {
			t.Errorf("%s: got %q, want %s", kind, line, outcome)
		}
	}
}

const works = ": 42 <nil>$"

func TestTheHostsInitialisersDoNotRunInARole(t *testing.T) {
	output := run(t, build(t), "")
	want(t, output, works, everything...)

	t.Run("order", func(t *testing.T) {
		var order []string
		for _, role := range reexec.Roles() {
			if role == reexec.Shell { // the first that is entered after those two
				order = append(order, "os", reexec.Module+"/internal/reexec/hostinit")
			}
			if role != reexec.Trampoline { // which is for macOS
				order = append(order, role.Package())
			}
		}
		var got []string
		for _, match := range regexp.MustCompile(`(?m)^init (\S+) @`).FindAllStringSubmatch(output, -1) {
			if slices.Contains(order, match[1]) {
				got = append(got, match[1])
			}
		}
		if !slices.Equal(got, order) {
			t.Errorf("Go's order is\n%s\nand the registry's\n%s", strings.Join(got, "\n"), strings.Join(order, "\n"))
		}
	})
}

func TestAnEarlyInitialiserIsReportedAndAHelperCuresIt(t *testing.T) {
	host := build(t, "-tags=early")
	output := run(t, host, "")
	want(t, output, works, "command")
	want(t, output, `printed "early: DATABASE is unset" and exited with status 1; .*hutch\.WithHelper`, "shell", "javascript", "typescript", "node", "plugin")
	want(t, run(t, host, testenv.Binary(t, "hutch")), works, everything...)
}

// That is what a host gets when package hostinit does not know the runtime.
func TestALateInitialiserIsReportedIfItRuns(t *testing.T) {
	output := run(t, build(t, "-overlay=testdata/no-hostinit.json"), "")
	want(t, output, works, "command", "shell", "javascript")
	want(t, output, `settings: DATABASE is unset.*hutch\.WithHelper`, "typescript", "node", "plugin")
}
