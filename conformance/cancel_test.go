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

// runBriefly runs a command that is canceled after a while, for a cause that looks like a refusal of the kernel's.
func runBriefly(t *testing.T, in commander, after time.Duration) {
	ctx, cancel := context.WithTimeoutCause(t.Context(), after, syscall.EACCES)
	defer cancel()
	if _, err := in.Command(ctx, "true").Run(); err != nil {
		wantCode(t, err, hutch.Canceled)
	}
}

func TestACancelTeachesTheRunnerNothing(t *testing.T) {
	t.Parallel()
	long(t)
	p := readable(tree(t, "chmod 755 ."))
	want := run(t, command(t, newRunner(t, p), "true")).Sandbox.Mechanisms
	for step := range 40 {
		r := newRunner(t, p)
		runBriefly(t, r, time.Duration(step)*300*time.Microsecond)
		for layer, got := range run(t, command(t, r, "true")).Sandbox.Mechanisms {
			wantEqual(t, layer, got, want[layer])
		}
		testenv.Check(t, r.Close())
	}
}

func TestACancelAtTheStartSparesTheSessionsOtherCommands(t *testing.T) {
	t.Parallel()
	long(t)
	s := open(t, newRunner(t, policy.Policy{Limits: policy.Limits{Processes: 2, Time: time.Minute}}))
	input, feed, err := os.Pipe()
	testenv.Check(t, err)
	defer func() { _ = input.Close() }()
	bystander := command(t, s, "cat")
	bystander.Stdin = input
	testenv.Check(t, bystander.Start())
	for step := range 200 {
		runBriefly(t, s, time.Duration(step)*10*time.Microsecond)
	}
	testenv.Check(t, feed.Close())
	wantOK(t, wait(bystander))
}

func TestStoppedInitDoesNotHoldUpClose(t *testing.T) {
	long(t)
	if !testenv.InChild(t, nil) { // so that every child is this test's
		return
	}
	r := newRunner(t, policy.Default())
	waiting := command(t, open(t, r), "true")
	for _, pid := range procfs.Children(os.Getpid()) {
		if strings.HasPrefix(content(t, procFile(pid, "comm")), "hutch-init") {
			testenv.Check(t, testenv.Signal(pid, syscall.SIGSTOP))
			eventually(t, "init has stopped", func() bool { stat, _ := procfs.StatOf(pid); return stat.State == 'T' })
		}
	}
	time.AfterFunc(100*time.Millisecond, func() { _ = r.Close() })
	promptly(t, "Run", func() { _, _ = waiting.Run() })
	promptly(t, "Close", func() { _ = r.Close() })
	wantError(t, wait(waiting), hutch.Canceled, 137, "closed")
	wantEqual(t, "children and zombies", len(procfs.Children(os.Getpid())), 0)
}
