//go:build unix && !linux

package stdio

import (
	"os"
	"time"

	"golang.org/x/sys/unix"
)

// readable waits a moment for input.
func readable(file *os.File) bool {
	const moment = 20 * time.Millisecond
	raw, err := file.SyscallConn()
	n := 0
	if err != nil || raw.Control(func(fd uintptr) {
		if fd >= 1024 {
			n, err = unix.Poll([]unix.PollFd{{Fd: int32(fd), Events: unix.POLLIN}}, int(moment.Milliseconds()))
			return
		}
		var set unix.FdSet // on macOS, poll does not work for a terminal
		set.Set(int(fd))
		timeout := unix.NsecToTimeval(moment.Nanoseconds())
		n, err = unix.Select(int(fd)+1, &set, nil, nil, &timeout)
	}) != nil {
		return true // the read will say what is wrong
	}
	return n > 0 || err != nil && err != unix.EINTR
}

// interrupt has nothing to do, since a read follows only on readable.
func interrupt(*os.File) {}
