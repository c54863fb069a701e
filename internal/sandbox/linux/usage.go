//go:build linux

package linux

import "time"

// CPU is part of a launch.Meter. Without a cgroup it goes by the last reading, as one is taken whenever a command runs.
func (s *Sandbox) CPU() time.Duration {
	m := &s.meter
	m.Lock()
	defer m.Unlock()
	if m.closed || s.Init.Group == nil {
		return m.last.CPU
	}
	return max(time.Duration(s.Init.Group.CPU()-m.cpuBefore)*time.Microsecond, m.last.CPU)
}

// Memory is part of a launch.Meter.
func (s *Sandbox) Memory() int64 {
	m := &s.meter
	m.Lock()
	defer m.Unlock()
	if m.closed || s.Init.Group == nil {
		return m.supervisor.Memory()
	}
	return s.Init.Group.Memory()
}
