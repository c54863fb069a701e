//go:build linux

package drafted

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/hutch-sandbox/hutch"
	"github.com/hutch-sandbox/hutch/internal/layer"
	"github.com/hutch-sandbox/hutch/internal/testenv"
	"github.com/hutch-sandbox/hutch/policy"
)

var (
	check = testenv.Check
	self  string // the test binary, which is also the guest
	names atomic.Int32
)

func TestMain(m *testing.M) {
	syscall.Umask(0o022)
	if len(os.Args) > 2 && os.Args[1] == "guest" {
		guests[os.Args[2]](os.Args[3:])
		syscall.Exit(0)
	}
	store, err := os.MkdirTemp("", "hutch-drafts-")
	if err == nil {
		self, err = os.Executable()
	}
	if err == nil {
		err = os.Setenv(layer.Variable, store)
	}
	if err != nil {
		panic(err)
	}
	status := m.Run()
	_ = layer.RemoveAll(store)
	os.Exit(status)
}

// guests are the programs that the test binary can be.
var guests = map[string]func(args []string){"model": operate, "calls": makeCalls}

// These ids belong to nobody.
const someUser, someGroup, stranger = 4321, 4242, 4343

// TestRootAsAnOrdinaryUser runs the other tests again, as a user who has a second group.
func TestRootAsAnOrdinaryUser(t *testing.T) {
	t.Parallel()
	testenv.Root(t)
	home, err := os.MkdirTemp("", "hutch-user-")
	check(t, err)
	t.Cleanup(func() { check(t, os.RemoveAll(home)) })
	check(t, exec.Command("cp", self, home+"/test").Run(), os.Chown(home, someUser, someUser))
	cmd := exec.CommandContext(t.Context(), home+"/test", "-test.skip=^TestRoot", "-test.timeout=5m", fmt.Sprint("-test.short=", testing.Short()))
	cmd.Dir, cmd.Env = home, []string{"HOME=" + home, "PATH=/usr/bin:/bin", "CI=" + os.Getenv("CI")}
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: someUser, Gid: someUser, Groups: []uint32{someGroup}}}
	testenv.Output(t, cmd)
}

// otherGroup gives a group that the tester may give a file, and that a guest lacks. It is -1 if there is none.
func otherGroup() int {
	if os.Geteuid() == 0 {
		return someGroup
	}
	groups, _ := os.Getgroups()
	groups = slices.DeleteFunc(groups, func(gid int) bool { return gid == os.Getegid() })
	return append(groups, -1)[0]
}

// project is a directory that a guest works in, in place or through a draft.
type project struct {
	t      *testing.T
	dir    string
	runner *hutch.Runner
	hutch.SessionOptions
}

// newProject runs a script in a new directory, with otherGroup in $G.
func newProject(t *testing.T, layout string, hidden ...string) *project {
	t.Helper()
	top, err := filepath.EvalSymlinks(t.TempDir())
	check(t, err)
	p := &project{t: t, dir: top + "/project"}
	check(t, os.Mkdir(p.dir, 0o755))
	t.Cleanup(func() { check(t, layer.RemoveAll(p.dir)) }) // some directories are read-only
	p.outside(layout)
	files := policy.Files{Write: []string{p.dir}, Read: []string{self}}
	for _, name := range hidden {
		files.Hide = append(files.Hide, p.dir+"/"+name)
	}
	p.runner, err = hutch.New(policy.Policy{Files: files, Limits: policy.Limits{Time: time.Minute}}, hutch.WithPool(0))
	check(t, err)
	t.Cleanup(func() { _ = p.runner.Close() })
	return p
}

func (p *project) drafted() *project {
	p.Draft = fmt.Sprint("test", names.Add(1))
	return p
}

func (p *project) outside(script string) string {
	p.t.Helper()
	cmd := exec.Command("sh", "-ec", script)
	cmd.Dir, cmd.Env = p.dir, append(os.Environ(), fmt.Sprint("G=", otherGroup()))
	return testenv.Output(p.t, cmd)
}

func (p *project) command(argv ...string) *hutch.Cmd {
	cmd := p.runner.Command(p.t.Context(), argv[0], argv[1:]...)
	cmd.Dir, cmd.SessionOptions = p.dir, p.SessionOptions
	return cmd
}

// run gives the Result of a command that must succeed.
func (p *project) run(argv ...string) *hutch.Result {
	p.t.Helper()
	res, err := p.command(argv...).Run()
	if res.Error != nil && res.Error.Code == hutch.SandboxUnavailable {
		testenv.Lacks(p.t, "a sandbox with overlays: %v", err)
	}
	if !res.OK {
		p.t.Fatalf("status %d, error %v\n%s%s", res.ExitCode, err, res.Stdout, res.Stderr)
	}
	return res
}

func (p *project) sh(script string) *hutch.Result {
	p.t.Helper()
	return p.run("sh", "-ec", script)
}

// calls has the guest make system calls, and gives their errors. See [makeCalls].
func (p *project) calls(calls ...string) string {
	p.t.Helper()
	return strings.TrimSpace(p.run(append([]string{self, "guest", "calls"}, calls...)...).Stdout)
}

func (p *project) changes(res *hutch.Result) string {
	var list []string
	for _, change := range res.Changes {
		list = append(list, string(change.Kind)+" "+strings.TrimPrefix(change.Path, p.dir+"/"))
	}
	slices.Sort(list)
	return strings.Join(list, "\n")
}

// wantSame shows where two texts begin to differ.
func wantSame(t *testing.T, what, got, want string) {
	t.Helper()
	a, b := strings.Split(got, "\n"), strings.Split(want, "\n")
	for i := range max(len(a), len(b)) {
		if i >= len(a) || i >= len(b) || a[i] != b[i] {
			around := func(lines []string) string { return strings.Join(lines[max(i-15, 0):min(i+5, len(lines))], "\n") }
			t.Fatalf("%s: line %d differs. Got\n%s\n\nwant\n%s", what, i+1, around(a), around(b))
		}
	}
}
