//go:build linux

package subreaper

import (
	"errors"
	"io"
	"os"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/hutch-sandbox/hutch/internal/sandbox/linux/child"
	"github.com/hutch-sandbox/hutch/internal/testenv"
)

var check = testenv.Check

// start gives a tree as a Session has it: beneath a subreaper that init has forked.
func start(t *testing.T) (tree *Tree, init *child.Conn) {
	var spawner child.Spawner
	defer spawner.Close()
	process, err := spawner.Fork(t.Context(), 0, -1)
	check(t, err)
	t.Cleanup(func() { process.Release() })
	program := new(child.Program)
	program.Call(unix.SYS_PRCTL, unix.PR_SET_CHILD_SUBREAPER, 1)
	_, err = process.Run(program)
	check(t, err)
	reaper, _, err := Fork(t.Context(), process.Conn)
	check(t, err)
	t.Cleanup(reaper.Close)
	tree, _, err = Start(t.Context(), reaper, nil)
	check(t, err)
	return tree, process.Conn
}

func TestNoDescendantGetsAway(t *testing.T) {
	kill := (*Tree).Kill
	for script, c := range map[string]struct {
		then   func(*Tree)
		status unix.WaitStatus
		lost   bool
	}{
		"echo; exit 3":                     {func(*Tree) {}, 3 << 8, false},
		"echo; sleep 45":                   {kill, 9, false},
		"echo; exec sleep 45":              {func(tree *Tree) { _ = tree.Signal(unix.SIGTERM, false) }, 15, false},
		"kill -KILL $PPID; echo; sleep 45": {func(*Tree) {}, 9, true},
		"kill -STOP $PPID; echo; sleep 45": {kill, 9, true},
	} {
		t.Run(script, func(t *testing.T) {
			tree, init := start(t)
			from, to, err := os.Pipe()
			check(t, err)
			defer func() { _ = from.Close() }()
			check(t, from.SetReadDeadline(time.Now().Add(30*time.Second)))
			check(t, tree.Exec(t.Context(), Command{
				Path: "sh", SearchPath: "/nonexistent::/bin", Dir: "/", Files: []int{-1, int(to.Fd()), -1},
				Argv: []string{"sh", "-c", "(setsid sleep 45 &); " + script},
			}))
			check(t, to.Close())
			_, err = from.Read(make([]byte, 1))
			check(t, err)
			c.then(tree)
			exit := tree.Wait(func() {}, func() {})
			if unix.WaitStatus(exit.Status) != c.status || exit.Lost != c.lost {
				t.Errorf("got %+v", exit)
			}
			if exit.Lost {
				check(t, Sweep(init))
			}
			if _, err := io.ReadAll(from); err != nil {
				t.Errorf("something still holds the pipe: %v", err)
			}
		})
	}
}

func TestExecNamesWhatFailed(t *testing.T) {
	dir := t.TempDir()
	check(t, errors.Join(os.WriteFile(dir+"/data", nil, 0o644), os.WriteFile(dir+"/script", []byte("exit 4\n"), 0o755)))
	for _, c := range []struct {
		command Command
		want    *child.Error
	}{
		{Command{Path: "missing", Dir: dir}, &child.Error{Verb: VerbExec, Subject: "missing", Errno: unix.ENOENT}},
		{Command{Path: "data", Dir: dir}, &child.Error{Verb: VerbExec, Subject: "data", Errno: unix.EACCES}},
		{Command{Path: "script", Dir: dir}, &child.Error{Verb: VerbExec, Subject: "script", Errno: unix.ENOEXEC}},
		{Command{Path: "script", Dir: "/nonexistent"}, &child.Error{Verb: VerbChdir, Subject: "/nonexistent", Errno: unix.ENOENT}},
		{Command{Path: "./script", Dir: dir, Shell: true}, nil},
	} {
		tree, _ := start(t)
		c.command.SearchPath, c.command.Argv = dir, []string{c.command.Path}
		err := tree.Exec(t.Context(), c.command)
		if c.want == nil {
			if exit := tree.Wait(nil, nil); err != nil || exit.Status.ExitStatus() != 4 {
				t.Errorf("%s: got %v and %+v", c.command.Path, err, exit)
			}
			continue
		}
		if got, ok := errors.AsType[*child.Error](err); !ok || *got != *c.want {
			t.Errorf("got %v, want %v", err, c.want)
		}
		tree.Kill()
		if tree.Wait(nil, nil).Lost {
			t.Errorf("%s: the tree was lost", c.command.Path)
		}
	}
}
