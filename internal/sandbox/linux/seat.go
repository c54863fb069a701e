//go:build linux

package linux

import (
	"context"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"github.com/hutch-sandbox/hutch/internal/sandbox/linux/child"
)

// In a divided sandbox each command has a part of the cgroup. To move a process takes milliseconds, so no command
// is moved: init waits in a vacant part, and the next command is born there. Parts are used again, so commands that
// run one after another cause no move at all.

const (
	// maxParts bounds the kernel's memory. Further commands share a part, and with it their fate.
	maxParts = 256
	// moveDelay is how long init stays with a new command, which by then has often ended.
	moveDelay = 20 * time.Millisecond
)

// seat is one command's place in a part. It is given up at the first reading after the command's end.
type seat struct {
	id            int
	part          *part
	forked, ended atomic.Bool
}

// Divide implements [sandbox.Divisible].
func (s *Sandbox) Divide() error {
	s.meter.Lock()
	defer s.meter.Unlock()
	if s.Init.Group == nil {
		s.meter.supervisor.Divided = true
		return nil
	}
	return s.Init.WithPID(func(pid int) error {
		first, err := s.Init.Group.Divide(pid)
		if err != nil {
			return err
		}
		d := &division{whole: s.Init.Group, limits: s.limits}
		d.home, s.meter.division = d.add(first), d
		return nil
	})
}

// takeSeat comes just before init forks. It gives nil if there are no parts. The caller holds the sandbox's lock.
func (s *Sandbox) takeSeat(id int) *seat {
	d := s.meter.division
	if d == nil {
		return nil
	}
	s.moveInit()
	time.AfterFunc(moveDelay, func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.moveInit()
	})
	s.meter.Lock()
	defer s.meter.Unlock()
	taken := &seat{id: id, part: d.home}
	d.home.seats = append(d.home.seats, taken)
	return taken
}

// moveInit takes init to a vacant part, unless it is in one, or none can be had. The caller holds the sandbox's lock.
func (s *Sandbox) moveInit() {
	m := &s.meter
	var vacant *part
	m.Lock()
	if !m.closed && len(m.division.home.seats) > 0 {
		vacant = m.division.vacancy()
	}
	m.Unlock()
	if vacant == nil || s.Init.WithPID(vacant.Adopt) != nil {
		return
	}
	m.Lock()
	defer m.Unlock()
	m.division.home = vacant
}

// occupySeat readies a command that has been forked in a part, if it has been.
func (p *Process) occupySeat(ctx context.Context) error {
	if p.seat == nil {
		return nil
	}
	s := p.sandbox
	p.seat.forked.Store(true)
	if s.Init.OwnsPIDs || s.Landlock > 0 { // either keeps other commands from tracing it while it is dumpable
		program := new(child.Program)
		program.PreferAsVictim() // init or a subreaper could be the largest, when it is files that fill the memory
		program.Call(unix.SYS_PRCTL, unix.PR_SET_DUMPABLE, 0)
		if _, err := p.Run(ctx, program); err != nil {
			return err
		}
	}
	s.meter.Lock()
	defer s.meter.Unlock()
	if d := s.meter.division; !s.meter.closed && d.occupied() > 1 {
		d.ration(p.seat.part, d.whole.Held(), p.seat.part.Held())
	}
	return nil
}
