//go:build unix

package sidecar

import (
	"cmp"
	"errors"
	"io"
	"os"
	"runtime"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/hutch-sandbox/hutch/internal/guest/bridge"
	"github.com/hutch-sandbox/hutch/internal/stdio"
	"github.com/hutch-sandbox/hutch/internal/sys/spin"
)

// directPipes is a stream with a pipe or a socket for each direction. Go's poller wakes a thread whenever the client
// has read or written, even if nobody waits for that. So it has only a copy of the input, and not during a series of calls.
type directPipes struct {
	in, out end
	spinner spin.Spinner
	awaited uint

	mu     sync.Mutex
	polled *os.File // the copy, or nil
}

var _ bridge.Direct = (*directPipes)(nil)

// streamOver takes over two files.
func streamOver(in, out *os.File) io.ReadWriteCloser {
	return &directPipes{in: newEnd(in), out: newEnd(out)}
}

func (p *directPipes) Read(data []byte) (int, error) {
	for {
		n, err := p.in.try(unix.Read, data)
		switch {
		case n == 0 && err == nil:
			return 0, io.EOF
		case !errors.Is(err, unix.EAGAIN):
			return n, err
		}
		if polled := p.poll(); polled != nil {
			return polled.Read(data)
		}
		p.in.await(unix.POLLIN, closedCheck)
	}
}

// poll gives the poller a copy of the input, unless this process is out of descriptors.
func (p *directPipes) poll() *os.File {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.polled == nil {
		_ = p.in.raw.Control(func(fd uintptr) {
			if copied, err := unix.FcntlInt(fd, unix.F_DUPFD_CLOEXEC, 3); err == nil {
				p.polled = os.NewFile(uintptr(copied), p.in.Name())
			}
		})
	}
	return p.polled
}

func (p *directPipes) unpoll() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.polled != nil {
		_ = p.polled.Close()
		p.polled = nil
	}
}

// Await does not spin, since the client and the guest may both need a processor.
func (p *directPipes) Await() (ready bool) {
	p.unpoll()
	// Go's monitor preempts a goroutine that has not yielded for 10ms, and then wakes every 20µs for a while.
	if p.awaited++; p.awaited%32 == 0 {
		runtime.Gosched()
	}
	_ = p.in.raw.Control(func(fd uintptr) { ready = p.spinner.Ready(int(fd)) })
	return ready || p.in.await(unix.POLLIN, time.Millisecond)
}

func (p *directPipes) TryWrite(data []byte) int {
	n, _ := p.out.try(unix.Write, data) // Write meets the same error
	return n
}

func (p *directPipes) Write(data []byte) (written int, _ error) {
	for {
		n, err := p.out.try(unix.Write, data[written:])
		if written += n; written == len(data) {
			return written, nil
		} else if err != nil && !errors.Is(err, unix.EAGAIN) {
			return written, err
		}
		p.out.await(unix.POLLOUT, closedCheck)
	}
}

func (p *directPipes) Close() error {
	defer p.unpoll()
	return errors.Join(p.in.Close(), p.out.Close())
}

// closedCheck is how soon a wait outside the poller learns that the stream is closed.
const closedCheck = 100 * time.Millisecond

// An end is one direction of the stream. Its calls never wait.
type end struct {
	*os.File
	raw syscall.RawConn
}

func newEnd(file *os.File) end {
	stdio.Enlarge(file, 256<<10) // so that a piece of output passes in one write
	raw, _ := file.SyscallConn() // it fails only for a nil file
	_ = raw.Control(func(fd uintptr) {
		_ = unix.SetNonblock(int(fd), true) // if this fails, so does all else
	})
	return end{file, raw}
}

func (e end) try(call func(int, []byte) (int, error), data []byte) (n int, err error) {
	closed := e.raw.Control(func(fd uintptr) { n, err = call(int(fd), data) })
	return max(n, 0), cmp.Or(closed, err)
}

// await holds its thread until one of the events comes, and reports whether it did in time.
func (e end) await(events int16, patience time.Duration) (ready bool) {
	_ = e.raw.Control(func(fd uintptr) { // if it is closed, try says so
		n, _ := unix.Poll([]unix.PollFd{{Fd: int32(fd), Events: events}}, int(patience.Milliseconds()))
		ready = n > 0
	})
	return ready
}
