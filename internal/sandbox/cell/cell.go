package cell

import (
	"io"
	"slices"
	"sync"
	"time"

	"github.com/hutch-sandbox/hutch/internal/plan"
	"github.com/hutch-sandbox/hutch/internal/plan/survey"
	"github.com/hutch-sandbox/hutch/internal/sandbox/jail"
	"github.com/hutch-sandbox/hutch/internal/stdio"
	"github.com/hutch-sandbox/hutch/policy"
)

// Cell is a sandbox: scratch space and limits that its commands share.
type Cell struct {
	builder *Builder
	scratch *scratch
	limits  policy.Limits
	holder

	mu        sync.Mutex
	shape     plan.Shape
	running   map[*Process]struct{}
	closed    bool
	cpuBefore time.Duration
	last      jail.Reading

	measuring   sync.WaitGroup
	nextMeasure time.Time
	scratchUsed int64
	overScratch bool
}

// sampleEvery is the time between readings.
const sampleEvery = 50 * time.Millisecond

// killGrace is how long killed processes have to be gone.
const killGrace = 2 * time.Second

// Limit sets the limits of a sandbox that nothing has run in.
func (c *Cell) Limit(limits policy.Limits) error {
	c.limits = limits
	return c.limit()
}

// Child is a command that has been started, with the host's ends of its descriptors.
type Child struct {
	Process *Process
	Relay   *Relay
	Bridge  Bridge // if one was asked for
}

// Bridge is the other end of a guest's descriptor 3.
type Bridge interface {
	io.ReadWriteCloser
	CloseRead() error
	CloseWrite() error
}

// Start starts a command, or the host's own binary if self is set. The caller must then wait for the
// process, and close the relay and the bridge. Failures to change directory or to execute are those of
// [jail.Process.Exec].
func (c *Cell) Start(exec jail.Exec, streams stdio.Shape, bridge, self bool) (started Child, err error) {
	if self {
		exec.Path = c.builder.self
	}
	if c.shape.Embedded {
		exec.SingleProcess = true
	}
	if started.Relay, err = newRelay(streams); err != nil {
		return Child{}, err
	}
	defer started.Relay.handed()
	if started.Process, started.Bridge, err = c.start(exec, started.Relay, bridge); err != nil {
		started.Relay.Close()
		return Child{}, err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.running[started.Process] = struct{}{}
	return started, nil
}

// Extend lets later commands use the installations of a wider shape.
func (c *Cell) Extend(wider plan.Shape) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, m := range wider.Mounts {
		if m.Kind == plan.Installed && !c.has(m.Name) {
			c.shape.Mounts = append(slices.Clip(c.shape.Mounts), m)
		}
	}
	return nil
}

// Added says whether commands may use the installation at name.
func (c *Cell) Added(name string) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.has(name)
}

func (c *Cell) has(name string) bool {
	return slices.ContainsFunc(c.shape.Mounts, func(m plan.Mount) bool { return m.Name == name })
}

// StartClock leaves the processor time used so far out of later readings.
func (c *Cell) StartClock() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.cpuBefore = c.read().CPU
}

// Read takes a reading. Now and then it also has scratch space measured.
func (c *Cell) Read() jail.Reading {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.closed {
		return jail.Reading{CPU: c.last.CPU, PeakMemory: c.last.PeakMemory, Again: time.Second}
	}
	now := c.read()
	now.CPU, now.PeakMemory = max(now.CPU-c.cpuBefore, c.last.CPU), max(now.PeakMemory, c.last.PeakMemory)
	now.Again, now.OverScratch, c.overScratch = sampleEvery, c.overScratch, false
	c.last = now
	if c.shape.Scratch > 0 && len(c.running) > 0 && time.Now().After(c.nextMeasure) {
		c.nextMeasure = time.Now().Add(time.Hour) // until this one is done
		c.measuring.Go(c.measure)
	}
	return now
}

// measure has the next reading tell if scratch space is past its limit and growing. So a later command of
// a session can still clear it.
func (c *Cell) measure() {
	began := time.Now()
	used := c.scratch.size()
	c.mu.Lock()
	defer c.mu.Unlock()
	c.overScratch, c.scratchUsed = used > max(int64(c.shape.Scratch), c.scratchUsed), used
	c.nextMeasure = time.Now().Add(max(4*sampleEvery, 10*time.Since(began)))
}

// ScratchFull is false, since no write fails for want of scratch space. A reading tells of it instead.
func (*Cell) ScratchFull() bool { return false }

// DisarmRepositories has nothing to do: Seatbelt can protect a name that does not exist yet, and on
// Windows no file is protected.
func (*Cell) DisarmRepositories() []string { return nil }

// Uncovered is false, since a rule outlasts the file that it names.
func (*Cell) Uncovered() bool { return false }

// Close removes the sandbox, whose commands have all been waited for.
func (c *Cell) Close() {
	c.mu.Lock()
	closed := c.closed
	c.closed = true
	c.mu.Unlock()
	if !closed {
		c.measuring.Wait()
		c.release()
		c.scratch.remove()
	}
}

func realName(name string) (string, error) {
	file, err := survey.Resolve(name)
	return file.Name, err
}
