//go:build linux

package sockets

import (
	"net/netip"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/hutch-sandbox/hutch/internal/sys/fds"
)

// The pump reads what a guest writes to a paired socket with calls that name no address, and that no filter stops.

// burst is the most datagrams that are taken from one socket in a turn. It exceeds what one can queue by default.
const burst = 512

var buffers = sync.Pool{New: func() any { return new([MaxDatagram]byte) }}

// watch has the pump serve a paired socket. The caller holds the lock.
func (n *Network) watch(s *Socket) error {
	if n.pump == nil {
		fd, err := unix.EpollCreate1(unix.EPOLL_CLOEXEC)
		if err != nil {
			return shortage(err)
		}
		n.pump, n.epoll = fds.Pollable(fd, "datagrams"), fd
		raw, _ := n.pump.SyscallConn() // fails only for a nil file
		go func() {
			for raw.Read(func(uintptr) bool { return len(n.ready()) > 0 }) == nil { // until it is closed
				n.turn()
			}
		}()
	}
	// The kernel's inodes for sockets have 32 bits.
	return unix.EpollCtl(n.epoll, unix.EPOLL_CTL_ADD, s.anchor, &unix.EpollEvent{Events: unix.EPOLLIN, Fd: int32(s.inode)})
}

// unwatch is the reverse. To close the descriptor would not do, while a child that the host is starting has a copy.
func (n *Network) unwatch(s *Socket) {
	if s.Paired() && s.anchor >= 0 {
		_ = unix.EpollCtl(n.epoll, unix.EPOLL_CTL_DEL, s.anchor, nil)
	}
}

// ready gives the sockets that the guest has written to.
func (n *Network) ready() (ready []*Socket) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.closed || n.pump == nil {
		return nil
	}
	var events [MaxHeld]unix.EpollEvent
	count, _ := unix.EpollWait(n.epoll, events[:], 0)
	for _, event := range events[:max(count, 0)] {
		if s := n.sockets[uint64(uint32(event.Fd))]; s != nil {
			ready = append(ready, s)
		}
	}
	return ready
}

func (n *Network) turn() {
	for _, s := range n.ready() {
		s.drain()
	}
}

// Flush makes the filter's report complete, after a command has ended. Another that floods cannot hold it up for long.
func (n *Network) Flush() {
	if n.Empty() {
		return
	}
	done := make(chan struct{})
	go func() {
		defer close(done)
		n.turn()
		n.pumping.Lock() // the pump may have a datagram in hand
		defer n.pumping.Unlock()
	}()
	select {
	case <-done:
	case <-time.After(time.Second):
	}
}

// drain sends what the guest has written to a socket.
func (s *Socket) drain() {
	n := s.network
	n.pumping.Lock()
	defer n.pumping.Unlock()
	n.mu.Lock()
	fd, err := duplicate(s.anchor) // a read closes any descriptor that was sent along, which can take time
	n.mu.Unlock()
	if err != nil {
		return
	}
	defer fds.CloseAll(fd)
	buffer := buffers.Get().(*[MaxDatagram]byte)
	defer buffers.Put(buffer)
	for range burst {
		size, _, err := unix.Recvfrom(fd, buffer[:], unix.MSG_DONTWAIT)
		if err != nil {
			return
		}
		if size == 0 && isShut(fd) {
			n.mu.Lock()
			n.unwatch(s)
			n.mu.Unlock()
			return
		}
		// Without a peer the datagram is lost, and the socket can still receive.
		if err := s.send(s.command, buffer[:size], netip.AddrPort{}); err != nil && err != unix.EDESTADDRREQ {
			s.refuse()
			return
		}
	}
}

func isShut(fd int) bool {
	polled := []unix.PollFd{{Fd: int32(fd), Events: unix.POLLRDHUP}}
	_, _ = unix.Poll(polled, 0)
	return polled[0].Revents != 0
}

// refuse makes the guest's next call on a socket fail, since it is too late for the write.
func (s *Socket) refuse() {
	n := s.network
	n.mu.Lock()
	_ = unix.Send(s.fd, []byte{0}, unix.MSG_DONTWAIT|unix.MSG_NOSIGNAL) // an end that is closed with something unread resets the other
	unused := n.release(s)
	n.mu.Unlock()
	fds.CloseAll(unused...)
}
