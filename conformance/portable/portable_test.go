package portable

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/hutch-sandbox/hutch"
	"github.com/hutch-sandbox/hutch/internal/testenv"
	"github.com/hutch-sandbox/hutch/policy"
)

const windows = runtime.GOOS == "windows"

var self, _ = os.Executable()

var must = testenv.Check

func newRunner(t *testing.T, pol policy.Policy, options ...hutch.Option) *hutch.Runner {
	t.Helper()
	if windows {
		pol.OnUnavailable, pol.Limits.OpenFiles, pol.Limits.FileSize = policy.Degrade, policy.Unlimited, policy.Unlimited
	}
	r, err := hutch.New(pol, options...)
	must(t, err)
	t.Cleanup(func() { _ = r.Close() })
	return r
}

func run(t *testing.T, r *hutch.Runner, verb, arg string) *hutch.Result {
	t.Helper()
	res, err := r.Command(t.Context(), self, "guest", verb, arg).Run()
	must(t, err)
	return res
}

// strictRunner makes one that does not degrade.
func strictRunner(t *testing.T) *hutch.Runner {
	r, err := hutch.New(policy.Default())
	must(t, err)
	t.Cleanup(func() { _ = r.Close() })
	return r
}

func checkReport(t *testing.T, report hutch.Report) {
	t.Helper()
	want := hutch.Layers{Resources: !wine, Filesystem: !windows, Network: !windows, Privilege: !windows}
	if report.Enforced != want || report.Platform != runtime.GOOS || (report.Mechanisms["resources"] != "") != want.Resources {
		t.Errorf("got %+v, want %+v", report, want)
	}
}

func TestReport(t *testing.T) {
	checkReport(t, run(t, newRunner(t, policy.Default()), "exit", "0").Sandbox)
	res, _ := strictRunner(t).Command(t.Context(), self, "guest", "exit", "0").Run()
	if refused := res.Error != nil && res.Error.Code == hutch.SandboxUnavailable; refused != windows {
		t.Errorf("without degrading: %+v", res)
	}
}

func TestCommand(t *testing.T) {
	t.Setenv("HOST_SECRET", "leaked")
	r := newRunner(t, policy.Default())
	const arg = `a "b" \ é%PATH%`
	cmd := r.Command(t.Context(), self, "guest", "echo", arg)
	cmd.Stdin = strings.NewReader(strings.Repeat("in", 100_000))
	if res, err := cmd.Run(); err != nil || !res.OK || res.Stdout != strings.Repeat("in", 100_000) || res.Stderr != arg {
		t.Errorf("echo gave %d bytes and %q, %v", len(res.Stdout), res.Stderr, err)
	}
	if res := run(t, r, "exit", "42"); res.ExitCode != 42 || res.OK {
		t.Errorf("exit gave %+v", res)
	}
	if res := run(t, r, "env", "HOST_SECRET"); res.Stdout != "" || !res.OK {
		t.Errorf("the host's variable gave %+v", res)
	}
	if res, _ := r.Command(t.Context(), "no-such-program").Run(); res.ExitCode != 127 {
		t.Errorf("a missing program gave %+v, %v", res, res.Error)
	}
}

func TestStartsInAGrantedDirectory(t *testing.T) {
	top, err := filepath.EvalSymlinks(t.TempDir())
	dir := filepath.Join(top, "sub")
	must(t, err, os.Mkdir(dir, 0o755))
	t.Chdir(dir)
	pol := policy.Default()
	if got := run(t, newRunner(t, pol), "dir", "").Stdout; got == dir || got == "" {
		t.Errorf("without a grant it started in %q", got)
	}
	pol.Files.Read = []string{".."}
	if got := run(t, newRunner(t, pol), "dir", "").Stdout; got != dir {
		t.Errorf("it started in %q, want %s", got, dir)
	}
}

