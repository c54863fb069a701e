package stdio

import (
	"io"
	"os"

	"golang.org/x/sys/unix"

	"github.com/hutch-sandbox/hutch/internal/sys/fds"
)

// stopper is an eventfd, which ends a wait for input.
type stopper struct{ wake int }

func (s *stopper) open() bool {
	var err error
	s.wake, err = unix.Eventfd(0, unix.EFD_CLOEXEC)
	return err == nil
}

func (s *stopper) signal() { _, _ = unix.Write(s.wake, []byte{1, 0, 0, 0, 0, 0, 0, 0}) }

func (in *input) awaitSource() bool { return await(in.source, unix.POLLIN, in.stop.wake) }

// leaveSource waits for the reading to end. A file that can seek gets back what the guest did not read, so that the
// next command in a shell's `while read` loop finds it.
func (in *input) leaveSource() {
	<-in.done
	_, _ = in.source.Seek(-min(in.read, in.read-in.written+in.unread()), io.SeekCurrent)
	fds.CloseAll(in.stop.wake)
}

// lend shows the guest the start of a pipe without taking it out, and takes out only what the guest
// has read. So a command that ignores its input, or reads a line, leaves the rest for the next one, as
// in `find | while read`. It goes a page at a time, and so hands a keen reader over to copy, by giving true.
func (in *input) lend() bool {
	const rounds, page, usualSize = 16, 4096, 64 << 10
	resize := func(size int) { _, _ = unix.FcntlInt(in.readEnd.Fd(), unix.F_SETPIPE_SZ, size) }
	for round := 0; round < rounds && in.awaitSource(); round++ {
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
		wanted := await(in.pipe, unix.POLLOUT, in.stop.wake)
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

// unread gives the number of bytes in the guest's pipe.
func (in *input) unread() int64 {
	waiting, _ := unix.IoctlGetUint32(int(in.readEnd.Fd()), unix.TIOCINQ)
	return int64(waiting)
}
