//go:build linux

package linux

import (
	"context"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/hutch-sandbox/hutch/internal/sandbox"
	"github.com/hutch-sandbox/hutch/internal/sandbox/linux/broker"
	"github.com/hutch-sandbox/hutch/internal/sandbox/linux/child"
	"github.com/hutch-sandbox/hutch/internal/sandbox/linux/subreaper"
)

// Process is one command with all of its descendants. Their reaper is init in a sandbox for one command, and
// otherwise a subreaper of the command's own.
type Process struct {
	*subreaper.Tree
	Subreaper int    // its pid as init sees it, or 0 if there is none
	Terminal  [2]int // the master and the slave of the command's pty, or -1
	Binary    int    // the host's own, if the command is that; otherwise 0

	id         int
	seat       *seat // nil unless the sandbox's cgroup is divided
	sandbox    *Sandbox
	life       context.Context // the sandbox's
	reaper     *child.Conn     // the subreaper's
	filterSent *child.Program  // see [Sandbox.filterAhead]
	broker     *broker.Broker  // or nil
	generation int
	cleanups   []func()
	outlived   func(syscall.WaitStatus) // see [sandbox.Command.Outlived]

	// The sandbox's lock guards these.
	openers int // its share of the sandbox's
	ended   bool
}

// Cleanup has f called when the command has ended.
func (p *Process) Cleanup(f func()) { p.cleanups = append(p.cleanups, f) }

// fork makes a process that waits to become the command. After a success the caller must call [Process.Wait].
func (s *Sandbox) fork(ctx context.Context, id int, terminal bool) (*Process, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	p := &Process{id: id, sandbox: s, life: ctx, generation: s.generation, Terminal: [2]int{-1, -1}}
	parked := s.parked
	s.parked = nil
	if parked != nil && !terminal {
		p.Tree, p.filterSent = subreaper.Adopt(s.Init.Conn, parked, s.parkedPID), s.parkedFilter
		return p, nil
	}
	if parked != nil { // it was forked before the terminal existed
		parked.Close()
		done := s.Init.Within(ctx, Patience)
		_, err := s.Init.Next()
		done()
		if err != nil {
			return nil, err
		}
	}
	s.subreapers++
	s.subreaped.Store(true)
	p.seat = s.takeSeat(id)
	if err := p.startSubreaper(ctx, terminal); err != nil {
		p.dismissSubreaper()
		return nil, err
	}
	return p, nil
}

func (p *Process) startSubreaper(ctx context.Context, terminal bool) (err error) {
	s := p.sandbox
	if err := s.limitTasks(); err != nil {
		return err
	}
	err = s.exchange(ctx, func(ctx context.Context) error {
		p.reaper, p.Subreaper, err = subreaper.Fork(ctx, s.Init.Conn)
		return err
	})
	if err != nil {
		return err
	}
	s.subreapersByID.Store(p.id, p.Subreaper)
	var setup func(*child.Program)
	if terminal {
		setup = openTerminal
	}
	var given []int
	p.Tree, given, err = subreaper.Start(ctx, p.reaper, setup)
	copy(p.Terminal[:], given)
	return err
}

func openTerminal(program *child.Program) {
	const flags = unix.O_RDWR | unix.O_NOCTTY | unix.O_CLOEXEC
	program.Step("open a terminal", "")
	master := program.Call(unix.SYS_OPENAT, unix.AT_FDCWD, "/dev/ptmx", flags)
	program.Call(unix.SYS_IOCTL, master, unix.TIOCSPTLCK, program.Words(0))
	slave := program.Call(unix.SYS_IOCTL, master, unix.TIOCGPTPEER, flags)
	program.Call(unix.SYS_IOCTL, slave, unix.TIOCSCTTY, 0)
	program.Give(master)
	program.Give(slave)
}

// Wait implements [sandbox.Process].
func (p *Process) Wait(stopped, failed func()) sandbox.Exit {
	s := p.sandbox
	var ended subreaper.Exit
	if p.outlived != nil {
		ended = p.Linger(p.outlived)
	} else {
		ended = p.Tree.Wait(stopped, failed)
	}
	exit := sandbox.Exit{Status: ended.Status, Verified: true, CPU: ended.CPU, MaxRSS: ended.MaxRSS}
	if p.broker != nil {
		exit.Refusals = p.broker.Refusals()
	}
	defer func() {
		for _, cleanup := range p.cleanups {
			cleanup()
		}
	}()
	if p.reaper == nil {
		s.mu.Lock()
		p.ended = true
		s.mu.Unlock()
		if ended.Lost {
			exit.Verified = s.Init.End()
		} else if s.Init.OwnsPIDs && child.Direct() {
			s.Init.Kill() // the CLI waits for the teardown, which can begin while the result is put together
		}
		return exit
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if ended.Lost {
		exit.Verified, exit.Swept = p.sweep(), true
	}
	p.dismissSubreaper()
	return exit
}

// sweep deals with a subreaper that was killed or stopped, which a guest can do. Its orphans then cannot be
// told from other commands' processes, so all of them die. The caller holds the sandbox's lock.
func (p *Process) sweep() (verified bool) {
	s := p.sandbox
	if p.generation != s.generation {
		return true
	}
	if subreaper.Sweep(s.Init.Conn) != nil {
		return s.Init.End()
	}
	s.generation++
	return true
}

// dismissSubreaper lets it go. The caller holds the sandbox's lock.
func (p *Process) dismissSubreaper() {
	s := p.sandbox
	if p.reaper != nil {
		if p.reaper.Alive() { // it counts as a process until it has been reaped
			program := new(child.Program)
			program.Call(unix.SYS_WAITID, unix.P_PID, p.Subreaper, program.Bytes(make([]byte, 128)), unix.WEXITED|unix.WNOHANG|unix.WNOWAIT)
			program.Call(unix.SYS_KILL, p.Subreaper, int(unix.SIGKILL)) // reached only if that pid is still init's child
			program.Call(unix.SYS_WAIT4, p.Subreaper)
			_, _ = s.ask(p.life, program)
		}
		p.reaper.Close()
	}
	p.ended = true
	s.subreapers--
	s.openers.Add(-int32(p.openers))
	s.subreapersByID.Delete(p.id)
	if p.seat != nil {
		p.seat.ended.Store(true)
	}
	if s.meter.open() {
		_ = s.limitTasks() // at worst the session may have one process more
	}
}
