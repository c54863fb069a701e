//go:build (linux || darwin) && (amd64 || arm64)

package embedded

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"runtime"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/hutch-sandbox/hutch/internal/guest/wire"
	"github.com/hutch-sandbox/hutch/internal/sys/spin"
)

// platform is Node's name for the system.
const platform = runtime.GOOS

func kernelRelease() (string, error) {
	var system unix.Utsname
	err := unix.Uname(&system)
	return unix.ByteSliceToString(system.Release[:]), err
}

func chdir(name string) error { return os.Chdir(name) }

// The guest has one thread of its own, and makes its system calls directly:
// going through Go's poller would add a thread switch to every message.

// A lineReader splits the host's messages. The host keeps them short.
type lineReader struct {
	buf     []byte
	spinner spin.Spinner
	bell    bell
}

func (*lineReader) open() error { return nil }

// next returns a line, which lasts until the next call. It may instead return
// nil: early, or after about timeout milliseconds.
func (r *lineReader) next(timeout float64) ([]byte, error) {
	const fd = wire.Descriptor
	wait := -1
	if !math.IsInf(timeout, 1) {
		wait = int(math.Ceil(min(timeout, math.MaxInt32)))
	}
	for searched := 0; ; {
		if i := bytes.IndexByte(r.buf[searched:], '\n'); i >= 0 {
			line := r.buf[:searched+i]
			r.buf = r.buf[searched+i+1:]
			return line, nil
		}
		searched = len(r.buf)
		// Waiting in read would also wake the guest each time that the host reads.
		ready := timeout >= 1 && r.spinner.Ready(fd)
		if !ready && !await(fd, unix.POLLIN, wait, r.bell.pipe[0]) {
			return nil, nil
		}
		if cap(r.buf)-len(r.buf) < 1<<10 {
			r.buf = slices.Grow(r.buf, 16<<10)
		}
		if err := r.fill(); err != nil {
			return nil, err
		}
	}
}

// raw returns so many bytes, whatever they are, and drops the newline after them.
func (r *lineReader) raw(size int) ([]byte, error) {
	r.buf = append(make([]byte, 0, size+1), r.buf...)
	for len(r.buf) <= size {
		await(wire.Descriptor, unix.POLLIN, -1, 0)
		if err := r.fill(); err != nil {
			return nil, err
		}
	}
	data := r.buf[:size]
	r.buf = slices.Clone(r.buf[size+1:])
	return data, nil
}

// fill reads once, into the room that the buffer has.
func (r *lineReader) fill() error {
	n, err := unix.Read(wire.Descriptor, r.buf[len(r.buf):cap(r.buf)])
	switch {
	case errors.Is(err, unix.EINTR), errors.Is(err, unix.EAGAIN):
	case err != nil:
		return err
	case n == 0:
		return io.EOF
	default:
		r.buf = r.buf[:len(r.buf)+n]
	}
	return nil
}

// A bell ends every wait for a line from when it is rung until it is silenced. Its pipe holds a byte meanwhile.
type bell struct{ pipe [2]int }

func (b *bell) open() error {
	if err := unix.Pipe(b.pipe[:]); err != nil {
		return fmt.Errorf("make a pipe: %w", err)
	}
	return nil
}

func (b *bell) ring() { writeAll(b.pipe[1], "!") }

func (b *bell) silence() { _, _ = unix.Read(b.pipe[0], make([]byte, 1)) }

// writeAll writes text at once, with no buffer to be lost in a kill. It gives
// up if nobody is reading any more.
func writeAll(fd int, text string) {
	for data := []byte(text); len(data) > 0; {
		n, err := unix.Write(fd, data)
		switch {
		case err == nil:
			data = data[n:]
		case errors.Is(err, unix.EAGAIN):
			await(fd, unix.POLLOUT, -1, 0)
		case !errors.Is(err, unix.EINTR):
			return
		}
	}
}

// await reports whether fd became ready within timeout milliseconds. It
// returns early if interrupt, unless that is 0, becomes readable.
func await(fd int, event int16, timeout, interrupt int) bool {
	fds := []unix.PollFd{{Fd: int32(fd), Events: event}, {Fd: int32(interrupt), Events: unix.POLLIN}}
	if interrupt == 0 {
		fds = fds[:1]
	}
	n, _ := unix.Poll(fds, timeout)
	return n > 0 && fds[0].Revents != 0
}
