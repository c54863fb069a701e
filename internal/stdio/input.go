//go:build linux

package stdio

import (
	"errors"
	"fmt"
	"io"
	"os"
	"sync/atomic"

	"golang.org/x/sys/unix"

	"github.com/hutch-sandbox/hutch/internal/puppet"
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
		defer func() { _ = in.pipe.Close() }()
		if in.done != nil {
			defer close(in.done)
		}
		buffer := buffers.Get().(*[chunk]byte)
		defer buffers.Put(buffer)
		for in.ready() {
			n, err := from.Read(buffer[:])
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
	}()
}

// ready waits until a file has something to read, and says whether it is still wanted.
func (in *input) ready() bool {
	wanted := true
	control(in.source, func(fd int) {
		fds := []unix.PollFd{{Fd: int32(fd), Events: unix.POLLIN}, {Fd: int32(in.wake), Events: unix.POLLIN}}
		for _, err := unix.Poll(fds, -1); errors.Is(err, unix.EINTR); {
			_, err = unix.Poll(fds, -1)
		}
		wanted = fds[1].Revents == 0
	})
	return wanted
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
	_ = in.pipe.Close()
	if in.source != nil {
		_, _ = unix.Write(in.wake, []byte{1, 0, 0, 0, 0, 0, 0, 0})
		<-in.done
		waiting, _ := unix.IoctlGetUint32(in.readEnd, unix.TIOCINQ)
		_, _ = in.source.Seek(-min(in.read, in.read-in.written+int64(waiting)), io.SeekCurrent)
	}
	puppet.CloseAll(in.readEnd, in.wake)
}
