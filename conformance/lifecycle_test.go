//go:build linux

package conformance_test

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"io"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/hutch-sandbox/hutch"
	"github.com/hutch-sandbox/hutch/internal/sys/procfs"
	"github.com/hutch-sandbox/hutch/internal/testenv"
	"github.com/hutch-sandbox/hutch/policy"
)

// daemons starts three processes that sleep for $1: a child, a double-forked one in a session of its own
// that ignores SIGTERM, and the main process.
const daemons = `sleep "$1" & (trap '' TERM HUP; setsid sleep "$1" &); exec sleep "$1"`

func TestExitStatus(t *testing.T) {
	t.Parallel()
	dir := tree(t, `touch plain; echo 'exit 7' > bare; chmod +x bare`)
	eachMode(t, readable(dir), func(t *testing.T, in commander) {
		for want, argv := range map[int][]string{3: sh("exit 3"), 7: {dir + "/bare"}, 143: sh("kill $$"), 139: sh("kill -SEGV $$")} {
			if res := run(t, command(t, in, argv...)); res.ExitCode != want || res.OK || res.Error != nil || !res.KillVerified {
				t.Errorf("want a plain status %d, got %s", want, describe(res))
			}
		}
		wantError(t, run(t, command(t, in, "no-such-command")), hutch.SpawnFailed, 127, "not found")
		wantError(t, run(t, command(t, in, dir+"/plain")), hutch.SpawnFailed, 126, "permission denied")
		wantError(t, run(t, command(t, in, "true", "a\x00b")), hutch.SpawnFailed, 125, "NUL")
		wantError(t, run(t, command(t, in, "true", strings.Repeat("x", 9<<20))), hutch.SpawnFailed, 126, "too long")
		succeeds(t, in, "true")
	})
}

func TestStdioIsByteForByte(t *testing.T) {
	t.Parallel()
	data := make([]byte, 1<<20+1)
	_, _ = rand.Read(data)
	eachMode(t, policy.Default(), func(t *testing.T, in commander) {
		cmd := command(t, in, "tee", "/dev/stderr")
		cmd.Stdin = bytes.NewReader(data)
		if res := run(t, cmd); !res.OK || res.Stdout != string(data) || res.Stderr != string(data) {
			t.Errorf("of %d bytes, %d and %d came back, or others; status %d", len(data), len(res.Stdout), len(res.Stderr), res.ExitCode)
		}
	})
}

func TestSignalsAreForwarded(t *testing.T) {
	t.Parallel()
	eachMode(t, policy.Default(), func(t *testing.T, in commander) {
		cmd := command(t, in, sh(`trap 'exit 9' USR1; echo ready; sleep 20 & wait`)...)
		started(t, cmd)
		check(t, cmd.Signal(syscall.SIGUSR1))
		wantEqual(t, "status", wait(cmd).ExitCode, 9)
		wantEqual(t, "a late signal", cmd.Signal(os.Kill), os.ErrProcessDone)
	})
}

func TestWholeTreeDiesWithTheMainProcess(t *testing.T) {
	t.Parallel()
	const script = `(setsid sleep "$1" > /dev/null 2>&1 &); read -r _ || :`
	control := newNap()
	outside(t, sh(script, string(control))...)
	control.await(t, 1)
	check(t, testenv.SignalOrphan(control.pids()[0], os.Kill, "sleep", string(control)))

	eachMode(t, policy.Default(), func(t *testing.T, in commander) {
		n := newNap()
		cmd := command(t, in, sh(`sleep "$1" & `+script, string(n))...) // the first holds stdout open
		from, to := io.Pipe()
		cmd.Stdin = from
		check(t, cmd.Start())
		n.await(t, 2)
		check(t, to.Close())
		res := wait(cmd)
		wantOK(t, res)
		wantEqual(t, "killVerified", res.KillVerified, true)
		wantEqual(t, "survivors", len(n.pids()), 0)
	})
}

func TestCancelKillsTheWholeTree(t *testing.T) {
	t.Parallel()
	eachMode(t, policy.Default(), func(t *testing.T, in commander) {
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		n := newNap()
		cmd := in.Command(ctx, "sh", "-c", daemons, "sh", string(n))
		check(t, cmd.Start())
		n.await(t, 3)
		cancel()
		res, err := cmd.Wait()
		wantLimit(t, res, hutch.Canceled, 137, "canceled")
		wantEqual(t, "the error is the context's", errors.Is(err, context.Canceled), true)
		wantEqual(t, "survivors", len(n.pids()), 0)
		res = run(t, in.Command(ctx, "true"))
		wantError(t, res, hutch.Canceled, 137, "canceled")
		wantEqual(t, "killVerified without a process", res.KillVerified, false)
	})
}

type stuckWriter struct {
	reached func()
	release <-chan struct{}
}

func (w stuckWriter) Write(data []byte) (int, error) {
	w.reached()
	<-w.release
	return len(data), nil
}

func TestCancelDoesNotWaitForAStuckWriter(t *testing.T) {
	t.Parallel()
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	release, stop := context.WithTimeout(t.Context(), patience)
	defer stop()
	cmd := newRunner(t, policy.Default()).Command(ctx, "head", "-c", "4M", "/dev/zero")
	cmd.Stdout = stuckWriter{cancel, release.Done()}
	wantLimit(t, run(t, cmd), hutch.Canceled, 137, "canceled")
	check(t, release.Err())
}

