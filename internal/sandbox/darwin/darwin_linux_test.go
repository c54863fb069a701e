package darwin

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/hutch-sandbox/hutch/internal/plan"
	"github.com/hutch-sandbox/hutch/internal/result/advice"
	"github.com/hutch-sandbox/hutch/internal/sandbox"
	"github.com/hutch-sandbox/hutch/internal/sandbox/portable"
	"github.com/hutch-sandbox/hutch/internal/sandbox/scratch"
	"github.com/hutch-sandbox/hutch/internal/stdio"
	"github.com/hutch-sandbox/hutch/internal/sys/procfs"
	"github.com/hutch-sandbox/hutch/internal/testenv"
	"github.com/hutch-sandbox/hutch/policy"
)

// These tests run the macOS side on Linux, with /proc for the table of processes, and with a sandbox-exec
// that confines nothing.

const passThrough = `while [ "$1" = -p ] || [ "$1" = -D ]; do shift 2; done; exec "$@"`

func linux(dir string) *system {
	return &system{
		sandboxExec: dir + "/sandbox-exec",
		list: func(int64) (table []proc, err error) {
			for _, pid := range procfs.All() {
				if stat, ok := procfs.StatOf(pid); ok {
					table = append(table, proc{pid, stat.Parent, stat.Session, stat.Started, stat.State == 'Z'})
				}
			}
			return table, nil
		},
		use: func(pid int) (usage, error) {
			stat, ok := procfs.StatOf(pid)
			if !ok {
				return usage{}, syscall.ESRCH
			}
			return usage{stat.CPU, stat.ReapedCPU, stat.ResidentPages * int64(os.Getpagesize()), stat.Threads}, nil
		},
	}
}

func backendIn(dir string) *portable.Backend {
	return &portable.Backend{System: linux(dir), Scratch: dir + "/scratch-"}
}

func backendWith(t *testing.T, sandboxExec string) *portable.Backend {
	t.Helper()
	dir := t.TempDir()
	if sandboxExec != "" {
		syscall.ForkLock.RLock() // a fork that held it open would make it "busy"
		err := os.WriteFile(linux(dir).sandboxExec, []byte("#!/bin/sh\n"+sandboxExec), 0o700)
		syscall.ForkLock.RUnlock()
		must(t, err)
	}
	return backendIn(dir)
}

