//go:build linux

package jail

import (
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/hutch-sandbox/hutch/internal/sandbox/linux/broker"
	"github.com/hutch-sandbox/hutch/policy"
)

type meter struct {
	sync.Mutex
	closed             bool
	last               Reading
	cpuBefore          int64
	oomKills, refusals int64
	supervisor         supervisor
	scratch            int64 // bytes, without namespaces
	scratchDue         time.Time
}

func (m *meter) open() bool {
	m.Lock()
	defer m.Unlock()
	return !m.closed
}

// StartClock leaves the processor time used so far out of later readings.
func (j *Jail) StartClock() {
	j.meter.Lock()
	defer j.meter.Unlock()
	if j.group != nil && (j.meter.cpuBefore == 0 || j.parked == nil) { // a sandbox in which nothing has started uses none
		j.meter.cpuBefore = j.group.CPU()
	}
}

// Read takes a reading. Without a cgroup, readings are all that enforces memory and CPU time.
func (j *Jail) Read() Reading {
	m := &j.meter
	m.Lock()
	defer m.Unlock()
	if m.closed {
		return Reading{CPU: m.last.CPU, PeakMemory: m.last.PeakMemory, Again: time.Second}
	}
	if j.shape.Namespaces {
		return j.read()
	}
	broker.User{UID: j.shape.HostUID, GID: j.shape.HostGID, Powerful: true}.Do(func() {
		j.read()
		m.last.OverScratch = j.overScratch()
	})
	return m.last
}

func (j *Jail) read() Reading {
	m := &j.meter
	if j.group == nil {
		m.last = m.supervisor.read(j)
		return m.last
	}
	// A counter that cannot be read gives 0, which must not make old events look new at the next reading.
	oomKills, refusals := max(j.group.OOMKills(), m.oomKills), max(j.group.RefusedForks(), m.refusals)
	m.last = Reading{
		CPU:        max(time.Duration(j.group.CPU()-m.cpuBefore)*time.Microsecond, m.last.CPU),
		PeakMemory: max(j.group.PeakMemory(), m.last.PeakMemory),
		OverMemory: oomKills > m.oomKills, OverProcesses: refusals > m.refusals,
		Again: 50 * time.Millisecond,
	}
	m.oomKills, m.refusals = oomKills, refusals
	return m.last
}

// ScratchFull says whether scratch space has run out.
func (j *Jail) ScratchFull() bool {
	j.meter.Lock()
	defer j.meter.Unlock()
	var fs unix.Statfs_t
	if j.meter.closed || j.shape.Scratch == policy.Unlimited || unix.Fstatfs(j.held[heldScratch], &fs) != nil {
		return false
	}
	return fs.Bfree == 0 || fs.Ffree == 0
}
