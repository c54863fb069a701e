//go:build unix

package stdio

import (
	"errors"
	"os"
	"time"

	"golang.org/x/sys/unix"
)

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

func awaitRoom(stream any) bool { return await(stream, unix.POLLOUT, -1) }

func brokenPipe(err error) bool { return errors.Is(err, unix.EPIPE) }

// source is the pipe or the pty that an output comes from.
type source struct{ from *os.File }

// end says that the command has ended, so that no read waits any more.
func (o *source) end() { _ = o.from.SetReadDeadline(time.Unix(1, 0)) }

// read gives the next output, and says whether that came after the command's end.
func (o *source) read(buffer []byte) (n int, late bool) {
	n, err := o.from.Read(buffer)
	if late = errors.Is(err, os.ErrDeadlineExceeded); late {
		control(o.from, func(fd int) { n, _ = unix.Read(fd, buffer) })
	}
	return n, late
}
