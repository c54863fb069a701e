//go:build unix

package cell

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/hutch-sandbox/hutch/internal/sandbox/darwin/seatbelt"
	"github.com/hutch-sandbox/hutch/internal/sandbox/darwin/trampoline"
	"github.com/hutch-sandbox/hutch/internal/sandbox/jail"
	"github.com/hutch-sandbox/hutch/internal/sandbox/linux/child"
	"github.com/hutch-sandbox/hutch/internal/stdio"
)

// Process is one command with its descendants.
type Process struct {
	cell     *Cell
	cmd      *exec.Cmd
	watchdog *exec.Cmd
	lifeline io.Closer     // kept from the collector
	single   bool          // it cannot fork
	cpu      time.Duration // guarded by the Cell's lock
	done     atomic.Bool   // its number may be another's by now

	mu   sync.Mutex
	tree tree
}

// watchdog kills a process group when the host's end of a pipe closes, as it does even after kill -9.
const watchdog = `read -r _; kill -s KILL -- "-$1"`

// start runs sandbox-exec, which becomes the trampoline, which becomes the command. The trampoline waits for its
// order, so nothing of the guest's runs before the watchdog does.
func (c *Cell) start(e jail.Exec, relay *Relay, bridged bool) (_ *Process, _ Bridge, err error) {
	b := c.builder
	order := trampoline.Order{
		Dir: e.Dir, OpenFiles: int64(c.limits.OpenFiles), FileSize: int64(c.limits.FileSize),
		Paths: candidates(e), Argv: e.Argv, Env: e.Env,
	}
	argv := []string{b.self}
	if b.unconfined == "" {
		options, err := seatbelt.Arguments(c.describe(order.Paths, e.SingleProcess))
		if err != nil {
			return nil, nil, err
		}
		argv = slices.Concat([]string{b.system.sandboxExec}, options, argv)
	}
	cmd := &exec.Cmd{
		Path: argv[0], Args: argv, Env: []string{trampoline.Env}, Dir: "/", Stdout: relay.guest[1], Stderr: relay.guest[2],
		ExtraFiles: make([]*os.File, 2), SysProcAttr: &syscall.SysProcAttr{Setsid: true},
	}
	if relay.guest[0] != nil {
		cmd.Stdin = relay.guest[0]
	}
	closeTheirs := func() { _, _ = cmd.ExtraFiles[0].Close(), cmd.ExtraFiles[1].Close() }
	defer closeTheirs()
	var control, bridge *net.UnixConn
	if control, cmd.ExtraFiles[1], err = socketPair(); err != nil {
		return nil, nil, err
	}
	defer func() { _ = control.Close() }()
	if bridged {
		if bridge, cmd.ExtraFiles[0], err = socketPair(); err != nil {
			return nil, nil, err
		}
		defer func() {
			if err != nil {
				_ = bridge.Close()
			}
		}()
	}
	if err = cmd.Start(); errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrPermission) {
		return nil, nil, noAnswer(err.Error())
	} else if err != nil {
		return nil, nil, err
	}
	closeTheirs()
	relay.handed()
	p := &Process{cell: c, cmd: cmd, single: e.SingleProcess && len(b.breaches) == 0, tree: tree{leader: cmd.Process.Pid}}
	if err = p.watch(); err == nil {
		err = instruct(control, order, e.Path)
	}
	if err != nil {
		return nil, nil, p.abort(err, relay)
	}
	if !bridged {
		return p, nil, nil
	}
	return p, bridge, nil
}

func candidates(e jail.Exec) (names []string) {
	if strings.Contains(e.Path, "/") {
		return []string{e.Path}
	}
	for _, dir := range filepath.SplitList(e.SearchPath) {
		if dir != "" {
			names = append(names, filepath.Join(dir, e.Path))
		}
	}
	return names
}

func (c *Cell) describe(paths []string, single bool) seatbelt.Command {
	home, temp := c.Dirs()
	c.mu.Lock()
	command := seatbelt.Command{Shape: c.shape, Scratch: []string{home, temp}, Self: c.builder.self}
	c.mu.Unlock()
	if !single {
		return command
	}
	command.Only = []string{}
	for _, path := range paths {
		if program, err := realName(path); err == nil && filepath.IsAbs(path) {
			command.Only = append(command.Only, program)
			// The python3 of a framework is a stub, which turns into this.
			if app, err := realName(filepath.Join(program, "../../Resources/Python.app/Contents/MacOS/Python")); err == nil {
				command.Only = append(command.Only, app)
			}
			break
		}
	}
	return command
}

func socketPair() (ours *net.UnixConn, theirs *os.File, err error) {
	syscall.ForkLock.RLock() // macOS has no SOCK_CLOEXEC
	fds, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM, 0)
	if err == nil {
		syscall.CloseOnExec(fds[0])
		syscall.CloseOnExec(fds[1])
	}
	syscall.ForkLock.RUnlock()
	if err != nil {
		return nil, nil, fmt.Errorf("make a socket: %w", err)
	}
	file, theirs := os.NewFile(uintptr(fds[0]), "socket"), os.NewFile(uintptr(fds[1]), "socket")
	defer func() { _ = file.Close() }()
	conn, err := net.FileConn(file)
	if err != nil {
		_ = theirs.Close()
		return nil, nil, err
	}
	return conn.(*net.UnixConn), theirs, nil
}

