//go:build linux

package child

import (
	"sync"
	"syscall"

	"github.com/hutch-sandbox/hutch/internal/sandbox/linux/child/forked"
	"github.com/hutch-sandbox/hutch/internal/sys/fds"
	"github.com/hutch-sandbox/hutch/internal/sys/procfs"
)

// direct is set in a process that forks its children itself.
var direct *directFork

type directFork struct {
	sync.Mutex
	forked.Forker
	from, to int // the addresses of the process's arguments and environment
}

// ForkLeanly is [ForkDirectly] if children can be given none of this process's heap, and says whether.
func ForkLeanly() bool {
	if forker, err := forked.NewForker(true); err == nil && forker.Lean {
		direct = &directFork{Forker: forker}
	}
	return direct != nil
}

// ForkDirectly makes this process fork children itself, which saves starting a spawner. It suits only
// a small program that runs one sandbox, since each child may hold a copy of its memory. Call it first.
func ForkDirectly() {
	if direct != nil || ForkLeanly() {
		return
	}
	forker, err := forked.NewForker(false)
	if err != nil {
		return
	}
	if stat, _ := procfs.Self(); 0 < stat.ArgStart && stat.ArgStart < stat.EnvEnd {
		direct = &directFork{Forker: forker, from: int(stat.ArgStart), to: int(stat.EnvEnd)}
	}
}

// Direct says whether this process forks children itself, and so runs one sandbox.
func Direct() bool { return direct != nil }

// Forget adds the step that wipes the host's command line and environment from a new child.
func Forget(p *Program) {
	if direct != nil {
		p.Call(forked.OpClear, direct.from, direct.to-direct.from)
	}
}

func (d *directFork) fork(flags uint64, cgroup int) (*Process, error) {
	conn, theirs, err := Pair()
	if err != nil {
		return nil, err
	}
	defer fds.CloseAll(theirs)
	d.Lock()
	defer d.Unlock()
	pid, pidfd, errno := d.Fork(flags|syscall.CLONE_PIDFD, theirs, cgroup)
	if errno != nil {
		conn.Close()
		return nil, &Error{Verb: "clone", Errno: errno.(syscall.Errno)}
	}
	return &Process{Conn: conn, PID: pid, pidfd: fds.Pollable(pidfd, "pidfd")}, nil
}
