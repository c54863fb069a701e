//go:build linux

package landlock

import (
	"fmt"
	"os"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/hutch-sandbox/hutch/internal/plan"
	"github.com/hutch-sandbox/hutch/internal/sandbox/launch"
	"github.com/hutch-sandbox/hutch/internal/sys/fds"
	"github.com/hutch-sandbox/hutch/policy"
)

// View implements [sandbox.Viewable].
func (s *Sandbox) View() (launch.View, error) {
	view, err := s.ViewFrom(unix.AT_FDCWD, "/", s.Layout().Home)
	if err != nil {
		return view, err
	}
	mounts, guarded := s.unguarded()
	view.Shared = &launch.SharedRoot{Scratch: s.scratch.Name, Guarded: guarded, Confine: func() error { return nil }}
	view.Shared.Lists = func(name string) bool {
		kind := (&plan.Shape{Mounts: mounts}).At(name).Kind
		return kind != plan.None && kind < plan.Mask || plan.Within(name, s.scratch.Name)
	}
	if limit := s.Shape.Scratch; limit != policy.Unlimited {
		view.Shared.Room = func() (room int64) {
			s.asOwner(func() { room = int64(limit) - s.scratch.Used() })
			return room
		}
	}
	if s.Landlock == 0 { // the commands are not confined either
		return view, nil
	}
	rules := s.rules(nil, mounts)
	if rules.err != nil {
		fds.CloseAll(rules.fd)
		return view, fmt.Errorf("apply Landlock: %w", rules.err)
	}
	ruleset := os.NewFile(uintptr(rules.fd), "ruleset")
	view.Shared.Confine = func() error { return confineThread(ruleset, s.override) }
	return view, nil
}

// unguarded gives the mounts that Landlock holds by itself, and the names of the rest. In a split grant it is the broker
// that keeps a file hidden, and no broker stands between a thread of the host's and the disk.
func (s *Sandbox) unguarded() (mounts []plan.Mount, guarded []string) {
	for _, m := range s.Shape.Mounts {
		split := slices.ContainsFunc(s.Shape.Mounts, func(grant plan.Mount) bool { return s.splits[grant.Name] != nil && plan.Overlap(m.Name, grant.Name) })
		if split && m.Kind < plan.Mask {
			guarded = append(guarded, m.Name)
		} else {
			mounts = append(mounts, m)
		}
	}
	return mounts, guarded
}

// confineThread gives the calling thread a command's domain and capabilities.
func confineThread(ruleset *os.File, override bool) error {
	if override { // which the thread has lost if it has taken the workload's user
		header, sets := unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, [2]unix.CapUserData{{Effective: dacOverride, Permitted: dacOverride}}
		if err := unix.Capset(&header, &sets[0]); err != nil {
			return os.NewSyscallError("capset", err)
		}
	}
	if err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); err != nil {
		return os.NewSyscallError("prctl", err)
	}
	if _, _, errno := unix.Syscall(unix.SYS_LANDLOCK_RESTRICT_SELF, ruleset.Fd(), 0, 0); errno != 0 {
		return os.NewSyscallError("landlock_restrict_self", errno)
	}
	return nil
}
