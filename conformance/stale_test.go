//go:build linux

package conformance_test

import (
	"context"
	"os"
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/hutch-sandbox/hutch"
	"github.com/hutch-sandbox/hutch/internal/sys/procfs"
	"github.com/hutch-sandbox/hutch/internal/testenv"
	"github.com/hutch-sandbox/hutch/policy"
)

// A command is refused before it starts, or else judged by what happens while it runs.

func TestASpentCPUBudgetStartsNothing(t *testing.T) {
	t.Parallel()
	dir := tree(t, "")
	p := writable(dir)
	p.Limits.CPU = 200 * time.Millisecond
	s := open(t, newRunner(t, p))
	wantLimit(t, run(t, command(t, s, sh(`i=0; while [ $i -lt 10000000 ]; do i=$((i+1)); done`)...)), hutch.CPULimit, 124, "limits.cpu")
	res := run(t, command(t, s, shIn(dir, "echo paid >> ledger")...))
	wantEqual(t, "the ledger exists", exists(dir+"/ledger"), false)
	wantError(t, res, hutch.CPULimit, 124, "was not started: the session has used up its 200ms of CPU time; raise limits.cpu")
}

func TestFilesOfAnEarlierCommandCondemnNoLaterOne(t *testing.T) {
	t.Parallel()
	needsNamespaces(t)
	s := open(t, limited(t, policy.Limits{Memory: 96 * policy.MiB}))
	if !sampled(s) { // a cgroup lets no file pass the limit
		return
	}
	wantLimit(t, run(t, command(t, s, sh(`head -c 128M /dev/zero > /tmp/file; sleep 20`)...)), hutch.MemoryLimit, 137, "limits.memory")
	succeeds(t, s, sh(`echo paid >> /tmp/ledger; sleep 0.1`)...)
	wantLimit(t, run(t, command(t, s, probe("hog", "private", "32", "20s")...)), hutch.MemoryLimit, 137, "limits.memory")
	succeeds(t, s, "rm", "/tmp/file")
	wantLimit(t, run(t, command(t, s, probe("hog", "private", "100", "20s")...)), hutch.MemoryLimit, 137, "limits.memory")
}

func TestLandlockScratchOfAnEarlierCommandCondemnsNoLaterOne(t *testing.T) {
	if !withoutNamespaces(t) {
		return
	}
	s := open(t, newRunner(t, degrading(policy.Policy{Limits: policy.Limits{Scratch: policy.MiB}})))
	succeeds(t, s, "true") // whose end takes a sample, so that the next command may slip through
	run(t, command(t, s, sh(`head -c 2M /dev/zero > ~/file`)...))
	succeeds(t, s, "sleep", "0.3")
}

func TestACancelDuringTheStartExecutesNothing(t *testing.T) {
	if !testenv.InChild(t, nil) { // so that every child is this test's
		return
	}
	dir := tree(t, "")
	s := open(t, newRunner(t, writable(dir)))
	inits := slices.DeleteFunc(procfs.Children(os.Getpid()), func(pid int) bool {
		return content(t, procFile(pid, "comm")) != "hutch-init"
	})
	wantEqual(t, "inits", len(inits), 1)
	check(t, testenv.Signal(inits[0], syscall.SIGSTOP)) // which holds the start up
	eventually(t, "init has stopped", func() bool { stat, _ := procfs.StatOf(inits[0]); return stat.State == 'T' })
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	time.AfterFunc(100*time.Millisecond, func() {
		cancel()
		_ = testenv.Signal(inits[0], syscall.SIGCONT)
	})
	res := run(t, s.Command(ctx, "touch", dir+"/ledger"))
	wantError(t, res, hutch.Canceled, 137, "not started")
	wantEqual(t, "the ledger exists", exists(dir+"/ledger"), false)
}