func (p *Process) watch() (err error) {
	dog := exec.Command("/bin/sh", "-c", watchdog, "hutch-watchdog", strconv.Itoa(p.cmd.Process.Pid))
	dog.Env, dog.Dir, dog.SysProcAttr = []string{}, "/", &syscall.SysProcAttr{Setsid: true}
	if p.lifeline, err = dog.StdinPipe(); err == nil {
		err = dog.Start()
	}
	if err != nil {
		return fmt.Errorf("start the watchdog: %w", err)
	}
	p.watchdog = dog
	return nil
}

var errNoTrampoline = errors.New("the sandbox's first process ended")

// instruct gives the trampoline its order, and waits until it has become the command.
func instruct(control *net.UnixConn, order trampoline.Order, name string) error {
	_ = control.SetDeadline(time.Now().Add(probeTimeout))
	_, _ = control.Write(order.Encode()) // the answer tells
	_ = control.CloseWrite()
	answer, err := io.ReadAll(io.LimitReader(control, 3))
	switch {
	case errors.Is(err, os.ErrDeadlineExceeded):
		return fmt.Errorf("the sandbox did not start within %v", probeTimeout)
	case len(answer) == 0 || answer[0] != trampoline.Ready:
		return errNoTrampoline
	case len(answer) < 3:
		return nil
	}
	failure := &child.Error{Verb: "set resource limits", Errno: syscall.Errno(answer[2])}
	switch answer[1] {
	case trampoline.FailedChdir:
		failure.Verb, failure.Subject = jail.VerbChdir, order.Dir
	case trampoline.FailedExec:
		failure.Verb, failure.Subject = jail.VerbExec, name
	}
	return failure
}

// abort ends a process that did not become the command, and completes the cause with what it printed.
func (p *Process) abort(cause error, relay *Relay) error {
	if cause == errNoTrampoline { // it is on its way out, with a status that tells why
		defer time.AfterFunc(killGrace, p.Kill).Stop()
	} else {
		p.Kill()
	}
	p.Wait(func() {}, func() {})
	if cause != errNoTrampoline {
		return cause
	}
	relay.Start(stdio.Streams{Stdin: strings.NewReader(""), Stdout: io.Discard, Stderr: io.Discard}, chunk, func() {})
	_ = relay.Drain(nil)
	text := fmt.Sprintf("%s: %v: %.300q", p.cmd.Path, p.cmd.ProcessState, strings.TrimSpace(relay.Tail()))
	if p.cmd.ProcessState.Sys().(syscall.WaitStatus).Signal() == syscall.SIGKILL { // from outside, and perhaps only this once
		return errors.New(text)
	}
	return noAnswer(text)
}

func (p *Process) members() ([]proc, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	table, err := p.cell.builder.system.list(p.tree.since)
	if err != nil {
		return nil, err
	}
	return p.tree.update(table), nil
}

// Running says whether a command that nobody is waiting for yet is still alive.
func (p *Process) Running() bool {
	members, _ := p.members()
	return slices.ContainsFunc(members, func(m proc) bool { return m.pid == p.cmd.Process.Pid && !m.zombie })
}

// Signal sends a signal to the command, or to its process group.
func (p *Process) Signal(signal syscall.Signal, group bool) error {
	if group && !p.done.Load() {
		return syscall.Kill(-p.cmd.Process.Pid, signal)
	}
	return p.cmd.Process.Signal(signal)
}

// Kill ends the command and all of its descendants that can be found. It does not wait.
func (p *Process) Kill() {
	if !p.done.Load() {
		p.killAll()
	}
}

// killAll says whether any process was still alive.
func (p *Process) killAll() (alive bool) {
	members, _ := p.members() // first, while children can still be told by their parents
	_ = syscall.Kill(-p.cmd.Process.Pid, syscall.SIGKILL)
	for _, member := range members {
		if !member.zombie {
			_ = syscall.Kill(member.pid, syscall.SIGKILL)
			alive = true
		}
	}
	return alive
}

// Wait waits for the command to end, and then kills what it left. It calls failed before that if the
// command ends with an error. Only the end of a command that cannot fork is verified.
func (p *Process) Wait(_, failed func()) jail.Exit {
	exit := jail.Exit{Status: syscall.WaitStatus(syscall.SIGKILL)}
	_ = p.cmd.Wait() // the state says it
	if state := p.cmd.ProcessState; state != nil {
		exit.Status, exit.CPU, exit.Verified = state.Sys().(syscall.WaitStatus), state.UserTime()+state.SystemTime(), p.single
		exit.MaxRSS = int64(state.SysUsage().(*syscall.Rusage).Maxrss)
		if runtime.GOOS != "darwin" {
			exit.MaxRSS <<= 10
		}
	}
	if exit.Status != 0 {
		failed()
	}
	for deadline := time.Now().Add(killGrace); p.killAll() && time.Now().Before(deadline); {
		time.Sleep(time.Millisecond)
	}
	p.done.Store(true)
	if p.watchdog != nil {
		_ = p.watchdog.Process.Kill()
		_ = p.watchdog.Wait() // it closes the lifeline
	}
	c := p.cell
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.running, p)
	exit.CPU = max(exit.CPU, p.cpu)
	c.spent += exit.CPU
	return exit
}
