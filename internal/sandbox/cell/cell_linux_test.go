package cell

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/hutch-sandbox/hutch/internal/advice"
	"github.com/hutch-sandbox/hutch/internal/plan"
	"github.com/hutch-sandbox/hutch/internal/sandbox/jail"
	"github.com/hutch-sandbox/hutch/internal/sandbox/linux/child"
	"github.com/hutch-sandbox/hutch/internal/stdio"
	"github.com/hutch-sandbox/hutch/internal/testenv"
	"github.com/hutch-sandbox/hutch/policy"
)

// These tests run the macOS side on Linux, with /proc for the table of processes, and with a sandbox-exec
// that confines nothing.

const passThrough = `while [ "$1" = -p ] || [ "$1" = -D ]; do shift 2; done; exec "$@"`

func stat(pid int) (field func(int) int64, state string, err error) {
	text, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	if err != nil {
		return nil, "", err
	}
	fields := strings.Fields(string(text[strings.LastIndexByte(string(text), ')')+1:]))
	return func(n int) int64 { value, _ := strconv.ParseInt(fields[n-3], 10, 64); return value }, fields[0], nil
}

func linux(dir string) system {
	return system{
		sandboxExec: dir + "/sandbox-exec", scratch: dir + "/cell-",
		list: func(int64) (table []proc, err error) {
			names, err := filepath.Glob("/proc/[0-9]*")
			for _, name := range names {
				pid, _ := strconv.Atoi(filepath.Base(name))
				if field, state, err := stat(pid); err == nil {
					table = append(table, proc{pid, int(field(4)), int(field(6)), field(22), state == "Z"})
				}
			}
			return table, err
		},
		use: func(pid int) (usage, error) {
			field, _, err := stat(pid)
			if err != nil {
				return usage{}, err
			}
			ticks := func(n int) time.Duration { return time.Duration(field(n)+field(n+1)) * 10 * time.Millisecond }
			return usage{ticks(14), ticks(16), field(24) * int64(os.Getpagesize()), int(field(20))}, nil
		},
	}
}

func builderWith(t *testing.T, sandboxExec string) *Builder {
	t.Helper()
	b := &Builder{system: linux(t.TempDir())}
	if sandboxExec != "" {
		syscall.ForkLock.RLock() // a fork that held it open would make it "busy"
		err := os.WriteFile(b.system.sandboxExec, []byte("#!/bin/sh\n"+sandboxExec), 0o700)
		syscall.ForkLock.RUnlock()
		must(t, err)
	}
	return b
}

func degrading() policy.Policy {
	pol := policy.Default()
	pol.OnUnavailable = policy.Degrade
	return pol
}

func build(t *testing.T, b *Builder, pol policy.Policy) *Cell {
	t.Helper()
	p, err := b.Plan(pol, plan.Facts{})
	must(t, err)
	c, err := b.Build(p.Shape)
	must(t, err)
	t.Cleanup(c.Close)
	must(t, c.Limit(pol.Limits))
	return c
}

// shell starts a script, and gives the first line that it prints.
func shell(t *testing.T, c *Cell, script string) (Child, string) {
	t.Helper()
	home, _ := c.Dirs()
	started, err := c.Start(jail.Exec{Path: "sh", SearchPath: "/nowhere:/bin", Argv: []string{"name", "-c", script}, Env: []string{"PATH=/usr/bin:/bin"}, Dir: home}, stdio.Shape{Merged: true}, true, false)
	must(t, err)
	from, to := io.Pipe()
	t.Cleanup(func() { started.Process.Kill(); started.Relay.Close(); _, _ = from.Close(), started.Bridge.Close() })
	started.Relay.Start(stdio.Streams{Stdout: to}, 1<<20, nil)
	line, err := bufio.NewReader(from).ReadString('\n')
	must(t, err)
	return started, strings.TrimSpace(line)
}

func wait(started Child) jail.Exit { return started.Process.Wait(nil, func() {}) }

