//go:build linux

package hutch

import (
	"fmt"

	"golang.org/x/sys/unix"

	"github.com/hutch-sandbox/hutch/internal/egress/redirect"
	"github.com/hutch-sandbox/hutch/internal/plan"
	"github.com/hutch-sandbox/hutch/internal/sandbox/jail"
	"github.com/hutch-sandbox/hutch/internal/stdio"
	"github.com/hutch-sandbox/hutch/internal/sys/fds"
)

// This file and network_linux.go are Linux's side of the package. Whatever the other files use of them,
// and of the types that they embed, sandbox_other.go has too.

type builder = jail.Builder

func newBuilder() *builder { return jail.NewBuilder() }

func (r *Runner) makePlan(req request) (*plan.Plan, error) {
	return plan.Make(req.policy, req.facts, r.builder.Host())
}

// sandbox is a jail with what it was built from, and what was made ready in it.
type sandbox struct {
	*jail.Jail
	shape        plan.Shape
	options      jail.Options
	redirect     *redirect.Redirect
	closeNetwork func()

	runtime *runtimeSpec // that was booted ahead, or nil
	booted  *spawned     // until a command takes it
}

// spawned is a process that has been started, with the host's ends of its descriptors.
type spawned struct {
	process *jail.Process
	relay   *stdio.Relay
	bridge  fds.Stream // only a runtime has one
}

func (r *Runner) build(shape plan.Shape, options jail.Options) (*sandbox, error) {
	built, err := r.builder.Build(shape, options)
	if err != nil {
		return nil, err
	}
	box := &sandbox{Jail: built, shape: shape, options: options}
	if shape.Filtered {
		if box.redirect, err = redirect.Prepare(built.FilterSocket); err != nil {
			built.Close()
			return nil, r.builder.LacksFilter(err)
		}
		box.closeNetwork = box.redirect.Close
	}
	return box, nil
}

// start forks and executes a process. A runtime gets a bridge, and self says that it is the host's binary.
func (b *sandbox) start(exec jail.Exec, shape stdio.Shape, streams stdio.Streams, bridge, self bool) (_ *spawned, err error) {
	c := new(spawned)
	if c.process, err = b.Fork(shape.NeedsPTY()); err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			c.discard()
		}
	}()
	if c.relay, err = stdio.New(shape, c.process.Terminal, b.shape.HostUID, b.shape.HostGID); err != nil {
		return nil, err
	}
	defer c.relay.Handed()
	if err := c.relay.Attach(streams); err != nil {
		return nil, err
	}
	exec.Files = c.relay.Guest[:]
	if bridge {
		ends, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
		if err != nil {
			return nil, fmt.Errorf("make the bridge: %w", err)
		}
		defer fds.CloseAll(ends[1])
		exec.Files = append(exec.Files, ends[1])
		if exec.SingleProcess { // such a guest lives by its calls
			c.bridge = fds.Unpolled(ends[0], "bridge")
		} else {
			c.bridge = fds.Pollable(ends[0], "bridge")
		}
	}
	if self {
		if exec.Binary, err = b.OpenSelf(); err != nil {
			return nil, err
		}
		defer fds.CloseAll(exec.Binary)
	}
	return c, c.process.Exec(exec)
}

// hangUp ends the bridge of a dead guest, which may have left its end in flight on another socket, where
// no death closes it.
func (c *spawned) hangUp() {
	if raw, err := c.bridge.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) { _ = unix.Shutdown(int(fd), unix.SHUT_RDWR) })
	}
}

// discard ends a process that no command will supervise.
func (c *spawned) discard() {
	c.process.Kill()
	c.process.Wait(func() {}, func() {})
	if c.relay != nil {
		c.relay.Close()
	}
	if c.bridge != nil {
		_ = c.bridge.Close()
	}
}

// intact says whether a sandbox that waited in the pool is still as it was left.
func (b *sandbox) intact() bool {
	return b.Intact() && (b.booted == nil || b.booted.process.Running())
}

// Close removes the sandbox.
func (b *sandbox) Close() {
	if b.booted != nil {
		b.booted.discard()
	}
	b.Jail.Close()
	if b.closeNetwork != nil {
		b.closeNetwork()
	}
}
