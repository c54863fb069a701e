//go:build linux

// Package broker answers, in the host process, the system calls that a sandbox without namespaces cannot
// leave to Landlock: changes to a file's mode, owner or times, and calls that name another process.
// A seccomp filter (see [seccomp.Command]) suspends each one until it is answered, and fails it if
// the host is gone.
//
// The guest can change its memory and its descriptors while it waits. So a call on a file is never let
// through: the broker opens the file, judges what it has opened, and makes the change itself.
package broker

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"

	"github.com/hutch-sandbox/hutch/internal/plan"
	"github.com/hutch-sandbox/hutch/internal/sys/fds"
)

// Scope is what belongs to a command.
type Scope struct {
	Reaper   int         // its processes are this one's descendants
	Writable []plan.Path // it may change what is at or beneath these
	User     User
}

// Broker serves one command.
type Broker struct {
	scope    Scope
	listener *os.File
}

// Start serves a seccomp listener, which it takes over.
func Start(listener int, scope Scope) *Broker {
	b := &Broker{scope, fds.Pollable(listener, "seccomp")}
	go b.serve()
	return b
}

// Close makes every further call fail. It does not wait for one that is stuck on a dead file system.
func (b *Broker) Close() { go func() { _ = b.listener.Close() }() }

func (b *Broker) serve() {
	raw, _ := b.listener.SyscallConn() // fails only for a nil file
	_ = raw.Read(func(fd uintptr) (done bool) {
		for {
			ready := []unix.PollFd{{Fd: int32(fd), Events: unix.POLLIN}}
			if _, err := unix.Poll(ready, 0); err == unix.EINTR {
				continue
			} else if ready[0].Revents&unix.POLLIN == 0 { // receiving would block, whatever the descriptor's flags
				return ready[0].Revents&unix.POLLHUP != 0
			}
			if c, err := receive(fd); err == nil { // else the caller was interrupted
				c.answer(b.judge(c))
			}
		}
	})
}

// errProceed lets the kernel make the call. That is safe only if the verdict rests on registers alone.
var errProceed = errors.New("proceed")

func (b *Broker) judge(c *call) (err error) {
	if target, ok := c.target(); ok {
		return b.scope.reach(target)
	}
	change, ok := c.change()
	if !ok {
		return unix.ENOSYS
	}
	b.scope.User.Do(func() { err = b.scope.apply(c, change) })
	return err
}
