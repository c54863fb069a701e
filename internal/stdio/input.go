//go:build linux

package stdio

import (
	"errors"
	"fmt"
	"io"
	"os"
	"sync/atomic"

	"golang.org/x/sys/unix"

	"github.com/hutch-sandbox/hutch/internal/sys/fds"
)

// input feeds the guest's stdin.
type input struct {
	pipe    *os.File
	readEnd int // kept, to see how much the guest left unread
	failure atomic.Pointer[error]

	// These are used when the source is a file, which can be read in a way that stops on request.
	source        *os.File
	wake          int
	done          chan struct{}
	read, written int64
}

func (in *input) start(from io.Reader) {
	if file, ok := from.(*os.File); ok {
		if wake, err := unix.Eventfd(0, unix.EFD_CLOEXEC); err == nil {
			in.source, in.wake, in.done = file, wake, make(chan struct{})
		}
	}
	go func() {
		if in.done != nil {
			defer close(in.done)
		}
		defer func() { _ = in.pipe.Close() }()
		if in.source == nil || in.lend() {
			in.copy(from)
		}
	}()
}

// lend shows the guest the start of a pipe without taking it out, and takes out only what the guest
// has read. So a command that ignores its input, or reads a line, leaves the rest for the next one, as
// in `find | while read`. It goes a page at a time, and so hands a keen reader over to copy, by giving true.
func (in *input) lend() bool {
	const rounds, page, usualSize = 16, 4096, 64 << 10
	resize := func(size int) { _, _ = unix.FcntlInt(uintptr(in.readEnd), unix.F_SETPIPE_SZ, size) }
	for round := 0; round < rounds && await(in.source, unix.POLLIN, in.wake); round++ {
		if round == 0 {
			resize(page) // with one slot, the pipe is writable only when it is empty
			defer resize(usualSize)
		}
		var lent int64
		err := error(os.ErrClosed)
		control(in.source, func(from int) {
			control(in.pipe, func(to int) { lent, err = unix.Tee(from, to, chunk, unix.SPLICE_F_NONBLOCK) })
		})
		if err != nil || lent == 0 { // it is no pipe, or has ended
			return true
		}
		wanted := await(in.pipe, unix.POLLOUT, in.wake)
		if read := lent - in.unread(); read > 0 {
			control(in.source, func(fd int) {
				if waiting, _ := unix.IoctlGetUint32(fd, unix.TIOCINQ); waiting > 0 { // unless another reader took it
					_, _ = unix.Read(fd, make([]byte, read))
				}
			})
		}
		if !wanted {
			return false
		}
	}
	return true
}

func (in *input) copy(from io.Reader) {
	buffer := buffers.Get().(*[chunk]byte)
	defer buffers.Put(buffer)
	for in.source == nil || await(in.source, unix.POLLIN, in.wake) {
		n, err := from.Read(buffer[:])
		if in.source != nil && errors.Is(err, unix.EAGAIN) {
			continue
		}
		written, writeErr := in.pipe.Write(buffer[:n])
		in.read, in.written = in.read+int64(n), in.written+int64(written)
		if err != nil && err != io.EOF && writeErr == nil {
			err = fmt.Errorf("read the command's input: %w", err)
			in.failure.Store(&err)
		}
		if err != nil || writeErr != nil {
			return
		}
	}
}

// unread gives the number of bytes in the guest's pipe.
func (in *input) unread() int64 {
	waiting, _ := unix.IoctlGetUint32(in.readEnd, unix.TIOCINQ)
	return int64(waiting)
}

func (in *input) err() error {
	if err := in.failure.Load(); err != nil {
		return *err
	}
	return nil
}

// close stops reading. A file that can seek gets back what the guest did not read, so that the next
// command in a shell's `while read` loop finds it.
func (in *input) close() {
	if in.source != nil {
		_, _ = unix.Write(in.wake, []byte{1, 0, 0, 0, 0, 0, 0, 0})
	}
	_ = in.pipe.Close()
	if in.source != nil {
		<-in.done
		_, _ = in.source.Seek(-min(in.read, in.read-in.written+in.unread()), io.SeekCurrent)
	}
	fds.CloseAll(in.readEnd, in.wake)
}
