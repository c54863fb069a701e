//go:build linux

package seccomp

import (
	"slices"

	"golang.org/x/sys/unix"
)

// Command describes one command of a sandbox.
type Command struct {
	// Brokered hands the calls that the filter cannot judge to a listener. Otherwise they fail.
	Brokered bool
	Layers

	// The rest matters only with NoNamespaces.
	NoNamespaces bool
	PID, Reaper  int
	Landlock     int  // the ABI version in force
	SeesOpens    bool // the broker is asked about each file that is opened
	Guards       bool // and about each name that is made, moved or removed
	Conceals     bool // it opens every file that is read
	// A directory is opened without the broker, unless one of these is set. A signal can interrupt any call that goes
	// there, and a shell would take a directory that it failed to open for an empty one.
	SeesDirectories bool // every one
	Outlines        bool // those that are not opened by glibc's opendir
}

// Filter gives the filter that is laid over [Build]'s for the command.
func (c Command) Filter() []byte {
	rules := []rule{{code{refuse(unix.ENOSYS)}, []uint32{unix.SYS_OPENAT2}}}
	if c.Brokered {
		// The kernel refuses a second listener only while the first is open. Once the host has died, the guest's
		// own would be asked in its place, and could let anything through.
		noListener := code{argument(1), jump(unix.BPF_JSET, unix.SECCOMP_FILTER_FLAG_NEW_LISTENER, 0, 1), refuse(unix.EBUSY), allow()}
		rules = []rule{
			{code{give(unix.SECCOMP_RET_USER_NOTIF)}, []uint32{unix.SYS_OPENAT2, unix.SYS_LANDLOCK_RESTRICT_SELF}},
			{noListener, []uint32{unix.SYS_SECCOMP}},
		}
	}
	rules = append(rules, c.layerRules()...)
	if c.NoNamespaces {
		rules = append(rules, c.besideHost()...)
	}
	return overlay(rules)
}

// rule is the verdict for some calls.
type rule struct {
	verdict code
	calls   []uint32
}

// overlay gives a filter that leaves all other calls, and foreign ABIs, to the one beneath it. The last rule for a call holds.
func overlay(rules []rule) []byte {
	var program code
	for _, rule := range slices.Backward(rules) {
		program = append(program, load(numberAt))
		for i, call := range rule.calls { // a jump is too short to pass the other rules
			program = append(program, jump(unix.BPF_JEQ, call, uint8(len(rule.calls)-i), 0))
		}
		program = append(program, unix.SockFilter{Code: unix.BPF_JMP | unix.BPF_JA, K: uint32(len(rule.verdict))})
		program = append(program, rule.verdict...)
	}
	return encode(append(program, allow()))
}

// AllowAll gives a filter that changes nothing.
func AllowAll() []byte { return overlay(nil) }
