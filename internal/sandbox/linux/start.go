//go:build linux

package linux

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"

	"golang.org/x/sys/unix"

	"github.com/hutch-sandbox/hutch/internal/sandbox"
	"github.com/hutch-sandbox/hutch/internal/sandbox/launch"
	"github.com/hutch-sandbox/hutch/internal/sandbox/linux/child"
	"github.com/hutch-sandbox/hutch/internal/sandbox/linux/seccomp"
	"github.com/hutch-sandbox/hutch/internal/sandbox/linux/subreaper"
	"github.com/hutch-sandbox/hutch/internal/stdio"
	"github.com/hutch-sandbox/hutch/internal/sys/fds"
	"github.com/hutch-sandbox/hutch/policy"
)

// Start implements [sandbox.Sandbox].
func (s *Sandbox) Start(ctx context.Context, command sandbox.Command) (*sandbox.Started, error) {
	s.starting.Store(command.ID, true)
	defer s.starting.Delete(command.ID)
	terminal := command.Streams.NeedsPTY() || command.Direct != nil && command.Direct.Terminal != nil
	p, err := s.fork(ctx, command.ID, terminal)
	if err != nil {
		return nil, translate(err)
	}
	started := &sandbox.Started{Process: p}
	if err := p.become(ctx, command, started); err != nil {
		started.Discard()
		return nil, translate(err)
	}
	p.outlived = command.Outlived
	return started, nil
}

// translate gives a forked child's failure in the terms of package sandbox.
func translate(err error) error {
	failed, ok := errors.AsType[*child.Error](err)
	switch {
	case errors.Is(err, child.ErrGone):
		return sandbox.ErrGone
	case ok && failed.Verb == subreaper.VerbChdir:
		return &sandbox.StartError{Step: sandbox.Chdir, Subject: failed.Subject, Errno: failed.Errno}
	case ok && failed.Verb == subreaper.VerbExec:
		return &sandbox.StartError{Step: sandbox.Exec, Subject: failed.Subject, Errno: failed.Errno}
	}
	return err
}

// become makes the command's descriptors, puts the host's ends in started, and executes it.
func (p *Process) become(ctx context.Context, command sandbox.Command, started *sandbox.Started) (err error) {
	s := p.sandbox
	var files []int
	if command.Direct != nil {
		started.Relay = new(stdio.Relay) // with nothing to relay
		files, err = p.handOver(command.Direct)
	} else {
		files, err = p.relay(command, started)
	}
	if err != nil {
		return err
	}
	defer started.Relay.Handed()
	if command.Bridge {
		theirs, err := makeBridge(command, started)
		if err != nil {
			return err
		}
		defer fds.CloseAll(theirs)
		files = append(files, theirs)
	}
	files = append(files, command.Files...)
	if command.Self {
		if p.Binary, err = s.Host.OpenSelf(); err != nil {
			return err
		}
		defer fds.CloseAll(p.Binary)
	}
	if err := p.occupySeat(ctx); err != nil {
		return err
	}
	if err := p.enclose(ctx, command); err != nil {
		return err
	}
	select {
	case <-command.Withdrawn:
		return sandbox.ErrWithdrawn
	default:
		return p.Exec(ctx, p.describe(command, files))
	}
}

// relay gives the command's standard streams, whose other ends the Relay has.
func (p *Process) relay(command sandbox.Command, started *sandbox.Started) (files []int, err error) {
	guest := stdio.Guest{UID: p.sandbox.Shape.HostUID, GID: p.sandbox.Shape.HostGID, PTY: p.Terminal}
	if started.Relay, err = stdio.New(command.Streams, guest); err != nil {
		return nil, err
	}
	for _, file := range started.Relay.Guest {
		files = append(files, int(file.Fd())) // -1 for nil
	}
	return files, started.Relay.Attach(command.Terminal)
}

// handOver gives the standard streams of a command whose caller has the other ends.
func (p *Process) handOver(direct *launch.Direct) (files []int, err error) {
	direct.PID = p.PID
	if direct.Terminal == nil {
		for _, file := range direct.Streams {
			files = append(files, int(file.Fd())) // -1 for nil
		}
		return files, nil
	}
	master, slave := p.Terminal[0], p.Terminal[1]
	direct.Master = fds.Pollable(master, "pty")
	p.Cleanup(func() { fds.CloseAll(slave) }) // while it is open the master sees no hang-up, whatever the guest closes
	if err := stdio.SetUpTerminal(slave, direct.Terminal.Cols, direct.Terminal.Rows); err != nil {
		return nil, err
	}
	return []int{slave, slave, slave}, nil
}

func makeBridge(command sandbox.Command, started *sandbox.Started) (theirs int, err error) {
	ends, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return -1, fmt.Errorf("make the bridge: %w", err)
	}
	var ours fds.Stream
	if command.SingleProcess { // such a guest lives by its calls
		ours = fds.Unpolled(ends[0], "bridge")
	} else {
		ours = fds.Pollable(ends[0], "bridge")
	}
	started.Bridge = ours
	started.HangUp = func() { // the guest may have left its end in flight on another socket, where no death closes it
		if raw, err := ours.SyscallConn(); err == nil {
			_ = raw.Control(func(fd uintptr) { _ = unix.Shutdown(int(fd), unix.SHUT_RDWR) })
		}
	}
	return ends[1], nil
}

func (p *Process) describe(command sandbox.Command, files []int) subreaper.Command {
	s := p.sandbox
	exec := subreaper.Command{
		Path: command.Path, SearchPath: command.SearchPath, Binary: p.Binary, Shell: !command.Self && !command.SingleProcess,
		Argv: command.Argv, Env: command.Env, Dir: command.Dir, Files: files,
	}
	single := s.Seccomp && (command.SingleProcess || s.Shape.Embedded)
	if single {
		exec.Key = int(rand.Uint64()) // the runtime's generator is a cryptographic one
	}
	exec.Prepare = func(program *child.Program) {
		program.Step("make a process group", "")
		program.Call(unix.SYS_SETPGID, 0, 0)
		if slave := p.Terminal[1]; slave >= 0 {
			program.Call(unix.SYS_IOCTL, program.File(slave), unix.TIOCSPGRP, program.Words(uint64(p.PID)))
		}
		p.setLimits(program)
		if single {
			InstallFilter(program, seccomp.SingleProcess(uint64(exec.Key)), 0)
		}
	}
	return exec
}

func (p *Process) setLimits(program *child.Program) {
	s := p.sandbox
	limit := func(resource int, value int64) {
		var own unix.Rlimit
		if value != policy.Unlimited && unix.Getrlimit(resource, &own) == nil {
			most := min(uint64(value), own.Max) // no process can raise its hard limit
			program.Call(unix.SYS_PRLIMIT64, 0, resource, program.Words(most, most), 0)
		}
	}
	program.Step("set resource limits", "")
	limit(unix.RLIMIT_CORE, 1) // unlike 0, this also stops a dump through a pipe to a handler on the host
	limit(unix.RLIMIT_FSIZE, int64(s.limits.FileSize))
	if s.Init.Group == nil && s.limits.Processes != policy.Unlimited {
		limit(unix.RLIMIT_NPROC, int64(s.isolation.ForkLimit(p, s.limits.Processes)))
	}
	files := int64(s.limits.OpenFiles)
	if files == policy.Unlimited {
		files = 1 << 20
	}
	limit(unix.RLIMIT_NOFILE, files)
}
