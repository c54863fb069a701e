//go:build linux

package load_test

import (
	"maps"
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/hutch-sandbox/hutch"
	"github.com/hutch-sandbox/hutch/internal/testenv"
	"github.com/hutch-sandbox/hutch/policy"
)

// baseline gives a function that waits until the Runner works as it does now.
func baseline(t *testing.T, runner *hutch.Runner) (same func(hutch.Report) bool, recovers func()) {
	first, err := runner.Command(t.Context(), "true").Run()
	testenv.Check(t, err)
	same = func(report hutch.Report) bool { return maps.Equal(report.Mechanisms, first.Sandbox.Mechanisms) }
	return same, func() {
		t.Helper()
		testenv.Eventually(t, "the Runner's recovery", func() bool { // the kernel frees namespaces late
			result, err := runner.Command(t.Context(), "true").Run()
			if err == nil && !same(result.Sandbox) {
				t.Fatalf("it had %v, and is left with %v", first.Sandbox.Mechanisms, result.Sandbox.Mechanisms)
			}
			return err == nil
		})
	}
}

func TestRunningOutOfDescriptors(t *testing.T) {
	leakFree(t)
	runner := newRunner(t, policy.Policy{Network: policy.Network{Allow: []string{"example.test"}}})
	same, recovers := baseline(t, runner)
	var usual syscall.Rlimit
	_ = syscall.Getrlimit(syscall.RLIMIT_NOFILE, &usual)
	defer func() { _ = syscall.Setrlimit(syscall.RLIMIT_NOFILE, &usual) }()
	failures := 0
	for spare := range 60 { // so that each of the run's descriptors is, once, the one too many
		_ = syscall.Setrlimit(syscall.RLIMIT_NOFILE, &syscall.Rlimit{Cur: uint64(spare + 3), Max: usual.Max})
		result, err := runner.Command(t.Context(), "echo", "hi").Run()
		if err == nil && (result.Stdout != "hi\n" || !same(result.Sandbox)) {
			t.Errorf("with %d: got %q under %v", spare, result.Stdout, result.Sandbox.Mechanisms)
		} else if err != nil && (result.Error.Code != hutch.SandboxUnavailable || !strings.Contains(err.Error(), "too many open files")) {
			t.Errorf("with %d: got %s: %v", spare, result.Error.Code, err)
		} else if err != nil {
			failures++
		}
	}
	_ = syscall.Setrlimit(syscall.RLIMIT_NOFILE, &usual)
	if failures == 0 {
		t.Error("descriptors never ran out")
	}
	recovers()
}

// inOwnNamespaces runs the test again as root of a user and mount namespace, whose limits are its own to set.
func inOwnNamespaces(t *testing.T) bool {
	testenv.Root(t)
	attributes := testenv.EveryUser()
	attributes.Cloneflags |= syscall.CLONE_NEWNS
	return testenv.InChild(t, attributes)
}

func TestRootRunningOutOfNamespaces(t *testing.T) {
	if !inOwnNamespaces(t) {
		return
	}
	for _, kind := range []string{"user", "pid", "mnt", "net"} {
		runner, setting := newRunner(t, policy.Default()), "user/max_"+kind+"_namespaces"
		same, recovers := baseline(t, runner)
		testenv.Check(t, testenv.Sysctl(setting, "4"))
		var held []*hutch.Session
		session, err := runner.Open(t.Context())
		for ; err == nil && same(session.Report()) && len(held) < 8; session, err = runner.Open(t.Context()) {
			held = append(held, session)
		}
		if err == nil || !strings.Contains(err.Error(), "namespaces") {
			t.Errorf("out of %s namespaces after %d sessions, it got %v", kind, len(held), err)
		}
		for _, session := range held {
			_ = session.Close()
		}
		recovers()
		_, _ = runner.Close(), testenv.Sysctl(setting, "1000")
	}
}

func TestRootRunningOutOfDisk(t *testing.T) {
	if !inOwnNamespaces(t) {
		return
	}
	disk := t.TempDir()
	testenv.Check(t, testenv.Mount("small", disk, "tmpfs", 0, "size=1m"))
	defer func() { _ = testenv.Unmount(disk) }()
	t.Setenv("TMPDIR", disk)
	runner := newRunner(t, policy.Default())
	_, recovers := baseline(t, runner)
	log, _ := os.Create(disk + "/log")
	defer func() { _ = log.Close() }()
	cmd := runner.Command(t.Context(), "head", "-c", "4M", "/dev/zero")
	cmd.Stdout = log
	testenv.Check(t, cmd.Start())
	if _, err := cmd.Wait(); err == nil || !strings.Contains(err.Error(), "no space left") {
		t.Errorf("got %v", err)
	}
	recovers() // with the disk still full, since a sandbox needs none
}
