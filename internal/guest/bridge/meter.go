package bridge

import (
	"errors"
	"io"
	"sync/atomic"
)

// A Meter bounds what a peer sends between two messages of this end's. A Conn bounds each message, but
// reading endless small ones would cost the host more than writing them costs the guest.
type Meter struct {
	io.ReadWriteCloser
	limit    int64
	exceeded func()
	unheard  atomic.Int64
}

// NewMeter wraps stream. Beyond limit bytes it calls exceeded, and reads no more.
func NewMeter(stream io.ReadWriteCloser, limit int64, exceeded func()) *Meter {
	return &Meter{ReadWriteCloser: stream, limit: limit, exceeded: exceeded}
}

func (m *Meter) Read(p []byte) (int, error) {
	n, err := m.ReadWriteCloser.Read(p)
	if m.unheard.Add(int64(n)) > m.limit {
		m.exceeded()
		return 0, errors.New("the peer flooded the bridge")
	}
	return n, err
}

func (m *Meter) Write(p []byte) (int, error) {
	m.Reset()
	return m.ReadWriteCloser.Write(p)
}

// Reset starts the count anew, as a write does.
func (m *Meter) Reset() { m.unheard.Store(0) }

// Allow takes so many bytes off the count.
func (m *Meter) Allow(bytes int64) { m.unheard.Add(-bytes) }
