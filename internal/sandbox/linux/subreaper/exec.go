//go:build linux

package subreaper

import (
	"context"
	"errors"
	"path"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/hutch-sandbox/hutch/internal/sandbox/linux/child"
	"github.com/hutch-sandbox/hutch/internal/sandbox/linux/child/forked"
)

// Command is what the forked child becomes. None of its strings may hold a NUL.
type Command struct {
	Path       string // searched for in SearchPath, by the command's process, if it has no slash
	SearchPath string // directories, with colons between them
	Binary     int    // if not 0, a descriptor that is executed instead of Path
	Shell      bool   // /bin/sh runs a script that has no #! line, as shells do
	Argv, Env  []string
	Dir        string
	Files      []int // descriptors 0, 1, 2 and so on, up to 7 of them; -1 is /dev/null

	// Prepare adds the caller's last calls, such as one that makes a process group. They run once Files
	// and Dir are in place, with every signal still blocked.
	Prepare func(*child.Program)
	// Key is the sixth argument of execve, by which a seccomp filter can tell that call from later ones.
	Key int
}

// The verbs of the [child.Error] values that [Tree.Exec] gives.
const (
	VerbChdir = "change directory to"
	VerbExec  = "execute"
)

// Run runs a program in the command's process, before [Tree.Exec].
func (t *Tree) Run(ctx context.Context, program *child.Program) (child.Reply, error) {
	defer t.command.Within(ctx, patience)()
	return t.command.Run(program)
}

// Await is [Tree.Run] for a program that was sent before the Tree was made.
func (t *Tree) Await(ctx context.Context, program *child.Program) (child.Reply, error) {
	defer t.command.Within(ctx, patience)()
	return t.command.Await(program)
}

// Exec turns the forked child into the command. After an error, the caller kills the tree.
func (t *Tree) Exec(ctx context.Context, c Command) error {
	reply, err := t.Run(ctx, c.program())
	if errors.Is(err, unix.ENOEXEC) && c.Shell {
		program := new(child.Program)
		program.Step(VerbExec, c.Path)
		argv := slices.Concat([]string{"sh", "-c", `exec "$0" "$@"`, c.Path}, c.Argv[1:])
		program.Call(unix.SYS_EXECVE, "/bin/sh", program.Strings(argv), program.Strings(c.Env))
		_, err = t.Run(ctx, program)
	}
	failure := &child.Error{Verb: VerbExec, Subject: c.Path, Errno: unix.ENOENT}
	switch {
	case errors.Is(err, child.ErrGone): // execve closed its socket
		return nil
	case errors.Is(err, unix.E2BIG):
		failure.Errno = unix.E2BIG
	case err != nil:
		return err
	case reply.Tolerated>>unix.EACCES&1 != 0:
		failure.Errno = unix.EACCES
	}
	return failure
}

func (c Command) program() *child.Program {
	program := new(child.Program)
	program.Step("set up", "the command's descriptors")
	for target, fd := range c.Files[:min(len(c.Files), forked.Control)] {
		if fd < 0 {
			program.Call(unix.SYS_DUP3, program.Call(unix.SYS_OPENAT, unix.AT_FDCWD, "/dev/null", unix.O_RDWR|unix.O_CLOEXEC), target, 0)
		} else {
			program.Call(unix.SYS_DUP3, program.File(fd), target, 0)
		}
	}
	program.Step(VerbChdir, c.Dir)
	program.Call(unix.SYS_CHDIR, c.Dir)
	if c.Prepare != nil {
		c.Prepare(program)
	}
	program.Step(VerbExec, c.Path)
	program.Call(unix.SYS_RT_SIGPROCMASK, unix.SIG_SETMASK, program.Words(0), 0, 8)
	argv, env := program.Strings(c.Argv), program.Strings(c.Env)
	if c.Binary != 0 {
		program.Call(unix.SYS_EXECVEAT, program.File(c.Binary), "", argv, env, unix.AT_EMPTY_PATH, c.Key)
		return program
	}
	for _, name := range c.candidates() {
		program.Call(unix.SYS_EXECVE, name, argv, env, 0, 0, c.Key)
		program.Tolerate(unix.ENOENT, unix.ENOTDIR, unix.EACCES)
	}
	return program
}

func (c Command) candidates() (names []string) {
	if strings.Contains(c.Path, "/") {
		return []string{c.Path}
	}
	for dir := range strings.SplitSeq(c.SearchPath, ":") {
		if dir != "" {
			names = append(names, path.Join(dir, c.Path))
		}
	}
	return names
}
