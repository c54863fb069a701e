//go:build linux

// Package broker answers, in the host process, the system calls that a filter cannot judge (see [seccomp.Command]).
// In every sandbox that is openat2, whose mode lies in memory. Without namespaces it is also what Landlock does not
// check: changes to a file's mode, owner or times, calls that name another process, and sockets. There it also gives
// what Landlock cannot: writing beside a guarded path, /dev/shm, ptys, the command's part of /proc, and files in /etc.
// Under a draft or in an image it prepares the calls that an overlay would refuse, and makes those that need root.
//
// The guest can change its memory and its descriptors while it waits. So a call is let through only if Landlock would
// hold for any arguments. Otherwise the broker opens the file, judges what it has opened, and makes the call itself. For
// openat2 it judges a copy of the arguments, and has an opener make the call: a process with the guest's rights.
package broker

import (
	"sync"
	"sync/atomic"

	"golang.org/x/sys/unix"

	"github.com/hutch-sandbox/hutch/internal/plan"
	"github.com/hutch-sandbox/hutch/internal/sandbox/linux/access"
	"github.com/hutch-sandbox/hutch/internal/sandbox/linux/child"
	"github.com/hutch-sandbox/hutch/internal/sandbox/linux/notify"
	"github.com/hutch-sandbox/hutch/internal/sandbox/linux/seccomp"
)

// Scope is what belongs to a command.
type Scope struct {
	Reaper     int         // its processes are this one's descendants
	Writable   []plan.Path // it may change what is at or beneath these
	User       User
	Network    *Network        // nil if the sandbox has one of its own, or none
	Access     *access.Map     // nil if the sandbox has namespaces, or no Landlock
	Provisions *Provisions     // nil if the sandbox has namespaces
	Layers     *Layers         // nil if it has neither a draft nor an image
	Filter     seccomp.Options // of the sandbox's filter, whose rules for openat hold for openat2 too
	// Fork starts a child that has the command's user, mounts, session and Landlock rules, but not its filter. The
	// command must be unable to trace it. The child is confined once it has answered the program that Fork has
	// sent it. others is how many such children there are already.
	Fork func(others int) (*child.Conn, error)
}

// Broker serves one command.
type Broker struct {
	scope     Scope
	listener  *notify.Listener
	openers   openers
	terminals terminals
	receivers atomic.Int32 // calls that wait for a datagram
	copying   sync.Mutex   // held while the guest's files are rearranged

	wantedTemp    atomic.Pointer[string]
	wantedSystemV atomic.Bool

	someRestricted atomic.Bool // a process has added Landlock rules of its own
	unmarked       atomic.Bool // and there is no telling which
}

// Start serves a seccomp listener, which it takes over. killable is as for [notify.Serve].
func Start(listener int, killable bool, scope Scope) *Broker {
	b := &Broker{scope: scope, openers: openers{fork: scope.Fork, idle: make(chan *opener, MaxOpeners)}}
	b.listener = notify.Serve(listener, killable, b.handle)
	return b
}

// Close makes every further call fail. It does not wait for one that is stuck on a dead file system.
func (b *Broker) Close() {
	b.listener.Close()
	b.awaitCopying()
	b.openers.close()
	b.terminals.close()
}

func (b *Broker) handle(suspended *notify.Call) {
	switch c := (call{suspended}); c.Number {
	case unix.SYS_OPENAT2:
		go b.open(c)
	case unix.SYS_SHMGET, unix.SYS_SEMGET, unix.SYS_MSGGET:
		b.wantedSystemV.Store(true)
		c.Answer(unix.EPERM)
	case unix.SYS_LANDLOCK_RESTRICT_SELF:
		go b.restrict(c)
	default:
		if b.scope.Layers != nil {
			b.handleLayered(c)
		} else if o, ok := c.opening(); ok {
			b.openAt(c, o)
		} else if !b.handleSocket(c) {
			c.Answer(b.judge(c))
		}
	}
}

// call has the broker's ways to read a suspended call.
type call struct{ *notify.Call }

func (b *Broker) judge(c call) (err error) {
	if target, ok := c.target(); ok {
		return b.scope.reach(target)
	}
	if edit, ok := c.edit(); ok {
		return b.editNames(c, edit)
	}
	change, ok := c.change()
	if !ok {
		return unix.ENOSYS
	}
	b.scope.User.Do(func() { err = b.apply(c, change) })
	return err
}
