//go:build linux

package seccomp

import (
	"slices"

	"golang.org/x/sys/unix"
)

// Layers says what a sandbox has of drafts and images. Its zero value is nothing.
type Layers struct {
	Overlaid bool // the command writes to an overlay, which cannot rename every directory
	Drafted  bool // over the host's files, whose owners may be unmapped
	Capped   bool // what it writes is measured from time to time
	AsRoot   bool // see [Options.AsRoot]
}

// SetID are the bits of a mode that a command which seems to be root only seems to set.
const SetID = unix.S_ISUID | unix.S_ISGID

// creates are the flags with which open reads its mode.
const creates = unix.O_CREAT | unix.O_TMPFILE&^unix.O_DIRECTORY

// The ioctls that the kernel turns into fallocate, on any file system.
const (
	reserveSpace   = 0x40305828 // FS_IOC_RESVSP
	reserveSpace64 = 0x4030582a // FS_IOC_RESVSP64
	zeroRange      = 0x40305839 // FS_IOC_ZERO_RANGE
)

// layerRules hand the broker the calls that an overlay may refuse. Without a broker they are left to the kernel.
func (c Command) layerRules() (rules []rule) {
	yes, ask := code{allow()}, code{give(unix.SECCOMP_RET_USER_NOTIF)}
	if c.Brokered && c.Overlaid {
		rules = append(rules, rule{ask, append(movesHere[:], unix.SYS_RENAMEAT, unix.SYS_RENAMEAT2, unix.SYS_LINKAT)})
	}
	if c.Capped { // fallocate would fill a disk between two looks. Programs take this answer for a file system's
		unsupported := code{refuse(unix.EOPNOTSUPP)}
		rules = append(rules,
			rule{ifAny(1, unix.FALLOC_FL_PUNCH_HOLE, yes, unsupported), []uint32{unix.SYS_FALLOCATE}},
			rule{among(1, unsupported, yes, reserveSpace, reserveSpace64, zeroRange), []uint32{unix.SYS_IOCTL}})
	}
	chmod, open := yes, func(uint32) code { return yes }
	if c.Brokered && c.Drafted {
		chmod = ask
		open = func(flags uint32) code {
			if flags == 0 {
				return ask
			}
			return ifAny(flags, unix.O_EXCL|unix.O_DIRECTORY|unix.O_PATH, yes, ifAny(flags, accessFlags, ask, yes))
		}
		rules = append(rules, rule{ask, slices.Concat(changesHere[:], []uint32{
			unix.SYS_FCHMOD, unix.SYS_FCHMODAT, unix.SYS_FCHMODAT2, unix.SYS_FCHOWNAT, unix.SYS_UTIMENSAT, unix.SYS_TRUNCATE,
			unix.SYS_SETXATTR, unix.SYS_LSETXATTR, unix.SYS_REMOVEXATTR, unix.SYS_LREMOVEXATTR,
		})})
		for _, call := range append(opensHere[:], modeCall{number: unix.SYS_OPENAT, flags: 2}) {
			rules = append(rules, rule{open(call.flags), []uint32{call.number}})
		}
	}
	if c.AsRoot {
		rules = append(rules, c.rootRules(chmod, open)...)
	}
	return rules
}

// rootRules make the calls that only root may make seem to succeed. One with a set-id bit never reaches the kernel: the
// broker makes it without. chmod and open are the verdicts for other modes.
func (c Command) rootRules(chmod code, open func(flags uint32) code) []rule {
	yes, pretend, ask := code{allow()}, code{refuse(0)}, code{refuse(unix.EPERM)}
	if c.Brokered {
		ask = code{give(unix.SECCOMP_RET_USER_NOTIF)}
	}
	rules := []rule{
		{pretend, slices.Concat(changesHere[:], []uint32{ // chmod is among the first, and gets another rule below
			unix.SYS_FCHOWN, unix.SYS_FCHOWNAT, unix.SYS_SETUID, unix.SYS_SETGID, unix.SYS_SETREUID, unix.SYS_SETREGID,
			unix.SYS_SETRESUID, unix.SYS_SETRESGID, unix.SYS_SETGROUPS, unix.SYS_CAPSET,
		})},
		{among(0, pretend, yes, unix.PR_CAPBSET_DROP), []uint32{unix.SYS_PRCTL}},
	}
	opens := append(opensHere[:], modeCall{number: unix.SYS_OPENAT})
	nodes := append(nodesHere[:], modeCall{number: unix.SYS_MKNODAT})
	for _, call := range slices.Concat(takesMode[:], takesModeHere[:]) {
		same := func(other modeCall) bool { return other.number == call.number }
		plain := chmod
		switch {
		case slices.ContainsFunc(opens, same):
			plain = open(call.flags)
		case slices.ContainsFunc(nodes, same):
			plain = choose(masked(call.mode, unix.S_IFMT), ask, yes, []uint32{unix.S_IFCHR, unix.S_IFBLK})
		}
		verdict := ifAny(call.mode, SetID, ask, plain)
		if call.flags != 0 {
			verdict = ifAny(call.flags, creates, verdict, plain)
		}
		rules = append(rules, rule{verdict, []uint32{call.number}})
	}
	return rules
}
