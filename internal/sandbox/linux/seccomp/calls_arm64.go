//go:build linux

package seccomp

import "golang.org/x/sys/unix"

const auditArch = unix.AUDIT_ARCH_AARCH64

// arm64 has none of the older forms of calls.
var (
	allowedHere   [0]uint32
	forksHere     [0]uint32
	changesHere   [0]uint32
	oldTimesHere  [0]uint32
	forbiddenHere [0]uint32
	takesModeHere [0]modeCall
	opensHere     [0]modeCall
	namesHere     [0]uint32
	guardedHere   [0]uint32
	movesHere     [0]uint32
	nodesHere     [0]modeCall
)

// withheldHere is only the first of a range that arm64 does not use.
var withheldHere = [...]uint32{unix.SYS_ARCH_SPECIFIC_SYSCALL}