// Whatever the report says is enforced, is. What it says is not, on Windows, is not tried.
func TestReportedLayersHold(t *testing.T) {
	top := t.TempDir()
	at := func(name string) string { return filepath.Join(top, name) }
	must(t, os.Mkdir(at("in"), 0o755))
	for _, name := range []string{"out", "in/open", "in/fixed", "in/hidden"} {
		must(t, os.WriteFile(at(name), nil, 0o644))
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	defer func() { _ = listener.Close() }()
	pol := policy.Default()
	pol.Files = policy.Files{Write: []string{at("in")}, Read: []string{at("in/fixed")}, Hide: []string{at("in/hidden")}}
	r := newRunner(t, pol)
	res := run(t, r, "write", at("in/open"))
	if !res.OK || !run(t, r, "read", at("in/fixed")).OK {
		t.Fatalf("a grant does not work: %+v", res)
	}
	on := res.Sandbox.Enforced
	for _, probe := range []struct {
		enforced  bool
		verb, arg string
	}{
		{on.Filesystem, "read", at("out")},
		{on.Filesystem, "write", at("in/fixed")},
		{on.Filesystem, "write", at("in/hidden")},
		{on.Network, "dial", listener.Addr().String()},
		{on.Privilege, "signal", strconv.Itoa(os.Getpid())},
	} {
		if !probe.enforced {
			continue
		}
		if out, err := exec.Command(self, "guest", probe.verb, probe.arg).CombinedOutput(); err != nil {
			t.Errorf("%s %s fails even without a sandbox: %s", probe.verb, probe.arg, out)
		}
		if run(t, r, probe.verb, probe.arg).OK {
			t.Errorf("%s %s got through", probe.verb, probe.arg)
		}
	}
}

func TestLimits(t *testing.T) {
	processes := 24 // with their threads
	if windows {
		processes = 4
	}
	r := newRunner(t, policy.Default())
	for code, test := range map[hutch.Code]struct {
		limits    policy.Limits
		verb, arg string
		admission string // in the report, under Wine
	}{
		hutch.TimeLimit:    {policy.Limits{Time: 200 * time.Millisecond}, "sleep", "", ""},
		hutch.CPULimit:     {policy.Limits{CPU: 200 * time.Millisecond}, "spin", "", "CPU time is not limited"},
		hutch.MemoryLimit:  {policy.Limits{Memory: 128 * policy.MiB}, "allocate", strconv.Itoa(192 << 20), "could commit more memory"},
		hutch.ProcessLimit: {policy.Limits{Processes: processes}, "brood", "12", "could start more processes"},
		hutch.OutputLimit:  {policy.Limits{Output: policy.KiB}, "print", "2000", ""},
	} {
		t.Run(string(code), func(t *testing.T) {
			cmd := r.Command(t.Context(), self, "guest", test.verb, test.arg)
			cmd.Narrow = &policy.Policy{Limits: test.limits}
			want, unenforced := code, wine && test.admission != ""
			if unenforced { // it goes on, until the limit that the host keeps
				want, cmd.Narrow.Limits.Time = hutch.TimeLimit, time.Second
			}
			res, _ := cmd.Run()
			if res.Error == nil || res.Error.Code != want {
				t.Errorf("got status %d and %v: %.300s", res.ExitCode, res.Error, res.Stderr)
			}
			if unenforced && !strings.Contains(fmt.Sprint(res.Sandbox.Downgrades), test.admission) {
				t.Errorf("the report does not admit it: %v", res.Sandbox.Downgrades)
			}
		})
	}
}

func TestChildrenDieWithTheCommand(t *testing.T) {
	pol := policy.Default()
	pol.Files.Write = []string{t.TempDir()}
	sign := filepath.Join(pol.Files.Write[0], "alive")
	res := run(t, newRunner(t, pol), "abandon", sign)
	must(t, os.Remove(sign))
	time.Sleep(200 * time.Millisecond)
	if _, err := os.Stat(sign); err == nil || res.KillVerified != (runtime.GOOS != "darwin") {
		t.Errorf("the child lives (%v), or killVerified is wrong (%v)", err == nil, res.KillVerified)
	}
}

func TestSession(t *testing.T) {
	s, err := newRunner(t, policy.Default()).Open(t.Context())
	must(t, err)
	defer func() { _ = s.Close() }()
	sleeper := s.Command(t.Context(), self, "guest", "sleep", "")
	from, to := io.Pipe()
	sleeper.Stdout = to
	must(t, sleeper.Start())
	_, err = bufio.NewReader(from).ReadString('\n')
	must(t, err)
	for _, verb := range []string{"write", "read"} {
		if res, err := s.Command(t.Context(), self, "guest", verb, "shared").Run(); !res.OK {
			t.Errorf("%s gave %+v, %v", verb, res, err)
		}
	}
	must(t, sleeper.Signal(syscall.SIGTERM))
	if res, _ := sleeper.Wait(); res.ExitCode != 128+15 {
		t.Errorf("the sleeper ended with %+v", res)
	}
}
