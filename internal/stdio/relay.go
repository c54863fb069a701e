//go:build linux

package stdio

import (
	"errors"
	"fmt"
	"io"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"github.com/hutch-sandbox/hutch/internal/sys/fds"
)

// Relay joins a guest's descriptors to the caller's streams.
type Relay struct {
	// Guest holds the guest's stdin, stdout and stderr. -1 stands for /dev/null.
	Guest [3]int

	theirs   []int // to close once the guest has them
	input    *input
	outputs  []*output
	terminal *terminal

	remaining atomic.Int64 // bytes of output
	truncated atomic.Bool
	abandoned atomic.Bool
	pumps     sync.WaitGroup
}

// control calls use with the descriptor of a stream that is an open file.
func control(stream any, use func(fd int)) {
	if file, ok := stream.(*os.File); ok && file != nil {
		if raw, err := file.SyscallConn(); err == nil {
			_ = raw.Control(func(fd uintptr) { use(int(fd)) })
		}
	}
}

// await waits for an event on a stream. It gives false if the stream is no file, or once wake is readable.
func await(stream any, event int16, wake int) (happened bool) {
	control(stream, func(fd int) {
		fds := []unix.PollFd{{Fd: int32(fd), Events: event}, {Fd: int32(wake), Events: unix.POLLIN}}
		for _, err := unix.Poll(fds, -1); errors.Is(err, unix.EINTR); {
			_, err = unix.Poll(fds, -1)
		}
		happened = fds[1].Revents == 0
	})
	return happened
}

func isNull(stream any) (null bool) {
	control(stream, func(fd int) {
		var stat unix.Stat_t
		null = unix.Fstat(fd, &stat) == nil && stat.Mode&unix.S_IFMT == unix.S_IFCHR && stat.Rdev == unix.Mkdev(1, 3)
	})
	return null
}

func isPipe(stream any) (pipe bool) {
	control(stream, func(fd int) {
		var stat unix.Stat_t
		pipe = unix.Fstat(fd, &stat) == nil && stat.Mode&unix.S_IFMT == unix.S_IFIFO
	})
	return pipe
}

// New makes the pipes, owned by the guest's user so that it can reopen /dev/stdout. It takes over pty,
// the master and slave, if shape needs one. The caller must call [Relay.Close].
func New(shape Shape, pty [2]int, uid, gid int) (*Relay, error) {
	r := &Relay{Guest: [3]int{-1, -1, -1}}
	if shape.NeedsPTY() {
		r.terminal = &terminal{shape: shape, master: fds.Pollable(pty[0], "pty"), slave: pty[1], outer: -1, probe: -1}
		r.outputs = append(r.outputs, &output{from: r.terminal.master, stream: 0})
	}
	for i := range r.Guest {
		switch {
		case shape.Terminal[i]:
			r.Guest[i] = pty[1]
			continue
		case i == 0 && !shape.Input:
			continue
		case i == 2 && shape.Merged:
			r.Guest[2] = r.Guest[1]
			continue
		}
		var ends [2]int
		if err := unix.Pipe2(ends[:], unix.O_CLOEXEC); err != nil {
			r.Close()
			return nil, fmt.Errorf("make a pipe: %w", err)
		}
		if uid != os.Geteuid() {
			_ = unix.Fchown(ends[0], uid, gid) // without it, only reopening fails
		}
		if i == 0 {
			r.Guest[0], r.input = ends[0], &input{pipe: fds.Pollable(ends[1], "stdin"), readEnd: ends[0], wake: -1}
		} else {
			r.Guest[i], r.theirs = ends[1], append(r.theirs, ends[1])
			r.outputs = append(r.outputs, &output{from: fds.Pollable(ends[0], "output"), stream: i})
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
	fds.CloseAll(r.theirs...)
	r.theirs = nil
}

// Start begins copying. Once more than limit bytes of output have come, it calls exceeded and drops the rest.
func (r *Relay) Start(s Streams, limit int64, exceeded func()) {
	r.remaining.Store(limit)
	for _, out := range r.outputs {
		to := [...]io.Writer{nil, s.Stdout, s.Stderr}[out.stream]
		if to == nil {
			to = r.terminal.screen
		}
		r.pumps.Go(func() { out.pump(r, to, exceeded) })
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
		_ = out.from.SetReadDeadline(time.Unix(1, 0))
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