func dead(pid string) bool {
	number, _ := strconv.Atoi(pid)
	_, state, err := stat(number)
	return number > 0 && (err != nil || state == "Z")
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
		b := builderWith(t, sandboxExec)
		_, err := b.Plan(policy.Default(), plan.Facts{})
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
	b := builderWith(t, "kill -9 $$")
	_, err := b.Plan(degrading(), plan.Facts{})
	if _, refused := errors.AsType[*advice.Refusal](err); !refused || b.probed {
		t.Errorf("got %v, with findings %+v", err, b.findings)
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
	c := build(t, builderWith(t, passThrough), pol)
	started, line := shell(t, c, `echo $0 $PWD $(ulimit -n) $(ulimit -f) $(ulimit -Hc) $(env | grep -c HUTCH) $(ls /proc/self/fd); echo bridge >&3; exit 3`)
	said, _ := io.ReadAll(started.Bridge)
	home, _ := c.Dirs()
	if exit := wait(started); line != "name "+home+" 99 7 0 0 0 1 2 3 4" || string(said) != "bridge\n" || exit.Status.ExitStatus() != 3 { // 4 is ls's own
		t.Errorf("printed %q and %q, %+v", line, said, exit)
	}
}

func TestFailuresToStartNameTheirStep(t *testing.T) {
	c := build(t, builderWith(t, passThrough), degrading())
	for want, e := range map[child.Error]jail.Exec{
		{Verb: jail.VerbChdir, Subject: "/nowhere", Errno: syscall.ENOENT}:   {Path: "/bin/sh", Dir: "/nowhere"},
		{Verb: jail.VerbExec, Subject: "nothing", Errno: syscall.ENOENT}:     {Path: "nothing", SearchPath: "/bin", Dir: "/"},
		{Verb: jail.VerbExec, Subject: "/etc/passwd", Errno: syscall.EACCES}: {Path: "/etc/passwd", Dir: "/"},
	} {
		e.Argv = []string{e.Path}
		_, err := c.Start(e, stdio.Shape{}, false, false)
		if got, ok := errors.AsType[*child.Error](err); !ok || *got != want {
			t.Errorf("got %v, want %v", err, &want)
		}
	}
}

func TestKillReachesOtherSessions(t *testing.T) {
	c := build(t, builderWith(t, passThrough), degrading())
	started, line := shell(t, c, `sleep 30 & plain=$! setsid sh -c 'echo $plain $$; exec sleep 30'`)
	started.Process.Kill()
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
	b := builderWith(t, passThrough)
	pol := degrading()
	pol.Limits.Memory, pol.Limits.Processes, pol.Limits.Scratch = 16*policy.MiB, 4, 64*policy.KiB
	for script, passed := range map[string]func(*Cell) bool{
		`x=$(head -c 20000000 /dev/zero | tr '\0' a); sleep 30; :`: func(c *Cell) bool { return c.Read().OverMemory },
		`for i in 1 2 3 4; do sleep 30 & done; wait`:               func(c *Cell) bool { return c.Read().OverProcesses },
		`timeout 20 sh -c 'while :; do :; done'`:                   func(c *Cell) bool { return c.Read().CPU > 200*time.Millisecond },
		`head -c 99999 /dev/zero >big; sleep 30`:                   func(c *Cell) bool { return c.Read().OverScratch },
	} {
		c := build(t, b, pol)
		started, _ := shell(t, c, "echo; read _ <&3; "+script)
		if passed(c) {
			t.Errorf("a limit was passed before %s", script)
		}
		must(t, started.Bridge.CloseWrite())
		testenv.Eventually(t, script+" passed its limit", func() bool { return passed(c) })
		started.Process.Kill()
		if exit := wait(started); exit.Status.Signal() != syscall.SIGKILL {
			t.Errorf("%s ended with %+v", script, exit)
		}
	}
}

func TestNothingOutlivesAKilledHost(t *testing.T) {
	if dir := os.Getenv("HUTCH_TEST_HOST"); dir != "" {
		_, line := shell(t, build(t, &Builder{system: linux(dir)}, degrading()), `mkdir -p a/b; chmod 0 a; sleep 30 & echo $$ $!; wait`)
		fmt.Println(line)
		time.Sleep(30 * time.Second)
		return
	}
	b := builderWith(t, passThrough)
	host := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
	host.Env = append(os.Environ(), "HUTCH_TEST_HOST="+filepath.Dir(b.system.scratch))
	out, err := host.StdoutPipe()
	must(t, err, host.Start())
	line, _ := bufio.NewReader(out).ReadString('\n')
	left := func() int {
		sweep(b.system.scratch)
		names, _ := filepath.Glob(b.system.scratch + "*")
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
