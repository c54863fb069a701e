package cell

import (
	"errors"
	"fmt"
	"io"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hutch-sandbox/hutch/internal/stdio"
)

// Relay is [stdio.Relay] with only the pipes that every system has.
type Relay struct {
	guest   [3]*os.File // stdin is nil if there is nothing to read
	input   *os.File
	outputs []*output

	source  *os.File      // the caller's input, if it is a file
	fed     chan struct{} // closed when that is no longer read
	closed  atomic.Bool
	failure atomic.Pointer[error] // in reading the input

	remaining                   atomic.Int64 // bytes of output
	ended, truncated, abandoned atomic.Bool
	pumps                       sync.WaitGroup
}

type output struct {
	from    *os.File
	turns   atomic.Int64 // odd during a read
	tail    []byte
	failure error
}

const (
	chunk    = 64 << 10
	tailSize = 4 << 10
	// These two end the output of a command that has ended, if another process has got hold of its pipe.
	drainLimit = 2 << 20
	drainPause = time.Second
)

func newRelay(shape stdio.Shape) (*Relay, error) {
	r := new(Relay)
	for i := range r.guest {
		if i == 0 && !shape.Input {
			continue
		} else if i == 2 && shape.Merged {
			r.guest[2] = r.guest[1]
			continue
		}
		from, to, err := os.Pipe()
		switch {
		case err != nil:
			r.Close()
			return nil, fmt.Errorf("make a pipe: %w", err)
		case i == 0:
			r.guest[0], r.input = from, to
		default:
			r.guest[i], r.outputs = to, append(r.outputs, &output{from: from})
		}
	}
	return r, nil
}

// handed closes the host's copies of the guest's ends.
func (r *Relay) handed() {
	for _, file := range r.guest {
		_ = file.Close() // harmless if it is nil or closed
	}
}

// Start begins copying. Once more than limit bytes of output have come, it calls exceeded and drops the rest.
func (r *Relay) Start(s stdio.Streams, limit int64, exceeded func()) {
	r.remaining.Store(limit)
	for i, out := range r.outputs {
		r.pumps.Go(func() { r.pump(out, [...]io.Writer{s.Stdout, s.Stderr}[i], exceeded) })
	}
	if r.input != nil {
		r.source, _ = s.Stdin.(*os.File)
		r.fed = make(chan struct{})
		go r.feed(s.Stdin)
	}
}

func (r *Relay) feed(from io.Reader) {
	defer close(r.fed)
	defer func() { _ = r.input.Close() }()
	for buffer := make([]byte, chunk); !r.closed.Load(); {
		if r.source != nil && !readable(r.source) {
			continue
		}
		n, err := from.Read(buffer)
		if n > 0 {
			if _, err := r.input.Write(buffer[:n]); err != nil {
				return
			}
		}
		if err != nil {
			if err != io.EOF {
				err = fmt.Errorf("read the command's input: %w", err)
				r.failure.Store(&err)
			}
			return
		}
	}
}

func (r *Relay) pump(o *output, to io.Writer, exceeded func()) {
	defer func() { _ = o.from.Close() }() // the guest's next write then fails, as it would have
	buffer := make([]byte, chunk)
	for drained := 0; drained < drainLimit && !r.abandoned.Load(); {
		o.turns.Add(1)
		n, _ := o.from.Read(buffer)
		o.turns.Add(1)
		if n == 0 {
			return
		}
		if r.ended.Load() {
			drained += n
		}
		over := min(-r.remaining.Add(-int64(n)), int64(n))
		if over > 0 {
			n -= int(over)
			r.truncated.Store(true)
			exceeded()
		}
		o.tail = append(o.tail, buffer[max(0, n-tailSize):n]...)
		o.tail = o.tail[max(0, len(o.tail)-tailSize):]
		if _, err := to.Write(buffer[:n]); err != nil || over > 0 {
			if err != nil && !errors.Is(err, io.ErrClosedPipe) && !brokenPipe(err) {
				o.failure = fmt.Errorf("deliver the command's output: %w", err)
			}
			return
		}
	}
}

// Drain waits until the output of a command that has ended is delivered. Once hurry is closed, a writer
// that blocks is given up on after a short grace.
func (r *Relay) Drain(hurry <-chan struct{}) error {
	r.ended.Store(true)
	done := make(chan struct{})
	go func() { r.pumps.Wait(); close(done) }()
	tick := time.NewTicker(drainPause / 4)
	defer tick.Stop()
	var giveUp <-chan time.Time
	var turns, idle [2]int64
	for {
		select {
		case <-done:
			var errs []error
			for _, out := range r.outputs {
				errs = append(errs, out.failure)
			}
			if err := r.failure.Load(); err != nil {
				errs = append(errs, *err)
			}
			return errors.Join(errs...)
		case <-hurry:
			hurry, giveUp = nil, time.After(time.Second)
		case <-giveUp:
			r.abandoned.Store(true)
			r.truncated.Store(true)
			return nil
		case <-tick.C:
			for i, out := range r.outputs {
				if now := out.turns.Load(); now != turns[i] || now%2 == 0 {
					turns[i], idle[i] = now, 0
				} else if idle[i]++; idle[i] == 4 {
					_ = out.from.Close()
				}
			}
		}
	}
}

// Truncated says whether output was dropped.
func (r *Relay) Truncated() bool { return r.truncated.Load() }

// Tail gives the last few thousand bytes of each output, after [Relay.Drain].
func (r *Relay) Tail() (text string) {
	for i := 0; i < len(r.outputs) && !r.abandoned.Load(); i++ {
		text += string(r.outputs[i].tail) + "\n"
	}
	return text
}

// Stopped is false, since there is no terminal whose Ctrl-Z could have stopped the guest.
func (*Relay) Stopped() bool { return false }

// Close stops reading the caller's input, and releases every descriptor.
func (r *Relay) Close() {
	r.closed.Store(true)
	r.handed()
	_ = r.input.Close()
	for _, out := range r.outputs {
		_ = out.from.Close()
	}
	for deadline := time.Now().Add(time.Second); r.source != nil && time.Now().Before(deadline); {
		interrupt(r.source)
		select {
		case <-r.fed:
			return
		case <-time.After(5 * time.Millisecond):
		}
	}
}
