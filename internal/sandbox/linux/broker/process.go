//go:build linux

package broker

import (
	"golang.org/x/sys/unix"

	"github.com/hutch-sandbox/hutch/internal/sandbox/linux/notify"
	"github.com/hutch-sandbox/hutch/internal/sys/procfs"
)

// target gives the process or thread that a call names. Only kill's may be negative, for a process group.
func (c call) target() (id int, ok bool) {
	switch c.Number {
	case unix.SYS_KILL:
		return c.Int(0), true
	case unix.SYS_TKILL, unix.SYS_TGKILL, unix.SYS_RT_SIGQUEUEINFO, unix.SYS_RT_TGSIGQUEUEINFO, unix.SYS_PRLIMIT64,
		unix.SYS_SCHED_SETAFFINITY, unix.SYS_SCHED_SETPARAM, unix.SYS_SCHED_SETSCHEDULER, unix.SYS_SCHED_SETATTR:
		return max(c.Int(0), 0), true
	case unix.SYS_SETPRIORITY, unix.SYS_IOPRIO_SET:
		return max(c.Int(1), 0), true
	}
	return 0, false
}

// reach lets a call proceed if its target is the command's own.
func (s *Scope) reach(target int) error {
	switch {
	case target == -1:
		return unix.EPERM
	case target < 0:
		// A group lies within one session, and no process can join a session. So one member speaks for all,
		// except in the reaper's group, which the filter keeps the command out of.
		for _, pid := range procfs.Descendants(s.Reaper) {
			if group, err := unix.Getpgid(pid); err == nil && group == -target && group != s.Reaper {
				return notify.ErrProceed
			}
		}
		return unix.ESRCH
	}
	for range 3 { // an ancestor may exit on the way up
		stat, alive := procfs.StatOf(target)
		if !alive {
			return unix.ESRCH
		}
		for alive && stat.Parent > 1 && stat.Parent != s.Reaper {
			stat, alive = procfs.StatOf(stat.Parent)
		}
		if alive && stat.Parent == s.Reaper {
			return notify.ErrProceed
		} else if alive {
			break
		}
	}
	return unix.EPERM
}
