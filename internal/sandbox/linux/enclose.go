//go:build linux

package linux

import (
	"cmp"
	"context"
	"errors"

	"golang.org/x/sys/unix"

	"github.com/hutch-sandbox/hutch/internal/sandbox"
	"github.com/hutch-sandbox/hutch/internal/sandbox/linux/broker"
	"github.com/hutch-sandbox/hutch/internal/sandbox/linux/child"
	"github.com/hutch-sandbox/hutch/internal/sandbox/linux/seccomp"
	"github.com/hutch-sandbox/hutch/internal/sys/fds"
)

// Enclosure is what a back end has for one command. It holds for the command's openers too.
type Enclosure struct {
	Confine  func(*child.Program) // or nil
	Ruleset  int                  // Landlock's, or -1. It is closed when the command has ended
	Outlines bool                 // the command may need [broker.Provisions.Outline]
	Scope    broker.Scope         // without Reaper, Filter, Layers and Fork
}

// program gives the calls that enclose a forked child.
func (e *Enclosure) program() *child.Program {
	program := new(child.Program)
	if e.Confine != nil {
		e.Confine(program)
	}
	if e.Ruleset >= 0 {
		program.Step("apply Landlock", "")
		program.Call(unix.SYS_LANDLOCK_RESTRICT_SELF, program.File(e.Ruleset), 0)
	}
	return program
}

// enclose confines the process that is about to become the command, gives it its filter, and starts its broker.
func (p *Process) enclose(ctx context.Context, command sandbox.Command) error {
	s := p.sandbox
	enclosure, err := s.isolation.Enclose(p, command)
	if err != nil {
		return err
	}
	p.Cleanup(func() { fds.CloseAll(enclosure.Ruleset) })
	if enclosure.Confine != nil || enclosure.Ruleset >= 0 {
		if _, err := p.Run(ctx, enclosure.program()); err != nil {
			return err
		}
	}
	if !s.Seccomp || !s.filter.Openat2 && !s.filter.NoNamespaces {
		return nil
	}
	filter := seccomp.Command{
		Brokered: !s.Shape.Embedded, Layers: s.layers.Layers, NoNamespaces: s.filter.NoNamespaces,
		PID: p.PID, Reaper: cmp.Or(p.Subreaper, s.Init.PID), Landlock: s.Landlock,
		SeesOpens: enclosure.Scope.Provisions != nil, Guards: enclosure.Scope.Access.Guards(), Conceals: enclosure.Scope.Access.Conceals(),
		SeesDirectories: enclosure.Scope.Access.ConcealsDirectories(), Outlines: enclosure.Outlines,
	}
	listener, flags, err := p.installFilter(ctx, filter)
	if listener >= 0 {
		scope := enclosure.Scope
		scope.Reaper, scope.Filter = filter.Reaper, s.filter
		if filter.Layers != (seccomp.Layers{}) {
			scope.Layers = &s.layers
		}
		scope.Fork = func(others int) (*child.Conn, error) { return p.forkOpener(&enclosure, others) }
		p.broker = broker.Start(listener, flags == filterFlags[0], scope)
		p.Cleanup(p.broker.Close)
	}
	return err
}

// filterFlags are tried in turn. Before Linux 5.19 a signal can interrupt a call that the broker has begun. And a
// process has at most one listener, which the host's container may have taken.
var filterFlags = [...]int{
	unix.SECCOMP_FILTER_FLAG_NEW_LISTENER | unix.SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV, unix.SECCOMP_FILTER_FLAG_NEW_LISTENER, 0,
}

// filterProgram installs a command's filter, and gives its listener if flags ask for one.
func filterProgram(filter seccomp.Command, flags int) *child.Program {
	program := new(child.Program)
	filter.Brokered = flags != 0
	listener := InstallFilter(program, filter.Filter(), flags)
	if filter.Brokered {
		program.Give(listener)
	}
	return program
}

// filterAhead has the parked process make the first try at its filter, if that is the same for every command.
// It does not wait, so that neither the build nor a start from the pool is held up.
func (s *Sandbox) filterAhead() error {
	if s.parked == nil || !s.Seccomp || !s.filter.Openat2 || s.filter.NoNamespaces {
		return nil
	}
	s.parkedFilter = filterProgram(seccomp.Command{Layers: s.layers.Layers}, filterFlags[0])
	return s.parked.Send(s.parkedFilter)
}

// installFilter gives the filter's listener, or -1 if it has none, and the flags that it was made with.
func (p *Process) installFilter(ctx context.Context, filter seccomp.Command) (_, _ int, err error) {
	for i, flags := range filterFlags {
		var reply child.Reply
		switch {
		case flags != 0 && !filter.Brokered, flags == 0 && filter.SeesOpens:
			continue
		case i == 0 && p.filterSent != nil:
			reply, err = p.Await(ctx, p.filterSent)
		default:
			reply, err = p.Run(ctx, filterProgram(filter, flags))
		}
		if err == nil && flags != 0 {
			return reply.Files[0], flags, nil
		}
		if !errors.Is(err, unix.EBUSY) && !errors.Is(err, unix.EINVAL) {
			break
		}
	}
	return -1, 0, err
}

// forkOpener is [broker.Scope.Fork]. The reaper's child is out of the guest's reach as the reaper is, and ends
// with the command. It does not count against the limit on processes.
func (p *Process) forkOpener(enclosure *Enclosure, others int) (*child.Conn, error) {
	if err := p.makeRoom(others + 1); err != nil {
		return nil, err
	}
	conn, err := p.Sibling()
	if err != nil {
		return nil, err
	}
	p.sandbox.mu.Lock() // while the command has not ended, the ruleset is open
	defer p.sandbox.mu.Unlock()
	err = child.ErrGone
	if !p.ended {
		err = conn.Send(enclosure.program())
	}
	if err != nil {
		conn.Close()
		return nil, err
	}
	return conn, nil
}

// makeRoom lets the command have that many openers, for as long as it runs.
func (p *Process) makeRoom(openers int) error {
	s := p.sandbox
	s.mu.Lock()
	defer s.mu.Unlock()
	if p.ended || !s.meter.open() {
		return child.ErrGone
	}
	if openers <= p.openers {
		return nil
	}
	s.openers.Add(int32(openers - p.openers))
	p.openers = openers
	return s.limitTasks()
}
