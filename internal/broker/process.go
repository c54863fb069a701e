//go:build linux

package broker

import (
	"fmt"
	"os"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// target gives the process or thread that a call names. Only kill's may be negative, for a process group.
func (c *call) target() (id int, ok bool) {
	switch c.number {
	case unix.SYS_KILL:
		return c.int(0), true
	case unix.SYS_TKILL, unix.SYS_TGKILL, unix.SYS_RT_SIGQUEUEINFO, unix.SYS_RT_TGSIGQUEUEINFO, unix.SYS_PRLIMIT64,
		unix.SYS_SCHED_SETAFFINITY, unix.SYS_SCHED_SETPARAM, unix.SYS_SCHED_SETSCHEDULER, unix.SYS_SCHED_SETATTR:
		return max(c.int(0), 0), true
	case unix.SYS_SETPRIORITY, unix.SYS_IOPRIO_SET:
		return max(c.int(1), 0), true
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
		for _, pid := range Descendants(s.Reaper) {
			if group, err := unix.Getpgid(pid); err == nil && group == -target && group != s.Reaper {
				return errProceed
			}
		}
		return unix.ESRCH
	}
	for range 3 { // an ancestor may exit on the way up
		pid, err := parent(target)
		if err != nil {
			return unix.ESRCH
		}
		for err == nil && pid > 1 && pid != s.Reaper {
			pid, err = parent(pid)
		}
		if err == nil && pid == s.Reaper {
			return errProceed
		} else if err == nil {
			break
		}
	}
	return unix.EPERM
}

func parent(pid int) (int, error) {
	text, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	if err != nil {
		return 0, err
	}
	stat := string(text)
	fields := strings.Fields(stat[strings.LastIndexByte(stat, ')')+1:])
	if len(fields) < 2 {
		return 0, unix.ESRCH
	}
	return strconv.Atoi(fields[1])
}

// Descendants lists the processes beneath pid. It may miss those that change their parent meanwhile.
func Descendants(pid int) []int {
	pids := []int{pid}
	for i := 0; i < len(pids); i++ {
		dir := fmt.Sprintf("/proc/%d/task/", pids[i])
		threads, _ := os.ReadDir(dir)
		for _, thread := range threads {
			children, _ := os.ReadFile(dir + thread.Name() + "/children")
			for child := range strings.FieldsSeq(string(children)) {
				if n, err := strconv.Atoi(child); err == nil {
					pids = append(pids, n)
				}
			}
		}
	}
	return pids[1:]
}
