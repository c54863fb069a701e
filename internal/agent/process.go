//go:build linux

package agent

import (
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/hutch-sandbox/hutch/internal/agent/process"
	"github.com/hutch-sandbox/hutch/internal/plan/login"
	"github.com/hutch-sandbox/hutch/internal/sandbox/linux/child"
	"github.com/hutch-sandbox/hutch/internal/sandbox/linux/subreaper"
	"github.com/hutch-sandbox/hutch/remote/client"
	"github.com/hutch-sandbox/hutch/remote/wire"
)

// Container starts the commands of an agent that is its machine's first process, or stands in for it. They are its
// descendants, with its user and its environment.
type Container struct {
	parent *parent
	env    map[string]string
	kills  *oomLedger

	processes process.Machine
}

// NewContainer first hides this process from the commands.
func NewContainer() (*Container, error) {
	if err := hide(); err != nil {
		return nil, err
	}
	parent, err := newParent()
	if err != nil {
		return nil, err
	}
	base := map[string]string{"PATH": "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"}
	for _, entry := range os.Environ() {
		name, value, _ := strings.Cut(entry, "=")
		base[name] = value
	}
	return &Container{parent: parent, env: base, kills: &oomLedger{count: memoryKills}}, nil
}

// Run is a [Runner].
func (c *Container) Run(ctx context.Context, command Command) Exit {
	started, err := c.processes.Admit()
	if err != nil {
		return Refused(err)
	}
	started = sync.OnceFunc(started)
	defer started()
	exec := c.describe(command.Argv, command.Dir, command.Env)
	account := c.kills.open()
	status, err := withPipes(command, func(files []int) (syscall.WaitStatus, error) {
		exec.Files = files
		tree, err := c.parent.start(ctx, exec)
		started()
		if err != nil {
			return killedIfDone(ctx, err)
		}
		return tree.wait(), nil
	})
	exit := c.conclude(ctx, account, status)
	if err != nil {
		return Exit{Code: 127, Error: &wire.Problem{Code: "spawn_failed", Message: spawnFailure(err, command.Dir)}}
	}
	return exit
}

// Refused is the end of an exec that could not be started.
func Refused(err error) Exit {
	message := err.Error()
	if refusal, ok := errors.AsType[*client.Error](err); ok {
		message = refusal.Message
	}
	return Exit{Code: 127, Error: &wire.Problem{Code: "spawn_failed", Message: message}}
}

// describe gives a command that has all but its files.
func (c *Container) describe(argv []string, dir string, variables map[string]string) subreaper.Command {
	env := maps.Clone(c.env)
	env["PWD"] = dir
	maps.Copy(env, variables)
	if c.env[login.PathVariable] != "" { // an interactive container, whose login shells must keep this command's PATH
		login.SetPath(env, login.UserPrograms(c.env["HOME"]))
	}
	exec := subreaper.Command{Path: argv[0], SearchPath: searchPath(env["PATH"]), Argv: argv, Dir: dir, Prepare: prepare}
	for _, name := range slices.Sorted(maps.Keys(env)) {
		exec.Env = append(exec.Env, name+"="+env[name])
	}
	return exec
}

// conclude closes the account of a command whose first process has ended, and which ctx may have killed.
func (c *Container) conclude(ctx context.Context, account *oomAccount, status syscall.WaitStatus) Exit {
	exit := Exit{Code: status.ExitStatus()}
	if status.Signaled() {
		exit.Code = 128 + int(status.Signal())
	}
	ownCode := exit.Code
	if ctx.Err() != nil {
		ownCode = 0
	}
	if c.kills.close(account, ownCode) {
		exit.OOM, exit.Error = true, &wire.Problem{Code: "memory_limit", Message: "the machine ran out of memory; ask for more"}
	}
	return exit
}

// searchPath spells out the empty entries of a PATH, which stand for the current directory.
func searchPath(path string) string {
	dirs := filepath.SplitList(path)
	for i, dir := range dirs {
		dirs[i] = cmp.Or(dir, ".")
	}
	return strings.Join(dirs, ":")
}

