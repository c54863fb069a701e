package portable

import (
	"cmp"
	"context"
	"os/exec"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hutch-sandbox/hutch/internal/plan"
	"github.com/hutch-sandbox/hutch/internal/sandbox"
	"github.com/hutch-sandbox/hutch/internal/sandbox/scratch"
	"github.com/hutch-sandbox/hutch/internal/stdio"
	"github.com/hutch-sandbox/hutch/policy"
)

// Isolation is the system's part of a [Sandbox].
type Isolation interface {
	Limit(policy.Limits) error
	// Spawn starts a command on the guest's ends of started's Relay, and completes started.
	Spawn(ctx context.Context, command sandbox.Command, started *sandbox.Started) error
	// Sample gives the use of memory and processes now, and of processor time so far.
	Sample() sandbox.Reading
	Release()
}

// KillGrace is how long killed processes have to be gone.
const KillGrace = 2 * time.Second

// Sandbox is scratch space and limits that its commands share.
type Sandbox struct {
	Isolation
	Self     string
	scratch  *scratch.Dir
	keptHome string // or ""

	running     atomic.Int64 // commands
	measuring   sync.WaitGroup
	overScratch atomic.Bool

	mu        sync.Mutex
	shape     plan.Shape
	closed    bool
	cpuBefore time.Duration
	last      sandbox.Reading
}

// Shape gives the sandbox's, with the installations that were added.
func (s *Sandbox) Shape() plan.Shape {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.shape
}

// Layout implements [sandbox.Sandbox].
func (s *Sandbox) Layout() sandbox.Layout {
	return sandbox.Layout{Home: cmp.Or(s.keptHome, s.scratch.Home()), Temp: s.scratch.Temp(), Files: s.scratch.Temp()}
}

// Private gives the directories of scratch space. A kept home is not one of them, but a grant, in which paths may be hidden.
func (s *Sandbox) Private() []string { return []string{s.scratch.Home(), s.scratch.Temp()} }

// Start implements [sandbox.Sandbox].
func (s *Sandbox) Start(ctx context.Context, command sandbox.Command) (*sandbox.Started, error) {
	if command.Self {
		command.Path = s.Self
	}
	command.SingleProcess = command.SingleProcess || s.Shape().Embedded
	command.Streams.Terminal = [3]bool{} // the guest gets pipes, and no pty
	relay, err := stdio.New(command.Streams, stdio.Guest{})
	if err != nil {
		return nil, err
	}
	defer relay.Handed()
	started := &sandbox.Started{Relay: relay}
	if err := s.Spawn(ctx, command, started); err != nil {
		relay.Close()
		return nil, err
	}
	s.running.Add(1)
	started.Process = counted{started.Process, &s.running}
	return started, nil
}

type counted struct {
	sandbox.Process
	running *atomic.Int64
}

func (c counted) Wait(stopped, failed func()) sandbox.Exit {
	defer c.running.Add(-1)
	return c.Process.Wait(stopped, failed)
}

// Attach gives cmd the guest's ends of a relay.
func Attach(cmd *exec.Cmd, relay *stdio.Relay) {
	cmd.Stdout, cmd.Stderr = relay.Guest[1], relay.Guest[2]
	if relay.Guest[0] != nil {
		cmd.Stdin = relay.Guest[0]
	}
}

// Extend implements [sandbox.Sandbox].
func (s *Sandbox) Extend(_ context.Context, wider *sandbox.Plan) (sandbox.Extension, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, m := range wider.Mounts {
		if m.Kind == plan.Installed && !slices.ContainsFunc(s.shape.Mounts, func(had plan.Mount) bool { return had.Name == m.Name }) {
			s.shape.Mounts = append(slices.Clip(s.shape.Mounts), m)
		}
	}
	return sandbox.Extension{}, nil
}

// StartClock implements [sandbox.Sandbox].
func (s *Sandbox) StartClock() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.cpuBefore = s.Sample().CPU
}

// Settle implements [sandbox.Sandbox].
func (s *Sandbox) Settle() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.closed && s.shape.Scratch > 0 {
		s.scratch.Settle()
	}
}

// Read takes a reading. It has scratch space measured meanwhile, for a later one to tell of.
func (s *Sandbox) Read() sandbox.Reading {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
		return s.last.Final()
	}
	now := s.Sample()
	now.CPU, now.PeakMemory = max(now.CPU-s.cpuBefore, s.last.CPU), max(now.PeakMemory, s.last.PeakMemory)
	now.Again, now.OverScratch = 50*time.Millisecond, s.overScratch.Swap(false)
	s.last = now
	if limit := int64(s.shape.Scratch); limit > 0 && s.running.Load() > 0 {
		s.measuring.Go(func() {
			if s.scratch.Outgrew(limit, nil) {
				s.overScratch.Store(true)
			}
		})
	}
	return now
}

// Intact is true, since a rule outlasts the file that it names.
func (*Sandbox) Intact() bool { return true }

// Audit finds nothing. No write fails for want of scratch space, Seatbelt can protect a name that does not exist
// yet, and on Windows no file is protected.
func (*Sandbox) Audit() sandbox.Audit { return sandbox.Audit{} }

// Close removes the sandbox, whose commands have all been waited for.
func (s *Sandbox) Close() {
	s.mu.Lock()
	s.closed = true
	s.mu.Unlock()
	s.measuring.Wait()
	s.Release()
	s.scratch.Remove()
}
