//go:build linux

package sockets

import (
	"maps"
	"net/netip"
	"os"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// A listener must outlive neither its decoy nor its name, and [Config.Open] misses one in flight on a unix socket.
// So each is entered in an epoll descriptor that nobody waits on. That does not keep it open, and lists it while it is.

// enrol enters a socket that is about to listen. The caller holds the lock.
func (n *Network) enrol(fd int) (err error) {
	if n.closed {
		return unix.ENETDOWN
	}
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
func (n *Network) addListeners(open map[uint64]string) error {
	if n.roll < 0 {
		return nil
	}
	text, err := os.ReadFile("/proc/self/fdinfo/" + strconv.Itoa(n.roll))
	for word := range strings.FieldsSeq(string(text)) {
		if number, ok := strings.CutPrefix(word, "ino:"); ok {
			inode, _ := strconv.ParseUint(number, 16, 64)
			if s := n.sockets[inode]; s != nil && s.listening { // if listen has failed, the host's own copy keeps it there
				open[inode] = ""
			}
		}
	}
	return err
}

// absence is how long a UDP socket that no process held counts as closed. It may only have been in flight.
const absence = 100 * time.Millisecond

// findAbsent marks the UDP sockets at an address that the guest has closed. They would take the datagrams of others,
// and the host's copy would wake an epoll set that they were in.
func (n *Network) findAbsent(to netip.AddrPort) {
	n.mu.Lock()
	links := map[*Socket]string{}
	for _, s := range n.takers(UDP, to) {
		if !s.absent() {
			links[s] = s.link
		}
	}
	n.mu.Unlock()
	maps.DeleteFunc(links, func(s *Socket, link string) bool { return n.config.At(link) == s.inode })
	if len(links) == 0 {
		return
	}
	open := n.config.Open()
	n.mu.Lock()
	defer n.mu.Unlock()
	for s, link := range links {
		if s.link == link { // or else it has made a call meanwhile
			s.link, s.absentUntil = open[s.inode], time.Now().Add(absence)
		}
	}
}

// absent says that a socket has just been looked for in vain. The caller holds the lock.
func (s *Socket) absent() bool { return s.link == "" && time.Now().Before(s.absentUntil) }
