package script

import (
	"io"
	"sync/atomic"
)

// meter bounds what a guest sends between two messages of the host's. The bridge bounds each message, but
// reading endless small ones would cost the host more than writing them costs the guest.
type meter struct {
	io.ReadWriteCloser
	limit    int64
	exceeded func()
	unheard  atomic.Int64
}

func (m *meter) Read(p []byte) (int, error) {
	n, err := m.ReadWriteCloser.Read(p)
	if m.unheard.Add(int64(n)) > m.limit {
		m.exceeded()
		return 0, errFlood
	}
	return n, err
}

func (m *meter) Write(p []byte) (int, error) {
	m.unheard.Store(0)
	return m.ReadWriteCloser.Write(p)
}
