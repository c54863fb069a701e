//go:build linux

package landlock

import (
	"fmt"

	"golang.org/x/sys/unix"

	"github.com/hutch-sandbox/hutch/internal/sandbox"
	"github.com/hutch-sandbox/hutch/internal/sandbox/linux"
	"github.com/hutch-sandbox/hutch/internal/sandbox/linux/broker"
	"github.com/hutch-sandbox/hutch/internal/sandbox/linux/child"
	"github.com/hutch-sandbox/hutch/internal/sandbox/linux/host"
	"github.com/hutch-sandbox/hutch/internal/sys/fds"
)

// dacOverride is CAP_DAC_OVERRIDE, as a set.
const dacOverride = 1 << unix.CAP_DAC_OVERRIDE

// Bits of PR_SET_SECUREBITS.
const noSetuidFixup, keepCapabilities = 1 << 2, 1 << 4

// confine adds init's own steps.
func (s *Sandbox) confine(setup *linux.Setup) error {
	if s.brokered {
		tryListener(setup.Program)
	}
	s.leaveRoot(setup)
	return nil
}

// leaveRoot makes init the workload's user. It keeps the one capability that a command may need.
func (s *Sandbox) leaveRoot(setup *linux.Setup) {
	var kept uint64
	if s.Shape.Drop && s.Host.Capabilities().Overrides {
		kept = dacOverride
		setup.Step(linux.StepDrop, "")
		setup.Call(unix.SYS_PRCTL, unix.PR_SET_KEEPCAPS, 1)
		setup.Call(unix.SYS_PRCTL, unix.PR_SET_SECUREBITS, noSetuidFixup|keepCapabilities) // or access(2) would do without it
		setup.Tolerate(unix.EPERM)
		held := host.Permitted()
		linux.SetCapabilities(setup.Program, held, held, kept) // it cannot become inheritable once it has left the bounding set
	}
	setup.DropBoundingSet(unix.EPERM) // an ordinary user cannot, and no_new_privs makes up for it
	setup.BecomeUser(&s.Shape)
	setup.Step("drop capabilities", "")
	linux.SetCapabilities(setup.Program, 0, kept, kept)
}

// Enclose implements [linux.Isolation].
func (s *Sandbox) Enclose(p *linux.Process, command sandbox.Command) (linux.Enclosure, error) {
	s.mu.Lock()
	mounts := s.mounts
	s.mu.Unlock()
	override := s.override || overrides(command.Wider)
	enclosure := linux.Enclosure{
		Ruleset:  -1,
		Outlines: s.provisions != nil && len(s.provisions.Outline) > 0 && mayRunBun(command),
		Confine:  func(program *child.Program) { dropCapabilities(program, override) },
		Scope: broker.Scope{
			Writable:   s.writable(mounts),
			User:       broker.User{UID: s.Shape.HostUID, GID: s.Shape.HostGID, Powerful: override},
			Provisions: s.provisions,
			Network:    s.networkOf(command),
		},
	}
	if s.Landlock > 0 {
		rules := s.rules(p, mounts)
		p.Cleanup(func() { fds.CloseAll(rules.pins...) })
		if rules.err != nil {
			fds.CloseAll(rules.fd)
			return enclosure, fmt.Errorf("apply Landlock: %w", rules.err)
		}
		enclosure.Ruleset, enclosure.Scope.Access = rules.fd, rules.copy
	}
	return enclosure, nil
}

func dropCapabilities(program *child.Program, override bool) {
	program.Step("drop capabilities", "")
	if override {
		linux.SetCapabilities(program, dacOverride, dacOverride, dacOverride)
		program.Call(unix.SYS_PRCTL, unix.PR_CAP_AMBIENT, unix.PR_CAP_AMBIENT_RAISE, unix.CAP_DAC_OVERRIDE, 0, 0)
	} else {
		linux.SetCapabilities(program, 0, 0, 0)
	}
	program.Call(unix.SYS_PRCTL, unix.PR_SET_PDEATHSIG, int(unix.SIGKILL)) // should its reaper be killed from outside
}
