package stdio

import (
	"errors"
	"fmt"
	"io"
	"sync"
	"syscall"
	"time"
)

const (
	chunk    = 128 << 10
	tailSize = 4 << 10
	// splicedPipe is how much output makes it worth splicing, and the size that both pipes then get.
	splicedPipe = 1 << 20
	// drainLimit is more than a pipe holds. It bounds the last reads when another command of the same
	// session has got hold of the pipe and keeps writing.
	drainLimit = 2 << 20

	// How long a few bytes are held back because they may start a masked value. A terminal echoes keys.
	pipePatience     = time.Second
	terminalPatience = 30 * time.Millisecond
)

var buffers = sync.Pool{New: func() any { return new([chunk]byte) }}

// output is a pipe or pty that the guest writes to.
type output struct {
	source
	stream  int // 1 or 2, or 0 for the pty
	tail    []byte
	failure error
}

// A sink takes a stream on its way to the caller.
type sink struct {
	*output
	relay *Relay
	to    io.Writer
}

func (s sink) Write(data []byte) (int, error) {
	s.remember(data)
	if s.relay.terminal != nil {
		s.relay.terminal.beforeOutput()
	}
	if s.relay.abandoned.Load() || !s.deliver(s.to, data) {
		return 0, io.ErrClosedPipe
	}
	return len(data), nil
}

// relay copies the stream to its end.
func (o *output) relay(r *Relay, to io.Writer, exceeded func()) {
	if r.masker == nil {
		o.pump(r, sink{o, r, to}, to, exceeded)
		return
	}
	patience := pipePatience
	if o.stream == 0 {
		patience = terminalPatience
	}
	masked := r.masker.Writer(sink{o, r, to}, patience)
	o.pump(r, masked, nil, exceeded)
	select { // the sink has kept any error
	case <-r.killed:
		_ = masked.Cut()
	default:
		_ = masked.Close()
	}
}

// pump copies to w. Most of a long stream may go straight to the caller's writer instead, unless that is nil.
func (o *output) pump(r *Relay, w, to io.Writer, exceeded func()) {
	small := make([]byte, 512) // most commands print little, and never need a large buffer
	buffer, drained, passed, splicing := small, 0, int64(0), false
	for drained < drainLimit && !r.abandoned.Load() {
		n, late := o.read(buffer)
		if late {
			drained += n
		}
		if n <= 0 {
			return
		}
		data := buffer[:n]
		over := -r.remaining.Add(-int64(n))
		if over > 0 {
			data = data[:int64(n)-min(over, int64(n))]
			r.truncated.Store(true)
			exceeded()
		}
		if _, err := w.Write(data); err != nil || over > 0 {
			return
		}
		if n == len(small) && len(buffer) == len(small) {
			large := buffers.Get().(*[chunk]byte)
			defer buffers.Put(large)
			buffer = large[:]
			Enlarge(o.from, 2*chunk)
		}
		passed += int64(n)
		if passed >= splicedPipe && passed-int64(n) < splicedPipe && o.stream != 0 && canSplice(to) {
			splicing, buffer = true, buffer[:min(len(buffer), tailSize)]
			Enlarge(o.from, splicedPipe) // with less room the three processes take turns, and none overlaps
			Enlarge(to, splicedPipe)
		}
		if splicing && drained == 0 {
			o.splice(r, to)
		}
	}
}

// deliver writes data. If that fails it closes the pipe, and the guest gets SIGPIPE as it would have.
func (o *output) deliver(to io.Writer, data []byte) bool {
	if len(data) == 0 {
		return true
	}
	n, err := to.Write(data)
	for errors.Is(err, syscall.EAGAIN) && awaitRoom(to) { // a process that shares the file made it non-blocking
		data = data[n:]
		n, err = to.Write(data)
	}
	if err == nil {
		return true
	}
	if !brokenPipe(err) && !errors.Is(err, io.ErrClosedPipe) {
		o.failure = fmt.Errorf("deliver the command's output: %w", err)
	}
	_ = o.from.Close()
	return false
}

func (o *output) remember(data []byte) {
	data = data[max(0, len(data)-tailSize):]
	keep := min(len(o.tail), tailSize-len(data))
	o.tail = append(o.tail[:copy(o.tail, o.tail[len(o.tail)-keep:])], data...)
}
