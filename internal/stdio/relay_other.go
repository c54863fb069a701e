//go:build !linux

package stdio

import (
	"io"
	"os"
	"sync/atomic"
	"time"
)

func (Guest) pipe(descriptor int) (ours, theirs *os.File, err error) {
	from, to, err := os.Pipe()
	if descriptor == 0 {
		return to, from, err
	}
	return from, to, err
}

func isNull(stream any) bool {
	file, ok := stream.(*os.File)
	return ok && file != nil && file.Name() == os.DevNull
}

// stopper ends a wait for input.
type stopper struct{ stopped atomic.Bool }

func (*stopper) open() bool { return true }

func (s *stopper) signal() { s.stopped.Store(true) }

func (in *input) awaitSource() bool {
	for !in.stop.stopped.Load() {
		if readable(in.source) {
			return true
		}
	}
	return false
}

func (in *input) leaveSource() {
	for deadline := time.Now().Add(time.Second); time.Now().Before(deadline); {
		interrupt(in.source)
		select {
		case <-in.done:
			return
		case <-time.After(5 * time.Millisecond):
		}
	}
}

// Only Linux can move or show a pipe's content without reading it.
func (*input) lend() bool                { return true }
func canSplice(any) bool                 { return false }
func (*output) splice(*Relay, io.Writer) {}

// Enlarge grows a pipe on Linux, and does nothing here.
func Enlarge(any, int) {}

// Only on Linux does a guest get a pty. Here a terminal is relayed by pipes, so there is never one of these.
type terminal struct{}

func isTerminal(any) bool                                             { return false }
func newTerminal(Shape, [2]int) (t *terminal, master, slave *os.File) { return nil, nil, nil }
func (*terminal) attach(Streams) error                                { return nil }
func (*terminal) writer() io.Writer                                   { return nil }
func (*terminal) start()                                              {}
func (*terminal) beforeOutput()                                       {}
func (*terminal) stopped() bool                                       { return false }
func (*terminal) close()                                              {}

// Suspend does nothing: a process that is stopped would enforce no limit.
func Suspend(int) {}
