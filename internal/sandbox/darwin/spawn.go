//go:build unix

package darwin

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/hutch-sandbox/hutch/internal/sandbox"
	"github.com/hutch-sandbox/hutch/internal/sandbox/darwin/seatbelt"
	"github.com/hutch-sandbox/hutch/internal/sandbox/darwin/trampoline"
	"github.com/hutch-sandbox/hutch/internal/sandbox/portable"
	"github.com/hutch-sandbox/hutch/internal/stdio"
	"github.com/hutch-sandbox/hutch/internal/sys/watchdog"
)

// Spawn runs sandbox-exec, which becomes the trampoline, which becomes the command. The trampoline waits for its
// order, so nothing of the guest's runs before the watchdog does.
func (s *supervisor) Spawn(ctx context.Context, e sandbox.Command, started *sandbox.Started) (err error) {
	order := trampoline.Order{
		Dir: e.Dir, OpenFiles: int64(s.limits.OpenFiles), FileSize: int64(s.limits.FileSize),
		Paths: candidates(e), Argv: e.Argv, Env: s.steer(e.Env),
	}
	argv := []string{s.box.Self}
	if !s.unconfined {
		options, err := seatbelt.Arguments(s.describe(order.Paths, e.SingleProcess))
		if err != nil {
			return err
		}
		argv = slices.Concat([]string{s.sandboxExec}, options, argv)
	}
	cmd := &exec.Cmd{
		Path: argv[0], Args: argv, Env: []string{trampoline.Env}, Dir: "/",
		ExtraFiles: make([]*os.File, 2), SysProcAttr: &syscall.SysProcAttr{Setsid: true},
	}
	portable.Attach(cmd, started.Relay)
	closeTheirs := func() { _, _ = cmd.ExtraFiles[0].Close(), cmd.ExtraFiles[1].Close() }
	defer closeTheirs()
	var control, bridge *net.UnixConn
	if control, cmd.ExtraFiles[1], err = socketPair(); err != nil {
		return err
	}
	defer func() { _ = control.Close() }()
	if e.Bridge {
		if bridge, cmd.ExtraFiles[0], err = socketPair(); err != nil {
			return err
		}
		defer func() {
			if err != nil {
				_ = bridge.Close()
			}
		}()
	}
	if err = cmd.Start(); errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrPermission) {
		return portable.NoAnswer(err.Error())
	} else if err != nil {
		return err
	}
	closeTheirs()
	started.Relay.Handed()
	p := &process{owner: s, cmd: cmd, single: e.SingleProcess && s.sound, tree: tree{leader: cmd.Process.Pid}}
	if p.watchdog, err = watchdog.Start(""); err == nil {
		err = p.watchdog.Watch(cmd.Process.Pid)
	}
	if err == nil {
		err = instruct(ctx, control, order, e.Path)
	}
	if err != nil {
		return p.abort(err, started.Relay)
	}
	started.Process = p
	if e.Bridge {
		started.Bridge = bridge
		// A stray process may hold the guest's end. Shutting ours discards what is unread, so the reader has a moment.
		started.HangUp = func() { time.AfterFunc(time.Second, func() { _, _ = bridge.CloseRead(), bridge.CloseWrite() }) }
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.running[p] = struct{}{}
	return nil
}

func candidates(e sandbox.Command) (names []string) {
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

func (s *supervisor) describe(paths []string, single bool) seatbelt.Command {
	command := seatbelt.Command{Shape: s.box.Shape(), Scratch: s.box.Private(), Self: s.box.Self}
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

var errNoTrampoline = errors.New("the sandbox's first process ended")

// instruct gives the trampoline its order, and waits until it has become the command.
func instruct(ctx context.Context, control *net.UnixConn, order trampoline.Order, name string) error {
	_ = control.SetDeadline(time.Now().Add(portable.Patience))
	defer context.AfterFunc(ctx, func() { _ = control.SetDeadline(time.Unix(1, 0)) })()
	_, _ = control.Write(order.Encode()) // the answer tells
	_ = control.CloseWrite()
	answer, err := io.ReadAll(io.LimitReader(control, 3))
	switch {
	case errors.Is(err, os.ErrDeadlineExceeded):
		return fmt.Errorf("the sandbox did not start within %v", portable.Patience)
	case len(answer) == 0 || answer[0] != trampoline.Ready:
		return errNoTrampoline
	case len(answer) < 3:
		return nil
	}
	errno := syscall.Errno(answer[2])
	switch answer[1] {
	case trampoline.FailedChdir:
		return &sandbox.StartError{Step: sandbox.Chdir, Subject: order.Dir, Errno: errno}
	case trampoline.FailedExec:
		return &sandbox.StartError{Step: sandbox.Exec, Subject: name, Errno: errno}
	}
	return fmt.Errorf("set resource limits: %w", errno)
}

// abort ends a process that did not become the command, and completes the cause with what it printed.
func (p *process) abort(cause error, relay *stdio.Relay) error {
	if cause == errNoTrampoline { // it is on its way out, with a status that tells why
		defer time.AfterFunc(portable.KillGrace, p.Kill).Stop()
	} else {
		p.Kill()
	}
	p.Wait(func() {}, func() {})
	if cause != errNoTrampoline {
		return cause
	}
	relay.Start(stdio.Streams{Stdin: strings.NewReader(""), Stdout: io.Discard, Stderr: io.Discard}, 64<<10, func() {})
	_ = relay.Drain(nil)
	text := fmt.Sprintf("%s: %v: %.300q", p.cmd.Path, p.cmd.ProcessState, strings.TrimSpace(relay.Tail()))
	if p.cmd.ProcessState.Sys().(syscall.WaitStatus).Signal() == syscall.SIGKILL { // from outside, and perhaps only this once
		return errors.New(text)
	}
	return portable.NoAnswer(text)
}
