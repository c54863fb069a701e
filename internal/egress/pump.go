package egress

import (
	"math"
	"net"
	"sync"
)

const (
	// Most connections are idle or chatty, and keep the small buffer. One that fills it is in bulk.
	smallBuffer = 8 << 10
	largeBuffer = 64 << 10
)

var smallBuffers = sync.Pool{New: func() any { return new([smallBuffer]byte) }}

// writeError is a failure of a pump's destination, as opposed to its source.
type writeError struct{ error }

// pump moves one direction of a connection. In bulk it splices if it can. io.Copy would splice too, but
// holds a pipe for every idle connection, and keeps pipes open after the last has ended.
type pump struct {
	dst, src net.Conn
	moved    int64
	small    *[smallBuffer]byte
	buf      []byte
	splicer  *splicer
}

func newPump(dst, src net.Conn) *pump { return &pump{dst: dst, src: src} }

func (p *pump) Write(b []byte) (int, error) {
	n, err := p.dst.Write(b)
	p.moved += int64(n)
	if err != nil {
		return n, writeError{err}
	}
	return n, nil
}

// all moves everything up to the source's end, which it returns as io.EOF, and releases the pump.
func (p *pump) all() error {
	defer p.release()
	return p.copy(-1)
}

// copy moves n bytes, or all if n is negative. It returns io.EOF if the source ends first.
func (p *pump) copy(n int64) error {
	if n < 0 {
		n = math.MaxInt64
	}
	if p.small == nil {
		p.small = smallBuffers.Get().(*[smallBuffer]byte)
		p.buf = p.small[:]
	}
	for n > 0 {
		if p.splicer != nil {
			moved, err := p.splicer.move(n)
			p.moved, n = p.moved+moved, n-moved
			if err != nil {
				return err
			}
			continue
		}
		got, err := p.src.Read(p.buf[:min(n, int64(len(p.buf)))])
		if got > 0 {
			if _, err := p.Write(p.buf[:got]); err != nil {
				return err
			}
		}
		n -= int64(got)
		if err != nil {
			return err
		}
		if got == len(p.buf) {
			if p.splicer = newSplicer(p.dst, p.src); p.splicer == nil && got < largeBuffer {
				p.buf = make([]byte, largeBuffer)
			}
		}
	}
	return nil
}

func (p *pump) release() {
	if p.small != nil {
		smallBuffers.Put(p.small)
	}
	if p.splicer != nil {
		p.splicer.close()
	}
	p.small, p.buf, p.splicer = nil, nil, nil
}
