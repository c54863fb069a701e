//go:build linux

package seccomp

import (
	"slices"

	"golang.org/x/sys/unix"
)

// shareHost closes the calls by which a sandbox without namespaces would reach the host, and that Landlock
// does not check.
func shareHost(verdicts []code) {
	no := code{refuse(unix.EPERM)}
	set := func(verdict code, numbers ...uint32) {
		for _, number := range numbers {
			verdicts[number] = verdict
		}
	}
	set(no, namedIPC[:]...)
	set(code{allow()}, makesIPC[:]...) // each command's filter refuses them, or its broker, which takes note for a hint
	// With this option a tracer can hold a killed parent at its exit for ever, and so stay out of the subreaper's reach.
	const oldSetOptions = 21
	verdicts[unix.SYS_PTRACE] = among(0, without(3, unix.PTRACE_O_TRACEEXIT), code{allow()}, unix.PTRACE_SETOPTIONS, oldSetOptions, unix.PTRACE_SEIZE)
	verdicts[unix.SYS_FCNTL] = among(1, no, code{allow()}, unix.F_SETOWN, unix.F_SETOWN_EX) // they aim SIGIO

	// Programs take these answers for a file system's, and do without. fallocate would fill a disk between
	// two looks at scratch space.
	set(code{refuse(unix.EOPNOTSUPP)}, append(attributes[:], unix.SYS_FALLOCATE)...)
	set(code{refuse(unix.ENOSYS)}, oldTimesHere[:]...)
	// File systems have requests that change a file which is open for reading. Those of terminals, with
	// FIONREAD and its kin, have the type 'T'.
	const requestType = 0xff00
	verdicts[unix.SYS_IOCTL] = choose(masked(1, requestType), verdicts[unix.SYS_IOCTL], code{refuse(unix.ENOTTY)}, []uint32{'T' << 8})
	shareSockets(verdicts)

	for _, call := range slices.Concat(takesMode[:], takesModeHere[:]) {
		if call.flags != 0 {
			verdicts[call.number] = choose(masked(call.flags, accessFlags), code{refuse(unix.EACCES)}, verdicts[call.number], uncheckedOpens[:])
		}
	}
}

var makesIPC = [...]uint32{unix.SYS_SHMGET, unix.SYS_SEMGET, unix.SYS_MSGGET}

const accessFlags = unix.O_ACCMODE | unix.O_TRUNC

// Landlock asks for no right if a file is opened for neither reading nor writing, and before ABI 3 for
// none to truncate it.
var uncheckedOpens = [...]uint32{unix.O_ACCMODE, unix.O_ACCMODE | unix.O_TRUNC, unix.O_RDONLY | unix.O_TRUNC}

// ScopesSignals is the first version of Landlock that keeps signals within a sandbox.
const ScopesSignals = 6

// besideHost gives the rules for a command without namespaces. They stop the calls that change a file's
// mode, owner or times, and those that name another process, since Landlock checks neither.
func (c Command) besideHost() []rule {
	yes, no := code{allow()}, code{refuse(unix.EPERM)}
	ask := no
	if c.Brokered {
		ask = code{give(unix.SECCOMP_RET_USER_NOTIF)}
	}
	unlessOwn := func(index uint32) code { return among(index, yes, ask, 0, uint32(c.PID)) }
	const ioprioProcess = 1
	rules := []rule{
		{ask, slices.Concat(changesHere[:], []uint32{
			unix.SYS_FCHMOD, unix.SYS_FCHMODAT, unix.SYS_FCHMODAT2, unix.SYS_FCHOWN, unix.SYS_FCHOWNAT, unix.SYS_UTIMENSAT,
		})},
		{ask, makesIPC[:]},
		{unlessOwn(0), []uint32{
			unix.SYS_PRLIMIT64, unix.SYS_SCHED_SETAFFINITY, unix.SYS_SCHED_SETPARAM, unix.SYS_SCHED_SETSCHEDULER, unix.SYS_SCHED_SETATTR,
		}},
		{among(0, unlessOwn(1), no, unix.PRIO_PROCESS), []uint32{unix.SYS_SETPRIORITY}},
		{among(0, unlessOwn(1), no, ioprioProcess), []uint32{unix.SYS_IOPRIO_SET}},
	}
	if c.SeesOpens {
		rules = append(rules, c.fileRules()...)
	}
	if c.Landlock == 0 { // which alone keeps a tracer from the host's processes
		rules = append(rules, rule{no, []uint32{unix.SYS_PTRACE, unix.SYS_PROCESS_VM_READV, unix.SYS_PROCESS_VM_WRITEV}})
	}
	if c.Landlock < 3 {
		rules = append(rules, rule{no, []uint32{unix.SYS_TRUNCATE}})
	}
	if c.Landlock < ScopesSignals {
		rules = append(rules,
			rule{unlessOwn(0), []uint32{unix.SYS_KILL, unix.SYS_TKILL, unix.SYS_TGKILL, unix.SYS_RT_SIGQUEUEINFO, unix.SYS_RT_TGSIGQUEUEINFO}},
			rule{code{refuse(unix.ENOSYS)}, []uint32{unix.SYS_PIDFD_SEND_SIGNAL}},
			// Its own process group is then always safe to signal: the only other one in its session is the reaper's.
			rule{among(1, no, yes, uint32(c.Reaper)), []uint32{unix.SYS_SETPGID}})
	}
	return append(rules, c.socketRules()...)
}
