//go:build linux

package seccomp

import "golang.org/x/sys/unix"

// Command describes one command of a sandbox.
type Command struct {
	// Brokered hands the calls that the filter cannot judge to a listener. Otherwise they fail.
	Brokered bool

	// The rest matters only with NoNamespaces.
	NoNamespaces bool
	PID, Reaper  int
	Landlock     int // the ABI version in force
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

// overlay gives a filter that leaves all other calls, and foreign ABIs, to the one beneath it.
func overlay(rules []rule) []byte {
	program := code{allow()}
	for _, rule := range rules {
		program = choose(code{load(numberAt)}, rule.verdict, program, rule.calls)
	}
	return encode(program)
}
