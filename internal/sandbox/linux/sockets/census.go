//go:build linux

package sockets

import (
	"os"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// A listener must not outlive its decoy, and a guest can hide one from [Config.Open], in flight on a unix socket.
// So each is entered in an epoll descriptor that nobody waits on. That does not keep it open, and lists it while it is.

// enrol enters a socket that is about to listen. The caller holds the lock.
func (n *Network) enrol(fd int) (err error) {
	if n.roll < 0 {
		if n.roll, err = unix.EpollCreate1(unix.EPOLL_CLOEXEC); err != nil {
			return shortage(err)
		}
	}
	if err = unix.EpollCtl(n.roll, unix.EPOLL_CTL_ADD, fd, new(unix.EpollEvent)); err == unix.EEXIST {
		return nil
	}
	return err
}

// addListeners adds the inodes of the listeners that are open. The caller holds the lock.
func (n *Network) addListeners(open map[uint64]bool) error {
	if n.roll < 0 {
		return nil
	}
	text, err := os.ReadFile("/proc/self/fdinfo/" + strconv.Itoa(n.roll))
	for word := range strings.FieldsSeq(string(text)) {
		if number, ok := strings.CutPrefix(word, "ino:"); ok {
			inode, _ := strconv.ParseUint(number, 16, 64)
			open[inode] = true
		}
	}
	return err
}
