//go:build linux

package sockets

import (
	"net/netip"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"github.com/hutch-sandbox/hutch/internal/egress"
	"github.com/hutch-sandbox/hutch/internal/sys/fds"
)

// MaxDatagram is the most bytes in one.
const MaxDatagram = 65507

// queued describes a datagram that has been sent to the guest's end of a pair.
type queued struct {
	size int
	from netip.AddrPort
}

// associate gives a UDP socket its peer, or takes that away. Resolvers connect only to learn their own address, so
// nothing is judged until something is sent.
func (s *Socket) associate(to netip.AddrPort) error {
	n := s.network
	if to.IsValid() && !n.config.Filtered && !n.owns(to.Addr()) && to != egress.Resolver() {
		return unix.ENETUNREACH
	}
	s.drain()
	n.mu.Lock()
	defer n.mu.Unlock()
	s.peer = to
	return s.bindAnywhere()
}

// Send sends a datagram from a paired socket, for a command. Without an address it goes to the peer.
func (s *Socket) Send(command int, data, address []byte) (err error) {
	var to netip.AddrPort
	if s.Kind == UDP && len(address) > 0 {
		if to, err = s.destination(address); err != nil {
			return err
		}
	}
	s.drain() // what was written earlier goes first
	return s.send(command, data, to)
}

func (s *Socket) send(command int, data []byte, to netip.AddrPort) error {
	n := s.network
	if s.Kind == Netlink {
		n.mu.Lock()
		defer n.mu.Unlock()
		for _, reply := range n.answerNetlink(s.Protocol, data) {
			s.deliver(reply, to)
		}
		return nil
	}
	if !to.IsValid() {
		n.mu.Lock()
		to = s.peer
		n.mu.Unlock()
	}
	if !to.IsValid() {
		return unix.EDESTADDRREQ
	}
	if n.owns(to.Addr()) {
		n.findAbsent(to)
	}
	filter, err := s.sendInside(data, to)
	switch {
	case filter == nil:
		return err
	case to == egress.Resolver() || n.owns(to.Addr()):
		if answer := filter.From(command).Answer(data); answer != nil {
			n.mu.Lock()
			defer n.mu.Unlock()
			s.deliver(answer, to)
		}
		return nil
	case !to.Addr().IsMulticast() && to.Addr() != netip.AddrFrom4([4]byte{255, 255, 255, 255}): // the chatter of service discovery
		filter.From(command).Blocked("udp", to)
	}
	return unix.EPERM
}

// sendInside gives the filter unless it has dealt with the datagram itself.
func (s *Socket) sendInside(data []byte, to netip.AddrPort) (*egress.Filter, error) {
	n := s.network
	n.mu.Lock()
	defer n.mu.Unlock()
	if s.anchor < 0 {
		return nil, unix.ECONNREFUSED
	}
	if err := s.bindAnywhere(); err != nil {
		return nil, err
	}
	switch {
	case n.owns(to.Addr()):
	case n.filter == nil:
		return nil, unix.ENETUNREACH
	default:
		return n.filter, nil
	}
	from := s.source(to.Addr())
	for _, taker := range n.takers(UDP, to) {
		if !taker.absent() && (!taker.peer.IsValid() || taker.peer == from) {
			taker.deliver(data, from)
			return nil, nil
		}
	}
	if to.Port() == egress.Resolver().Port() { // where resolvers ask if they find no resolv.conf
		return n.filter, nil
	}
	return nil, nil
}

// deliver queues a datagram for the guest, or drops it if there is no room. The caller holds the lock.
func (s *Socket) deliver(data []byte, from netip.AddrPort) {
	const maxQueued = 1024
	s.forgetRead()
	if len(s.queue) >= maxQueued || s.anchor < 0 {
		return
	}
	err := unix.Send(s.anchor, data, unix.MSG_DONTWAIT|unix.MSG_NOSIGNAL)
	if err == unix.EAGAIN { // in a pair it is the sender's buffer that counts
		room, _ := unix.GetsockoptInt(s.fd, unix.SOL_SOCKET, unix.SO_RCVBUF)
		_ = unix.SetsockoptInt(s.anchor, unix.SOL_SOCKET, unix.SO_SNDBUF, max(room/2, MaxDatagram)) // the kernel doubles it
		err = unix.Send(s.anchor, data, unix.MSG_DONTWAIT|unix.MSG_NOSIGNAL)
	}
	if err == nil {
		s.queue = append(s.queue, queued{len(data), from})
	}
}

// forgetRead drops the senders of the datagrams that the guest has read by itself.
func (s *Socket) forgetRead() {
	unread, _ := unix.IoctlGetInt(s.fd, unix.SIOCINQ)
	first := len(s.queue)
	for ; first > 0 && s.queue[first-1].size <= unread; first-- {
		unread -= s.queue[first-1].size
	}
	s.queue = slices.Delete(s.queue, 0, first)
}

// Receive takes a datagram from a paired socket, or with peek leaves it there. It does not wait.
func (s *Socket) Receive(peek bool) (data, from []byte, err error) {
	s.network.mu.Lock()
	defer s.network.mu.Unlock()
	if s.anchor < 0 {
		return nil, nil, unix.ECONNREFUSED
	}
	flags := unix.MSG_DONTWAIT
	if peek {
		flags |= unix.MSG_PEEK
	}
	s.forgetRead()
	buffer := buffers.Get().(*[MaxDatagram]byte)
	defer buffers.Put(buffer)
	size, _, err := unix.Recvfrom(s.fd, buffer[:], flags)
	if err != nil {
		return nil, nil, err
	}
	data = slices.Clone(buffer[:size])
	for len(s.queue) > 1 && s.queue[0].size != size { // an empty one that the guest has read leaves no trace
		s.queue = s.queue[1:]
	}
	sender := s.peer
	if len(s.queue) > 0 {
		if sender = s.queue[0].from; !peek {
			s.queue = s.queue[1:]
		}
	}
	if s.Kind == Netlink {
		return data, netlinkAddress(0), nil
	}
	return data, encode(s.Family, sender), nil
}

// Patience gives how long a receive may wait, by the flags and options that the guest has set.
func (s *Socket) Patience() time.Duration {
	const forever = 1 << 62
	s.network.mu.Lock()
	defer s.network.mu.Unlock()
	flags, _ := unix.FcntlInt(uintptr(s.fd), unix.F_GETFL, 0)
	timeout, err := unix.GetsockoptTimeval(s.fd, unix.SOL_SOCKET, unix.SO_RCVTIMEO)
	switch {
	case err != nil || flags&unix.O_NONBLOCK != 0:
		return 0
	case timeout.Nano() <= 0:
		return forever
	}
	return min(time.Duration(timeout.Nano()), forever)
}

// Await waits a while for something to receive.
func (s *Socket) Await(most time.Duration) {
	s.network.mu.Lock()
	fd, _ := duplicate(s.fd) // without one, it only sleeps
	s.network.mu.Unlock()
	defer fds.CloseAll(fd)
	await(fd, unix.POLLIN, time.Now().Add(most))
}
