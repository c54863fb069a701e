package stdio

import (
	"errors"
	"fmt"
	"io"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hutch-sandbox/hutch/internal/sys/mask"
)

// Relay joins a guest's descriptors to the caller's streams.
type Relay struct {
	// Guest holds the guest's stdin, stdout and stderr. nil stands for /dev/null.
	Guest [3]*os.File

	theirs   []*os.File // to close once the guest has them
	input    *input
	outputs  []*output
	terminal *terminal
	masker   *mask.Masker
	killed   <-chan struct{}

	remaining atomic.Int64 // bytes of output
	truncated atomic.Bool
	abandoned atomic.Bool
	pumps     sync.WaitGroup
}

// Guest describes whoever holds the far ends of a [Relay].
type Guest struct {
	UID, GID int    // own the pipes on Linux, so that the guest can reopen /dev/stdout
	PTY      [2]int // the master and the slave, if the shape needs one. The Relay takes them over
}

// New makes the pipes. The caller must call [Relay.Close].
func New(shape Shape, guest Guest) (*Relay, error) {
	r := new(Relay)
	var slave *os.File
	if shape.NeedsPTY() {
		var master *os.File
		r.terminal, master, slave = newTerminal(shape, guest.PTY)
		r.outputs = append(r.outputs, &output{source: source{from: master}, stream: 0})
	}
	for i := range r.Guest {
		switch {
		case shape.Terminal[i]:
			r.Guest[i] = slave
			continue
		case i == 0 && !shape.Input:
			continue
		case i == 2 && shape.Merged:
			r.Guest[2] = r.Guest[1]
			continue
		}
		ours, theirs, err := guest.pipe(i)
		if err != nil {
			r.Close()
			return nil, fmt.Errorf("make a pipe: %w", err)
		}
		r.Guest[i] = theirs
		if i == 0 {
			r.input = &input{pipe: ours, readEnd: theirs}
		} else {
			r.outputs, r.theirs = append(r.outputs, &output{source: source{from: ours}, stream: i}), append(r.theirs, theirs)
		}
	}
	return r, nil
}

// Attach connects the caller's terminal, if there is one. It comes before the guest starts.
func (r *Relay) Attach(s Streams) error {
	if r.terminal == nil {
		return nil
	}
	return r.terminal.attach(s)
}

// Handed closes the host's copies of the guest's output descriptors.
func (r *Relay) Handed() {
	for _, file := range r.theirs {
		_ = file.Close()
	}
	r.theirs = nil
}

// Mask has the output and its tail masked, unless m is nil. It comes before [Relay.Start]. Output that ends once killed
// is closed may have been cut within a value.
func (r *Relay) Mask(m *mask.Masker, killed <-chan struct{}) { r.masker, r.killed = m, killed }

// Start begins copying. Once more than limit bytes of output have come, it calls exceeded and drops the rest.
func (r *Relay) Start(s Streams, limit int64, exceeded func()) {
	r.remaining.Store(limit)
	for _, out := range r.outputs {
		to := [...]io.Writer{nil, s.Stdout, s.Stderr}[out.stream]
		if to == nil {
			to = r.terminal.writer()
		}
		r.pumps.Go(func() { out.relay(r, to, exceeded) })
	}
	if r.input != nil {
		r.input.start(s.Stdin)
	}
	if r.terminal != nil {
		r.terminal.start()
	}
}

// Drain waits until the output of a command that has ended is delivered. Once hurry is closed, a writer
// that blocks is given up on after a short grace.
func (r *Relay) Drain(hurry <-chan struct{}) error {
	for _, out := range r.outputs {
		out.end()
	}
	done := make(chan struct{})
	go func() { r.pumps.Wait(); close(done) }()
	select {
	case <-done:
	case <-hurry:
		select {
		case <-done:
		case <-time.After(time.Second):
			r.abandoned.Store(true)
			r.truncated.Store(true)
			return nil
		}
	}
	var errs []error
	for _, out := range r.outputs {
		errs = append(errs, out.failure)
	}
	if r.input != nil {
		errs = append(errs, r.input.err())
	}
	return errors.Join(errs...)
}

// Truncated says whether output was dropped.
func (r *Relay) Truncated() bool { return r.truncated.Load() }

// Tail gives the last few thousand bytes of each output, after [Relay.Drain].
func (r *Relay) Tail() (text string) {
	if r.abandoned.Load() {
		return ""
	}
	for _, out := range r.outputs {
		text += string(out.tail) + "\n"
	}
	return text
}

// Stopped is called when the guest has stopped. It says whether the guest should now continue.
func (r *Relay) Stopped() bool { return r.terminal != nil && r.terminal.stopped() }

// Close stops reading the caller's input, restores its terminal, and releases every descriptor.
func (r *Relay) Close() {
	r.Handed()
	if r.input != nil {
		r.input.close()
	}
	if r.terminal != nil {
		r.terminal.close()
	}
	for _, out := range r.outputs {
		_ = out.from.Close()
	}
}