func TestOverloaded(t *testing.T) {
	t.Parallel()
	r := newRunner(t, policy.Default(), hutch.WithCapacity(1, 2))
	holder := open(t, r)
	results := make(chan *hutch.Result)
	for range 3 {
		go func() {
			res, _ := command(t, r, "true").Run()
			results <- res
		}()
	}
	wantError(t, <-results, hutch.Overloaded, 125, "WithCapacity")
	_, err := r.Open(t.Context())
	wantCode(t, err, hutch.Overloaded)
	check(t, holder.Close())
	wantOK(t, <-results)
	wantOK(t, <-results)
}

func TestCancelLeavesTheQueue(t *testing.T) {
	t.Parallel()
	r := newRunner(t, policy.Default(), hutch.WithCapacity(1, 1))
	open(t, r)
	for range 3 { // with a place that is never given back, the second would be overloaded
		ctx, cancel := context.WithTimeout(t.Context(), patience/1000)
		_, err := r.Open(ctx)
		cancel()
		wantCode(t, err, hutch.Canceled)
	}
}

func TestRunnerCloseKillsEverything(t *testing.T) {
	t.Parallel()
	r, n := newRunner(t, policy.Default()), newNap()
	commands := []*hutch.Cmd{command(t, r, sh(daemons, string(n))...), command(t, open(t, r), sh(daemons, string(n))...)}
	for _, cmd := range commands {
		check(t, cmd.Start())
	}
	n.await(t, 6)
	check(t, r.Close())
	wantEqual(t, "survivors", len(n.pids()), 0)
	for _, cmd := range commands {
		wantLimit(t, wait(cmd), hutch.Canceled, 137, "closed")
	}
	wantError(t, run(t, command(t, r, "true")), hutch.Canceled, 137, "closed")
}

// killHost starts a host with a busy sandbox, calls before, kills the host, and waits until all that it
// started is dead.
func killHost(t *testing.T, before func(pid int)) (pid int) {
	t.Helper()
	n := newNap()
	argv := probe("host", sh(daemons, string(n))...)
	cmd := exec.CommandContext(t.Context(), argv[0], argv[1:]...)
	cmd.Stderr = os.Stderr
	check(t, cmd.Start())
	t.Cleanup(func() { _ = cmd.Wait() }) // should before end the test
	n.await(t, 3)
	pid = cmd.Process.Pid
	before(pid)
	helpers := procfs.Children(pid)
	check(t, cmd.Process.Kill())
	_ = cmd.Wait()
	n.await(t, 0)
	for _, helper := range helpers {
		eventually(t, "the host's helpers are dead", func() bool { return testenv.Dead(helper) })
	}
	return pid
}

func TestSandboxDiesWithItsHost(t *testing.T) {
	t.Parallel()
	killHost(t, func(pid int) {
		if len(procfs.Children(pid)) < 2 {
			t.Error("the host should have a spawner and a sandbox")
		}
	})
}

// This test is not parallel, since another test's run would sweep them first.
func TestRootNextRunSweepsAKilledHostsCgroups(t *testing.T) {
	testenv.Root(t)
	alive := open(t, newRunner(t, policy.Default()))
	pid := killHost(t, func(pid int) {
		if len(testenv.CgroupsOf(pid)) == 0 {
			lacks(t, "a cgroup")
		}
	})
	r := newRunner(t, policy.Default())
	succeeds(t, r, "true")
	check(t, r.Close())
	wantEqual(t, "cgroups left", strings.Join(testenv.CgroupsOf(pid), " "), "")
	succeeds(t, alive, "true")
}

func TestNothingLeaksAfterClose(t *testing.T) {
	if !testenv.InChild(t, nil) { // so that no other test's goroutines are counted
		return
	}
	dir := tree(t, project)
	files, goroutines := testenv.Descriptors(t), runtime.NumGoroutine()
	p := guardedProject(dir)
	if bare {
		p = writable(dir)
	}
	r := newRunner(t, p, hutch.WithPool(2), hutch.WithCapacity(4, 100))
	s, err := r.Open(t.Context())
	check(t, err)
	var load sync.WaitGroup
	for i := range 60 {
		load.Go(func() {
			ctx, cancel := context.WithTimeout(t.Context(), patience)
			defer cancel()
			in := []commander{r, s}[i%2]
			argv := [][]string{{"cat"}, {"no-such-command"}, {"false"}, {"sleep", "20"}, probe("nothing")}[i%5]
			cmd := in.Command(ctx, argv[0], argv[1:]...)
			cmd.Stdin = strings.NewReader("input")
			if cmd.Start() == nil && argv[0] == "sleep" {
				cancel()
			}
			if res := wait(cmd); res.ExitCode != []int{0, 127, 1, 137, 0}[i%5] {
				t.Errorf("%q: %s", argv, describe(res))
			}
		})
	}
	load.Wait()
	if testenv.Descriptors(t) <= files || len(procfs.Children(os.Getpid())) == 0 {
		t.Fatal("an open Runner should hold descriptors and processes")
	}
	check(t, r.Close())
	wantEqual(t, "descriptors", testenv.Descriptors(t), files)
	wantEqual(t, "children and zombies", len(procfs.Children(os.Getpid())), 0)
	wantEqual(t, "cgroups", strings.Join(testenv.CgroupsOf(os.Getpid()), " "), "")
	eventually(t, "the goroutines have ended", func() bool { return runtime.NumGoroutine() <= goroutines })
}
