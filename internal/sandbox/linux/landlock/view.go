//go:build linux

package landlock

import (
	"fmt"
	"os"

	"golang.org/x/sys/unix"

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
	view.Shared = &launch.SharedRoot{Scratch: s.scratch.Name, Confine: func() error { return nil }}
	if limit := s.Shape.Scratch; limit != policy.Unlimited {
		view.Shared.Room = func() (room int64) {
			s.asOwner(func() { room = int64(limit) - s.scratch.Used() })
			return room
		}
	}
	if s.Landlock == 0 { // the commands are not confined either
		return view, nil
	}
	rules := s.rules(nil, s.Shape.Mounts)
	if rules.err != nil {
		fds.CloseAll(rules.fd)
		return view, fmt.Errorf("apply Landlock: %w", rules.err)
	}
	ruleset := os.NewFile(uintptr(rules.fd), "ruleset")
	view.Shared.Confine = func() error { return confineThread(ruleset, s.override) }
	return view, nil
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
