//go:build linux

package broker

import (
	"golang.org/x/sys/unix"

	"github.com/hutch-sandbox/hutch/internal/sys/fds"
)

// copySocket gives a descriptor for the call's socket, or -1.
func (c socketCall) copySocket() int {
	if c.socket != nil {
		if fd := c.socket.Copy(); fd >= 0 {
			return fd
		}
	}
	return c.takeSocket()
}

// takeSocket copies the caller's descriptor. It gives -1 where the host may not, as in a default container.
func (c socketCall) takeSocket() int {
	pidfd, err := unix.PidfdOpen(c.Thread, unix.O_EXCL) // PIDFD_THREAD, from Linux 6.9
	if err != nil {
		pidfd, err = unix.PidfdOpen(int(readTable(c.Proc("status")).number("Tgid", 10)), 0)
	}
	if err != nil {
		return -1
	}
	defer fds.CloseAll(pidfd)
	if !c.Waiting() {
		return -1
	}
	fd, err := unix.PidfdGetfd(pidfd, c.Int(0), 0)
	if err != nil {
		return -1
	}
	var stat unix.Stat_t
	if unix.Fstat(fd, &stat) != nil || stat.Mode&unix.S_IFMT != unix.S_IFSOCK || stat.Ino != c.inode { // the guest has put another there
		fds.CloseAll(fd)
		return -1
	}
	return fd
}
