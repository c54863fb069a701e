//go:build linux

package seccomp

import (
	"slices"

	"golang.org/x/sys/unix"
)

// fileRules hand the broker the calls in which it may have to stand in for a command without namespaces.
func (c Command) fileRules() []rule {
	yes, ask := code{allow()}, code{give(unix.SECCOMP_RET_USER_NOTIF)}
	const cwd = 1<<32 + unix.AT_FDCWD
	rules := []rule{
		// The C library links and removes its files in /dev/shm by their whole names.
		{ask, namesHere[:]},
		{among(0, ask, yes, cwd), []uint32{unix.SYS_UNLINKAT, unix.SYS_LINKAT}},
		// The broker could no longer read the process's arguments. Programs that hold keys stop if the call fails.
		{among(0, among(1, code{refuse(0)}, yes, 0), yes, unix.PR_SET_DUMPABLE), []uint32{unix.SYS_PRCTL}},
		// Landlock would refuse the slave. At this error programs open it by its name.
		{among(1, code{refuse(unix.EPERM)}, onInterfaces(ask, yes), unix.TIOCGPTPEER), []uint32{unix.SYS_IOCTL}},
	}
	for _, call := range append(opensHere[:], modeCall{number: unix.SYS_OPENAT, flags: 2}) {
		verdict := ask
		if call.flags != 0 {
			verdict = ifAny(call.flags, unix.O_PATH, yes, c.unlessDirectory(call.flags, ask))
		}
		rules = append(rules, rule{verdict, []uint32{call.number}})
	}
	if c.Guards {
		rules = append(rules, rule{ask, slices.Concat(guardedHere[:], []uint32{
			unix.SYS_MKDIRAT, unix.SYS_UNLINKAT, unix.SYS_SYMLINKAT, unix.SYS_LINKAT, unix.SYS_RENAMEAT, unix.SYS_RENAMEAT2, unix.SYS_TRUNCATE,
		})})
		for _, call := range append(nodesHere[:], modeCall{number: unix.SYS_MKNODAT, mode: 2}) {
			// Landlock lets a socket be made even among git's hooks, for an opener's sake.
			rules = append(rules, rule{choose(masked(call.mode, unix.S_IFMT), code{refuse(unix.EPERM)}, ask, []uint32{unix.S_IFSOCK}), []uint32{call.number}})
		}
	}
	if c.Conceals { // the broker opens files past any rules that the guest would add, so it is told that it cannot
		rules = append(rules, rule{code{refuse(unix.EOPNOTSUPP)}, []uint32{unix.SYS_LANDLOCK_CREATE_RULESET, unix.SYS_LANDLOCK_RESTRICT_SELF}})
	}
	return rules
}

// unlessDirectory runs ask unless the flags at index are those of a directory that the broker has no part in.
func (c Command) unlessDirectory(index uint32, ask code) code {
	bits := uint32(unix.O_TMPFILE | unix.O_CREAT | unix.O_NONBLOCK)
	switch {
	case c.SeesDirectories:
		return ask
	case c.Outlines:
		return choose(masked(index, bits), code{allow()}, ask, []uint32{unix.O_DIRECTORY | unix.O_NONBLOCK})
	}
	return choose(masked(index, bits&^unix.O_NONBLOCK), code{allow()}, ask, []uint32{unix.O_DIRECTORY})
}
