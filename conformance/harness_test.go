//go:build linux

package conformance_test

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/hutch-sandbox/hutch"
	"github.com/hutch-sandbox/hutch/internal/sys/procfs"
	"github.com/hutch-sandbox/hutch/internal/testenv"
	"github.com/hutch-sandbox/hutch/policy"
)

// patience only turns a hang into a failure.
const patience = 30 * time.Second

// self is the test binary.
var self string

func TestMain(m *testing.M) {
	if len(os.Args) > 2 && os.Args[1] == "probe" {
		runProbe(os.Args[2], os.Args[3:])
	}
	var err error
	if self, err = os.Executable(); err != nil {
		panic(err)
	}
	syscall.Umask(0o022)
	bare = hostIsBare()
	os.Exit(m.Run())
}

var check = testenv.Check

// newRunner makes a Runner that is closed when the test ends.
func newRunner(t *testing.T, p policy.Policy, options ...hutch.Option) *hutch.Runner {
	t.Helper()
	if bare && os.Geteuid() == 0 { // a test's directories are closed to root's workload
		p = degrading(p)
	}
	return strict(t, p, options...)
}

// strict is newRunner, but degrades only if p says so.
func strict(t *testing.T, p policy.Policy, options ...hutch.Option) *hutch.Runner {
	t.Helper()
	if p.Limits.Time == 0 {
		p.Limits.Time = patience
	}
	r, err := hutch.New(p, options...)
	check(t, err)
	t.Cleanup(func() { _ = r.Close() })
	return r
}

func open(t *testing.T, r *hutch.Runner) *hutch.Session {
	t.Helper()
	s, err := r.Open(t.Context())
	check(t, err)
	t.Cleanup(func() { _ = s.Close() })
	return s
}

func writable(dirs ...string) policy.Policy { return policy.Policy{Files: policy.Files{Write: dirs}} }
func readable(dirs ...string) policy.Policy { return policy.Policy{Files: policy.Files{Read: dirs}} }

// commander is a Runner or a Session.
type commander interface {
	Command(ctx context.Context, name string, args ...string) *hutch.Cmd
}

func command(t *testing.T, in commander, argv ...string) *hutch.Cmd {
	return in.Command(t.Context(), argv[0], argv[1:]...)
}

// sh gives the arguments that run script, with args from $1 on.
func sh(script string, args ...string) []string {
	return append([]string{"sh", "-ec", script, "sh"}, args...)
}

// shIn is sh, starting in dir. Status 126 says that the script never ran.
func shIn(dir, script string) []string { return sh(`cd "$1" || exit 126; `+script, dir) }

func probe(name string, args ...string) []string {
	return append([]string{self, "probe", name}, args...)
}

func describe(res *hutch.Result) string {
	return fmt.Sprintf("status %d, error %v, stdout %.500q, stderr %.500q", res.ExitCode, res.Error, res.Stdout, res.Stderr)
}

// run gives the Result of a command, however it ends.
func run(t *testing.T, cmd *hutch.Cmd) *hutch.Result {
	t.Helper()
	res, err := cmd.Run()
	if res == nil || (err == nil) != (res.Error == nil) {
		t.Fatalf("Run gave the result %+v with the error %v", res, err)
	}
	if res.Error != nil && res.Error.Code == hutch.SandboxUnavailable && len(res.Sandbox.Downgrades) > 0 && !testenv.IsChild(t) && !bare {
		testenv.Lacks(t, "a full sandbox: %v", err)
	}
	if want, got := os.Getenv("HUTCH_TEST_RESOURCES"), res.Sandbox.Mechanisms["resources"]; got != "" && !testenv.IsChild(t) && !strings.HasPrefix(got, want) {
		t.Fatalf("resources are held by %s, not by %s: %v", got, want, res.Sandbox.Notes)
	}
	return res
}

// succeeds runs a command in the sandbox, and gives its output.
func succeeds(t *testing.T, in commander, argv ...string) string {
	t.Helper()
	return wantOK(t, run(t, command(t, in, argv...)))
}

func wantOK(t *testing.T, res *hutch.Result) string {
	t.Helper()
	if !res.OK {
		t.Fatalf("the command failed in the sandbox: %s", describe(res))
	}
	return strings.TrimSpace(res.Stdout)
}

// fails requires that a command starts in the sandbox, and gives up by itself.
func fails(t *testing.T, in commander, argv ...string) {
	t.Helper()
	wantFailed(t, run(t, command(t, in, argv...)))
}

