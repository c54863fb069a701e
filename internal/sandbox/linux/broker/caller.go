//go:build linux

package broker

import (
	"fmt"
	"strconv"
	"strings"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/hutch-sandbox/hutch/internal/sandbox/linux/child"
	"github.com/hutch-sandbox/hutch/internal/sandbox/linux/notify"
	"github.com/hutch-sandbox/hutch/internal/sys/fds"
)

// table is the text of a file such as /proc/PID/status. It is empty if that could not be read.
type table string

func readTable(name string) table {
	fd, err := unix.Open(name, unix.O_CLOEXEC, 0)
	if err != nil {
		return ""
	}
	defer fds.CloseAll(fd)
	return table(fds.ReadAll(fd))
}

// row gives the words after a label that starts a line. The kernel escapes a line break in a process's name.
func (t table) row(label string) []string {
	_, rest, _ := strings.Cut(string(t), "\n"+label)
	line, _, _ := strings.Cut(rest, "\n")
	return strings.Fields(line)
}

// number gives the last value of a key, or 0. Of a process's ids, that is the one in its own namespace.
func (t table) number(key string, base int) (value uint64) {
	if words := t.row(key + ":"); len(words) > 0 {
		value, _ = strconv.ParseUint(words[len(words)-1], base, 64)
	}
	return value
}

// id gives the process's "pid" or "tgid" as it knows that itself.
func (t table) id(kind string) int { return int(t.number("NS"+kind, 10)) }

// errRestart is the kernel's ERESTARTSYS. It runs the caller's signal handler, and then the call starts again or
// fails with EINTR, as the handler has asked.
const errRestart = unix.Errno(512)

// interruption gives ESRCH if the caller has gone, and errRestart if a signal awaits that very thread.
func (c call) interruption() error {
	status := readTable(c.Proc("status"))
	pending := status.number("SigPnd", 16)
	if status.number("Threads", 10) == 1 || status.signalled() {
		pending |= status.number("ShdPnd", 16)
	}
	switch {
	case !c.Waiting():
		return unix.ESRCH
	case pending&^status.number("SigBlk", 16) != 0:
		return errRestart
	}
	return nil
}

// signalsEndCalls says that any signal takes a caller out of a call that the broker has in hand, as before Linux 5.19.
var signalsEndCalls = sync.OnceValue(func() bool {
	var system unix.Utsname
	var major, minor int
	_ = unix.Uname(&system)
	_, _ = fmt.Sscanf(unix.ByteSliceToString(system.Release[:]), "%d.%d", &major, &minor)
	return major < 5 || major == 5 && minor < 19
})

// signalled says whether the kernel has picked a suspended thread to take a signal. Such a thread is woken, and sleeps
// again where only a fatal one can reach it. It will look for signals as it returns, and so start its call again even
// if another thread has been quicker. Any other thread would be shown errRestart as a number.
func (t table) signalled() bool {
	state := t.row("State:")
	return len(state) > 0 && state[0] == "D"
}

// A process that adds Landlock rules of its own has fewer rights than an opener, and so must not use one. The
// kernel does not tell which processes those are. So each gets a mark that its descendants inherit, and that none can
// remove: a hard limit on file locks, which Linux does not enforce. The others go on as before, like the tar
// whose xz has restricted itself.
const mark = 1 << 40

// restrict lets landlock_restrict_self proceed, once its caller is marked.
func (b *Broker) restrict(c call) {
	b.someRestricted.Store(true)
	if !c.marked() {
		// The host may lack the right to set a limit for the guest's user.
		process := readTable(c.Proc("status")).id("tgid")
		err := b.openers.with(c, func(o *opener) error {
			program := new(child.Program)
			program.Call(unix.SYS_PRLIMIT64, process, unix.RLIMIT_LOCKS, program.Words(mark, mark), 0)
			_, err := o.run(c, program)
			return err
		})
		if err == errRestart {
			c.Answer(err)
			return
		}
		if !c.marked() && c.Waiting() {
			b.unmarked.Store(true)
		}
	}
	c.Answer(notify.ErrProceed)
}

func (c call) marked() bool {
	limit := c.lockLimit()
	return limit != "" && limit != "unlimited"
}

// lockLimit gives the caller's hard limit, or "" if that cannot be read.
func (c call) lockLimit() string {
	if words := readTable(c.Proc("limits")).row("Max file locks"); len(words) > 1 {
		return words[1]
	}
	return ""
}

// hasOpenersRights says whether the caller has given up nothing that an opener has.
func (b *Broker) hasOpenersRights(c call, status table) bool {
	if b.scope.User.Powerful && status.number("CapEff", 16)&(1<<unix.CAP_DAC_OVERRIDE) == 0 {
		return false
	}
	return !b.hasOwnRules(c)
}

// hasOwnRules says whether the caller may have added Landlock rules, which a call that is made for it would pass.
func (b *Broker) hasOwnRules(c call) bool {
	return b.someRestricted.Load() && (b.unmarked.Load() || c.lockLimit() != "unlimited")
}
