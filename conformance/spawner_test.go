//go:build linux

package conformance_test

import (
	"context"
	"os"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/hutch-sandbox/hutch"
	"github.com/hutch-sandbox/hutch/internal/sys/procfs"
	"github.com/hutch-sandbox/hutch/internal/testenv"
	"github.com/hutch-sandbox/hutch/policy"
)

// signalSpawner signals the one child of this process that is no sandbox's init, and gives its pid.
func signalSpawner(t *testing.T, signal syscall.Signal) (spawner int) {
	t.Helper()
	var names []string
	for _, pid := range procfs.Children(os.Getpid()) {
		name, err := os.ReadFile(procFile(pid, "comm")) // a finished run's init may go at any moment
		if err == nil && string(name) != "hutch-init\n" {
			spawner, names = pid, append(names, string(name))
		}
	}
	if strings.Join(names, "") != "exe\n" {
		t.Fatalf("want one spawner, got %q", names)
	}
	check(t, testenv.Signal(spawner, signal))
	return spawner
}

// promptly requires that do returns well before hutch would give up on a spawner that does not answer.
func promptly(t *testing.T, what string, do func()) {
	t.Helper()
	done := make(chan struct{})
	go func() {
		defer close(done)
		do()
	}()
	select {
	case <-done:
	case <-time.After(8 * time.Second):
		t.Fatalf("%s hangs", what)
	}
}

func TestKilledSpawnerIsReplaced(t *testing.T)  { spawnerIsReplaced(t, syscall.SIGKILL) }
func TestStoppedSpawnerIsReplaced(t *testing.T) { spawnerIsReplaced(t, syscall.SIGSTOP) }

func spawnerIsReplaced(t *testing.T, signal syscall.Signal) {
	if !testenv.InChild(t, nil) { // so that every child is this test's
		return
	}
	r := newRunner(t, policy.Default())
	s := open(t, r)
	for range 3 {
		spawner := signalSpawner(t, signal)
		succeeds(t, s, "true")
		succeeds(t, r, "true")
		eventually(t, "the old spawner is reaped", func() bool { return !exists(procFile(spawner, "comm")) })
	}
	check(t, r.Close())
	wantEqual(t, "children and zombies", len(procfs.Children(os.Getpid())), 0)
}

func TestStoppedSpawnerHoldsUpNeitherRunNorClose(t *testing.T) {
	if !testenv.InChild(t, nil) {
		return
	}
	r := newRunner(t, policy.Default())
	succeeds(t, r, "true")

	signalSpawner(t, syscall.SIGSTOP)
	ctx, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
	defer cancel()
	var err error
	promptly(t, "Run", func() { _, err = r.Command(ctx, "sleep", "45").Run() })
	wantCode(t, err, hutch.Canceled)

	succeeds(t, r, "true")
	signalSpawner(t, syscall.SIGSTOP)
	promptly(t, "Close", func() { err = r.Close() })
	check(t, err)
	wantEqual(t, "children and zombies", len(procfs.Children(os.Getpid())), 0)
	wantEqual(t, "cgroups", strings.Join(testenv.CgroupsOf(os.Getpid()), " "), "")
}
