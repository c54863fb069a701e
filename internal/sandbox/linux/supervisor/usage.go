//go:build linux

package supervisor

// Memory gives the bytes that were in use at the last reading.
func (s *Supervisor) Memory() int64 { return s.memory.last.total }
