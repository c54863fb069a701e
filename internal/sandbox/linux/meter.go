//go:build linux

package linux

import (
	"sync"
	"time"

	"github.com/hutch-sandbox/hutch/internal/sandbox"
	"github.com/hutch-sandbox/hutch/internal/sandbox/linux/cgroup"
	"github.com/hutch-sandbox/hutch/internal/sandbox/linux/supervisor"
	"github.com/hutch-sandbox/hutch/policy"
)

// idlePause is the longest between two readings of an interactive machine in which nothing has run.
const idlePause = 500 * time.Millisecond

type meter struct {
	sync.Mutex
	closed             bool
	last               sandbox.Reading
	cpuBefore          int64
	oomKills, refusals int64
	supervisor         supervisor.Supervisor
	division           *division // nil unless the cgroup is divided
}

func (m *meter) open() bool {
	m.Lock()
	defer m.Unlock()
	return !m.closed
}

// StartClock implements [sandbox.Sandbox].
func (s *Sandbox) StartClock() {
	s.meter.Lock()
	defer s.meter.Unlock()
	if s.Init.Group != nil && (s.meter.cpuBefore == 0 || s.parked == nil) { // a sandbox in which nothing has started uses none
		s.meter.cpuBefore = s.Init.Group.CPU()
	}
}

// Read implements [sandbox.Sandbox].
func (s *Sandbox) Read() sandbox.Reading {
	m := &s.meter
	m.Lock()
	defer m.Unlock()
	switch {
	case m.closed:
		m.last = m.last.Final()
	case s.Init.Group == nil:
		m.last = s.sample()
	default:
		before := m.last
		m.last = m.count(s.Init.Group)
		if m.division != nil {
			m.last = m.division.apportion(m.last)
		}
		// A host has hundreds of shells that wait at their prompts. The kernel holds every limit but that on CPU time.
		if s.Shape.Interactive && s.limits.CPU == policy.Unlimited && m.last.CPU == before.CPU {
			m.last.Again = min(max(2*before.Again, m.last.Again), idlePause)
		}
	}
	return m.last
}

func (s *Sandbox) sample() sandbox.Reading {
	census := s.isolation.Census()
	census.Subreaped = s.subreaped.Load()
	if !census.Subreaped && s.Init.OwnsPIDs {
		census.Command = s.parkedPID
	}
	census.IDs = map[int]int{}
	for id, subreaper := range s.Subreapers() {
		census.IDs[subreaper] = id
		if _, starting := s.starting.Load(id); starting {
			census.Starting = append(census.Starting, subreaper)
		}
	}
	limits := s.limits
	if limits.Processes != policy.Unlimited {
		limits.Processes += int(s.openers.Load())
	}
	return s.meter.supervisor.Read(census, limits)
}

func (m *meter) count(group *cgroup.Group) sandbox.Reading {
	// A counter that cannot be read gives 0, which must not make old events look new at the next reading.
	oomKills, refusals := max(group.OOMKills(), m.oomKills), max(group.RefusedForks(), m.refusals)
	reading := sandbox.Reading{
		CPU:        max(time.Duration(group.CPU()-m.cpuBefore)*time.Microsecond, m.last.CPU),
		PeakMemory: max(group.PeakMemory(), m.last.PeakMemory),
		OverMemory: oomKills > m.oomKills, OverProcesses: refusals > m.refusals,
		Exact: true, Again: 50 * time.Millisecond,
	}
	m.oomKills, m.refusals = oomKills, refusals
	return reading
}