func wantFailed(t *testing.T, res *hutch.Result) {
	t.Helper()
	if res.Error != nil || res.ExitCode == 0 || res.ExitCode == 126 || res.ExitCode == 127 {
		t.Errorf("the probe should have run and been denied: %s", describe(res))
	}
}

func wantError(t *testing.T, res *hutch.Result, code hutch.Code, status int, cure string) {
	t.Helper()
	if res.OK || res.Error == nil || res.Error.Code != code || res.ExitCode != status || !strings.Contains(res.Error.Message, cure) {
		t.Fatalf("want %s with status %d and a mention of %q, got %s", code, status, cure, describe(res))
	}
}

func wantCode(t *testing.T, err error, code hutch.Code) {
	t.Helper()
	if e, ok := errors.AsType[*hutch.Error](err); !ok || e.Code != code {
		t.Fatalf("want %s, got %v", code, err)
	}
}

func hasNote(report hutch.Report, text string) bool {
	return slices.ContainsFunc(report.Notes, func(n hutch.Note) bool { return strings.Contains(n.Note, text) })
}

func wantNote(t *testing.T, report hutch.Report, text string) {
	t.Helper()
	if !hasNote(report, text) {
		t.Errorf("no note mentions %q: %q", text, report.Notes)
	}
}

func wantEqual[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %#v, want %#v", what, got, want)
	}
}

// outside runs a command without a sandbox, and gives its output. It must succeed.
func outside(t *testing.T, argv ...string) string {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	cmd := exec.CommandContext(ctx, argv[0], argv[1:]...)
	var stderr strings.Builder
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%q failed without a sandbox: %v: %s", argv, err, &stderr)
	}
	return strings.TrimSpace(string(out))
}

// blocked requires that a probe which changes nothing succeeds without the sandbox, and fails in it.
func blocked(t *testing.T, in commander, argv ...string) {
	t.Helper()
	outside(t, argv...)
	fails(t, in, argv...)
}

// tree makes a directory, and runs script in it.
func tree(t *testing.T, script string) string {
	t.Helper()
	dir, err := filepath.EvalSymlinks(t.TempDir())
	check(t, err)
	outside(t, shIn(dir, script)...)
	return dir
}

func content(t *testing.T, name string) string {
	t.Helper()
	text, err := os.ReadFile(name)
	check(t, err)
	return strings.TrimSpace(string(text))
}

func exists(name string) bool {
	_, err := os.Lstat(name)
	return err == nil
}

// denied runs each script in a fresh tree made by layout, once without a sandbox, where it must succeed, and
// once under the policy that grant gives for the tree, where it must fail.
func denied(t *testing.T, layout string, grant func(dir string) policy.Policy, scripts map[string]string) {
	t.Helper()
	for name, script := range scripts {
		t.Run(name, func(t *testing.T) {
			outside(t, shIn(tree(t, layout), script)...)
			dir := tree(t, layout)
			fails(t, newRunner(t, grant(dir)), shIn(dir, script)...)
		})
	}
}

// started starts a command, and gives the first line that it prints.
func started(t *testing.T, cmd *hutch.Cmd) string {
	t.Helper()
	from, to, err := os.Pipe()
	check(t, err)
	t.Cleanup(func() { _, _ = from.Close(), to.Close() })
	cmd.Stdout = to
	check(t, cmd.Start())
	check(t, from.SetReadDeadline(time.Now().Add(patience)))
	line, err := bufio.NewReader(from).ReadString('\n')
	check(t, err)
	return strings.TrimSpace(line)
}

func wait(cmd *hutch.Cmd) *hutch.Result {
	res, _ := cmd.Wait() // the error is in the Result
	return res
}

// eventually gives up before a nap ends by itself, which testenv.Eventually would not.
func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}

// nap is an argument for sleep(1) that no other process has, so that the host can count its sleepers.
type nap string

func newNap() nap { return nap(fmt.Sprintf("45.%09d", rand.IntN(1e9))) }

func (n nap) pids() []int {
	return slices.DeleteFunc(procfs.All(), func(pid int) bool { return !testenv.Runs(pid, "sleep", string(n)) })
}

func (n nap) await(t *testing.T, count int) {
	t.Helper()
	eventually(t, fmt.Sprint(count, " processes sleep"), func() bool { return len(n.pids()) == count })
}

// field gives a value from the text of a file such as /proc/self/status.
func field(text, key string) string {
	_, rest, _ := strings.Cut("\n"+text, "\n"+key+":")
	value, _, _ := strings.Cut(rest, "\n")
	return strings.Join(strings.Fields(value), " ")
}
