//go:build linux

package landlock

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"golang.org/x/sys/unix"

	"github.com/hutch-sandbox/hutch/internal/sandbox"
	"github.com/hutch-sandbox/hutch/internal/sandbox/linux"
	"github.com/hutch-sandbox/hutch/internal/sandbox/linux/broker"
	"github.com/hutch-sandbox/hutch/internal/sandbox/linux/child"
	"github.com/hutch-sandbox/hutch/internal/sandbox/linux/host"
	"github.com/hutch-sandbox/hutch/internal/sandbox/linux/seccomp"
	"github.com/hutch-sandbox/hutch/internal/sys/fds"
)

// dacOverride is CAP_DAC_OVERRIDE, as a set.
const dacOverride = 1 << unix.CAP_DAC_OVERRIDE

// leaveRoot makes init the workload's user. It keeps the one capability that a command may need.
func (s *Sandbox) leaveRoot(setup *linux.Setup) error {
	var kept uint64
	if s.Shape.Drop && s.Host.Capabilities().Overrides {
		kept = dacOverride
		setup.Step(linux.StepDrop, "")
		setup.Call(unix.SYS_PRCTL, unix.PR_SET_KEEPCAPS, 1)
		held := host.Permitted()
		linux.SetCapabilities(setup.Program, held, held, kept) // it cannot become inheritable once it has left the bounding set
	}
	setup.DropBoundingSet(unix.EPERM) // an ordinary user cannot, and no_new_privs makes up for it
	setup.BecomeUser(&s.Shape)
	setup.Step("drop capabilities", "")
	linux.SetCapabilities(setup.Program, 0, kept, kept)
	return nil
}

// Enclose implements [linux.Isolation].
func (s *Sandbox) Enclose(ctx context.Context, p *linux.Process, command sandbox.Command) error {
	s.mu.Lock()
	mounts := s.mounts
	s.mu.Unlock()
	override := s.override || overrides(command.Wider)

	program := new(child.Program)
	program.Step("drop capabilities", "")
	if override {
		linux.SetCapabilities(program, dacOverride, dacOverride, dacOverride)
		program.Call(unix.SYS_PRCTL, unix.PR_CAP_AMBIENT, unix.PR_CAP_AMBIENT_RAISE, unix.CAP_DAC_OVERRIDE, 0, 0)
	} else {
		linux.SetCapabilities(program, 0, 0, 0)
	}
	program.Call(unix.SYS_PRCTL, unix.PR_SET_PDEATHSIG, int(unix.SIGKILL)) // should its reaper be killed from outside
	if s.Landlock > 0 {
		rules := s.rules(p, mounts)
		defer fds.CloseAll(rules.fd)
		p.Cleanup(func() { fds.CloseAll(rules.pins...) })
		if rules.err != nil {
			return fmt.Errorf("apply Landlock: %w", rules.err)
		}
		program.Step("apply Landlock", "")
		program.Call(unix.SYS_LANDLOCK_RESTRICT_SELF, program.File(rules.fd), 0)
	}
	if _, err := p.Run(ctx, program); err != nil || !s.Seccomp {
		return err
	}

	second := seccomp.Command{PID: p.PID, Reaper: cmp.Or(p.Subreaper, s.Init.PID), Landlock: s.Landlock, Brokered: !s.Shape.Embedded}
	reply, err := filter(ctx, p, second)
	if errors.Is(err, unix.EBUSY) { // a process has at most one listener, and the host's container has taken it
		second.Brokered = false
		reply, err = filter(ctx, p, second)
	}
	if err == nil && second.Brokered {
		user := broker.User{UID: s.Shape.HostUID, GID: s.Shape.HostGID, Powerful: override}
		p.Cleanup(broker.Start(reply.Files[0], broker.Scope{Reaper: second.Reaper, Writable: s.writable(mounts), User: user}).Close)
	}
	return err
}

// filter installs the command's filter. The reply has its listener, if it is brokered.
func filter(ctx context.Context, p *linux.Process, command seccomp.Command) (child.Reply, error) {
	program, flags := new(child.Program), 0
	if command.Brokered {
		flags = unix.SECCOMP_FILTER_FLAG_NEW_LISTENER
	}
	if command.Brokered && command.Landlock >= 2 { // both came with Linux 5.19
		flags |= unix.SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV
	}
	listener := linux.InstallFilter(program, command.Filter(), flags)
	if command.Brokered {
		program.Give(listener)
	}
	return p.Run(ctx, program)
}