func must(t *testing.T, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

func degrading() policy.Policy {
	pol := policy.Default()
	pol.OnUnavailable = policy.Degrade
	return pol
}

func build(t *testing.T, b *portable.Backend, pol policy.Policy) sandbox.Sandbox {
	t.Helper()
	c := buildWith(t, b, pol, plan.Facts{})
	t.Cleanup(c.Close)
	return c
}

func buildWith(t *testing.T, b *portable.Backend, pol policy.Policy, facts plan.Facts) sandbox.Sandbox {
	t.Helper()
	p, err := b.Plan(pol, facts)
	must(t, err)
	c, err := b.Build(t.Context(), p.Shape)
	must(t, err)
	must(t, c.Limit(pol.Limits))
	return c
}

// shell starts a script, and gives the first line that it prints.
func shell(t *testing.T, c sandbox.Sandbox, script string) (*sandbox.Started, string) {
	t.Helper()
	home := c.Layout().Home
	started, err := c.Start(t.Context(), sandbox.Command{Path: "sh", SearchPath: "/nowhere:/bin", Argv: []string{"name", "-c", script}, Env: []string{"PATH=/usr/bin:/bin"}, Dir: home, Streams: stdio.Shape{Merged: true}, Bridge: true})
	must(t, err)
	from, to := io.Pipe()
	t.Cleanup(func() { started.Kill(); started.Relay.Close(); _, _ = from.Close(), started.Bridge.Close() })
	started.Relay.Start(stdio.Streams{Stdout: to}, 1<<20, nil)
	line, err := bufio.NewReader(from).ReadString('\n')
	must(t, err)
	return started, strings.TrimSpace(line)
}

func wait(started *sandbox.Started) sandbox.Exit { return started.Wait(nil, func() {}) }

func dead(pid string) bool {
	number, _ := strconv.Atoi(pid)
	stat, alive := procfs.StatOf(number)
	return number > 0 && (!alive || stat.State == 'Z')
}

func TestProbeFailsClosed(t *testing.T) {
	for sandboxExec, want := range map[string][]string{
		passThrough: {
			"could read a file outside its grants", "write a file outside", "write a read-only", "link to a read-only", "read a hidden",
			"link to a hidden", "rename a hidden file,", "file's folder", "could connect", "could signal", "environment", "start a process",
		},
		"echo 'sandbox_apply: Operation not permitted' >&2; exit 71": {"no Seatbelt", "sandbox_apply", "71"},
		"": {"no Seatbelt", "no such file"},
	} {
		b := backendWith(t, sandboxExec)
		_, err := sandbox.Backends{b}.Plan(policy.Default(), plan.Facts{})
		if _, refused := errors.AsType[*advice.Refusal](err); !refused || strings.Contains(err.Error(), "proves nothing") || strings.Contains(err.Error(), "could not") {
			t.Fatalf("%q gave %v", sandboxExec, err)
		}
		for _, part := range want {
			if !strings.Contains(err.Error(), part) {
				t.Errorf("%q: the refusal lacks %q: %v", sandboxExec, part, err)
			}
		}
		p, err := b.Plan(degrading(), plan.Facts{})
		must(t, err)
		if fmt.Sprint(p.Mechanisms) != "map[resources:sampling, rlimits]" {
			t.Errorf("%q: degraded, it claims %v", sandboxExec, p.Mechanisms)
		}
		started, line := shell(t, build(t, b, degrading()), "echo ran")
		if exit := wait(started); line != "ran" || exit.Verified {
			t.Errorf("%q: degraded, it printed %q, %+v", sandboxExec, line, exit)
		}
	}
}

func TestKilledProbeIsNoReasonToDegrade(t *testing.T) {
	b := backendWith(t, "kill -9 $$")
	_, err := b.Plan(degrading(), plan.Facts{})
	if _, refused := errors.AsType[*advice.Refusal](err); !refused {
		t.Errorf("got %v", err)
	}
	if _, err := b.Plan(degrading(), plan.Facts{}); err == nil {
		t.Error("the failure was kept as a finding")
	}
}

func TestProbeChecksTheMeter(t *testing.T) {
	s := linux("")
	must(t, s.checkMeter())
	for _, wrong := range []usage{{cpu: time.Hour, memory: 1, threads: 1}, {cpu: ownCPU(), threads: 1}} {
		s.use = func(int) (usage, error) { return wrong, nil }
		if s.checkMeter() == nil {
			t.Errorf("%+v passed", wrong)
		}
	}
}

func TestCommandGetsItsOrderAndNothingElse(t *testing.T) {
	leaked, err := syscall.Dup(2) // not closed on exec
	must(t, err)
	defer func() { _ = syscall.Close(leaked) }()
	pol := degrading()
	pol.Limits.OpenFiles, pol.Limits.FileSize = 99, 512*7
	c := build(t, backendWith(t, passThrough), pol)
	started, line := shell(t, c, `echo $0 $PWD $(ulimit -n) $(ulimit -f) $(ulimit -Hc) $(env | grep -c HUTCH) $(ls /proc/self/fd); echo bridge >&3; exit 3`)
	said, _ := io.ReadAll(started.Bridge)
	home := c.Layout().Home
	if exit := wait(started); line != "name "+home+" 99 7 0 0 0 1 2 3 4" || string(said) != "bridge\n" || exit.Status.ExitStatus() != 3 { // 4 is ls's own
		t.Errorf("printed %q and %q, %+v", line, said, exit)
	}
}

func TestFailuresToStartNameTheirStep(t *testing.T) {
	c := build(t, backendWith(t, passThrough), degrading())
	for want, e := range map[sandbox.StartError]sandbox.Command{
		{Step: sandbox.Chdir, Subject: "/nowhere", Errno: syscall.ENOENT}:   {Path: "/bin/sh", Dir: "/nowhere"},
		{Step: sandbox.Exec, Subject: "nothing", Errno: syscall.ENOENT}:     {Path: "nothing", SearchPath: "/bin", Dir: "/"},
		{Step: sandbox.Exec, Subject: "/etc/passwd", Errno: syscall.EACCES}: {Path: "/etc/passwd", Dir: "/"},
	} {
		e.Argv = []string{e.Path}
		_, err := c.Start(t.Context(), e)
		if got, ok := errors.AsType[*sandbox.StartError](err); !ok || *got != want {
			t.Errorf("got %v, want %v", err, &want)
		}
	}
}

func TestKillReachesOtherSessions(t *testing.T) {
	c := build(t, backendWith(t, passThrough), degrading())
	started, line := shell(t, c, `sleep 30 & plain=$! setsid sh -c 'echo $plain $$; exec sleep 30'`)
	started.Kill()
	if exit := wait(started); exit.Status.Signal() != syscall.SIGKILL {
		t.Errorf("ended with %+v", exit)
	}
	if pids := strings.Fields(line); len(pids) != 2 || !dead(pids[0]) || !dead(pids[1]) {
		t.Errorf("of %v, some live", pids)
	}
}

func TestTree(t *testing.T) {
	tr := tree{leader: 10}
	for i, step := range []struct {
		table []proc
		want  []int
	}{
		{[]proc{{12, 11, 12, 3, false}, {11, 10, 11, 2, false}, {10, 5, 10, 1, false}, {5, 1, 5, 0, false}}, []int{10, 11, 12}},
		{[]proc{{12, 1, 12, 3, false}, {13, 1, 10, 4, false}, {14, 1, 14, 5, false}}, []int{12, 13}}, // orphans
		{[]proc{{12, 1, 12, 9, false}}, nil}, // a stranger with a member's number
	} {
		var got []int
		for _, member := range tr.update(step.table) {
			got = append(got, member.pid)
		}
		if !slices.Equal(got, step.want) {
			t.Errorf("step %d gave %v, want %v", i, got, step.want)
		}
	}
}

func TestSupervisorSeesLimitsPassed(t *testing.T) {
	b := backendWith(t, passThrough)
	pol := degrading()
	pol.Limits.Memory, pol.Limits.Processes, pol.Limits.Scratch = 16*policy.MiB, 4, 64*policy.KiB
	for script, passed := range map[string]func(sandbox.Sandbox) bool{
		`x=$(head -c 20000000 /dev/zero | tr '\0' a); sleep 30; :`: func(c sandbox.Sandbox) bool { return c.Read().OverMemory },
		`for i in 1 2 3 4; do sleep 30 & done; wait`:               func(c sandbox.Sandbox) bool { return c.Read().OverProcesses },
		`timeout 20 sh -c 'while :; do :; done'`:                   func(c sandbox.Sandbox) bool { return c.Read().CPU > 200*time.Millisecond },
		`head -c 99999 /dev/zero >big; sleep 30`:                   func(c sandbox.Sandbox) bool { return c.Read().OverScratch },
	} {
		c := build(t, b, pol)
		started, _ := shell(t, c, "echo; read _ <&3; "+script)
		if passed(c) {
			t.Errorf("a limit was passed before %s", script)
		}
		must(t, started.Bridge.(*net.UnixConn).CloseWrite())
		testenv.Eventually(t, script+" passed its limit", func() bool { return passed(c) })
		started.Kill()
		if exit := wait(started); exit.Status.Signal() != syscall.SIGKILL {
			t.Errorf("%s ended with %+v", script, exit)
		}
	}
}

func TestNothingOutlivesAKilledHost(t *testing.T) {
	if dir := os.Getenv("HUTCH_TEST_HOST"); dir != "" {
		_, line := shell(t, build(t, backendIn(dir), degrading()), `mkdir -p a/b; chmod 0 a; sleep 30 & echo $$ $!; wait`)
		fmt.Println(line)
		time.Sleep(30 * time.Second)
		return
	}
	b := backendWith(t, passThrough)
	host := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
	host.Env = append(os.Environ(), "HUTCH_TEST_HOST="+filepath.Dir(b.Scratch))
	out, err := host.StdoutPipe()
	must(t, err, host.Start())
	line, _ := bufio.NewReader(out).ReadString('\n')
	left := func() int {
		scratch.Sweep(b.Scratch)
		names, _ := filepath.Glob(b.Scratch + "*")
		return len(names)
	}
	if left() != 1 {
		t.Error("a live host's scratch space was swept")
	}
	must(t, host.Process.Kill())
	_ = host.Wait()
	pids := append(strings.Fields(line), "", "")
	testenv.Eventually(t, line+" died", func() bool { return dead(pids[0]) && dead(pids[1]) })
	if left() != 0 {
		t.Error("a dead host's scratch space is still there")
	}
}