// prepare adds a command's last calls before execve. A container may refuse any but the first.
func prepare(p *child.Program) {
	refusals := []syscall.Errno{unix.EPERM, unix.EACCES, unix.EINVAL, unix.ENOENT, unix.EROFS, unix.ENOSYS}
	p.Step("start a session", "")
	p.Call(unix.SYS_SETSID)

	p.Step("drop", "CAP_SYS_PTRACE") // which keeps a command from the agent's memory even if both are root's
	p.Call(unix.SYS_PRCTL, unix.PR_CAPBSET_DROP, unix.CAP_SYS_PTRACE)
	p.Tolerate(refusals...)
	header, sets := unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, [2]unix.CapUserData{}
	if unix.Capget(&header, &sets[0]) == nil {
		sets[0].Inheritable &^= 1 << unix.CAP_SYS_PTRACE
		data, _ := binary.Append(nil, binary.NativeEndian, sets) // its size is fixed
		p.Call(unix.SYS_CAPSET, p.Words(unix.LINUX_CAPABILITY_VERSION_3), p.Bytes(data))
		p.Tolerate(refusals...)
	}

	// When memory runs out, the kernel should take the command and not the agent, unless the engine has it
	// take the whole container. It may stay dumpable, as execve is about to make it.
	p.PreferAsVictim(refusals...)
}

// spawnFailure words why a command did not start.
func spawnFailure(err error, dir string) string {
	call, ok := errors.AsType[*child.Error](err)
	switch {
	case ok && call.Verb == subreaper.VerbChdir:
		return fmt.Sprintf("cannot start in %s: %v", call.Subject, call.Errno)
	case !ok || call.Verb != subreaper.VerbExec:
		return "cannot start a process: " + err.Error()
	case call.Errno == unix.ENOENT && crossesFile(dir, call.Subject):
		call.Errno = unix.ENOTDIR
	case call.Errno == unix.ENOENT, call.Errno == unix.EACCES && !strings.Contains(call.Subject, "/"):
		return call.Subject + ": command not found"
	}
	return fmt.Sprintf("%s: %v", call.Subject, call.Errno)
}

// crossesFile says whether name, taken from dir, has a file in the place of a directory.
func crossesFile(dir, name string) bool {
	if !filepath.IsAbs(name) {
		name = dir + "/" + name
	}
	return unix.Access(name, unix.F_OK) == unix.ENOTDIR
}

// withPipes copies the output of run, which returns when the command's processes are dead.
func withPipes(command Command, run func(files []int) (syscall.WaitStatus, error)) (syscall.WaitStatus, error) {
	files := []int{int(command.Stdin.Fd())}
	var copying sync.WaitGroup
	defer copying.Wait()
	for _, to := range []io.Writer{command.Stdout, command.Stderr} {
		from, theirs, err := os.Pipe()
		if err != nil {
			return 0, err
		}
		files = append(files, int(theirs.Fd()))
		defer func() { // another command may hold the pipe open, so its end is not waited for
			_ = theirs.Close()
			_ = from.SetReadDeadline(time.Now())
		}()
		copying.Go(func() { copyPipe(to, from) })
	}
	return run(files)
}

// copyPipe copies until the pipe ends or its deadline passes, and then what it still holds.
func copyPipe(to io.Writer, from *os.File) {
	defer func() { _ = from.Close() }()
	buffer := make([]byte, 64<<10)
	_, _ = io.CopyBuffer(to, struct{ io.Reader }{from}, buffer)
	left := 0
	if raw, err := from.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) { left, _ = unix.IoctlGetInt(int(fd), unix.TIOCINQ) })
	}
	for left > 0 {
		_ = from.SetReadDeadline(time.Now().Add(time.Second)) // in case another reader took it
		n, err := from.Read(buffer[:min(left, len(buffer))])
		_, _ = to.Write(buffer[:n])
		if err != nil {
			return
		}
		left -= n
	}
}
