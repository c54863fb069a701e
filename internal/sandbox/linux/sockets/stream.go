//go:build linux

package sockets

import (
	"cmp"
	"math/rand/v2"
	"net"
	"net/netip"

	"golang.org/x/sys/unix"

	"github.com/hutch-sandbox/hutch/internal/egress"
	"github.com/hutch-sandbox/hutch/internal/sys/fds"
)

// Listen makes a TCP socket listen. Its backlog is the longest there is, since a connect cannot be left waiting.
func (s *Socket) Listen() error {
	if s.Kind != TCP {
		return unix.EOPNOTSUPP
	}
	n, unused := s.network, -1
	defer func() { fds.CloseAll(unused) }()
	return n.insist(s, func() (err error) {
		switch {
		case s.listening:
			return nil
		case s.fd < 0 || s.busy:
			return unix.EINVAL
		}
		if err := s.bindAnywhere(); err != nil {
			return err
		}
		if s.inUse(s.local) {
			return unix.EADDRINUSE
		}
		if err := n.enrol(s.fd); err != nil {
			return err
		}
		if s.decoy, err = n.listen(s.fd, s.Family, s.anchor, s.real); err != nil {
			return err
		}
		n.ports[s.port()] = append(n.ports[s.port()], s)
		s.listening, s.fd, unused = true, -1, s.fd
		return nil
	})
}

func (s *Socket) connectStream(command int, to netip.AddrPort) error {
	n := s.network
	fd, err := s.beginConnect(to)
	if fd < 0 {
		return err
	}
	defer fds.CloseAll(fd)
	err = n.route(fd, s.Family, command, to)
	n.mu.Lock()
	var unused []int
	if s.busy = false; err == nil {
		s.connected, s.peer, unused = true, to, n.release(s)
	}
	n.mu.Unlock()
	fds.CloseAll(unused...)
	return err
}

// beginConnect gives a copy of the socket, or -1 and the call's result.
func (s *Socket) beginConnect(to netip.AddrPort) (int, error) {
	s.network.mu.Lock()
	defer s.network.mu.Unlock()
	switch {
	case s.connected && s.peer == to && !s.confirmed: // as after EINPROGRESS, or a restart
		s.confirmed = true
		return -1, nil
	case s.connected || s.listening:
		return -1, unix.EISCONN
	case s.busy:
		return -1, unix.EALREADY
	}
	fd, err := duplicate(s.fd)
	s.busy = err == nil
	return fd, err
}

// route connects fd to whatever has an address in the guest's network.
func (n *Network) route(fd, family, command int, to netip.AddrPort) error {
	handle, err := n.judge(command, to)
	if err != nil {
		return err
	} else if handle == nil {
		return n.connectInside(fd, family, to)
	}
	conn, err := n.gateway.admit(n, fd, family)
	if err == nil {
		handle(conn)
	}
	return err
}

// judge gives what takes a connection to the filter, or nil if the address is the guest's own.
func (n *Network) judge(command int, to netip.AddrPort) (handle func(net.Conn), err error) {
	n.mu.Lock()
	filter, loopback, outside := n.filter, n.loopback, n.outside
	n.mu.Unlock()
	hosts := passes(loopback, to)
	switch {
	case n.owns(to.Addr()) && !hosts:
		return nil, nil
	case filter == nil:
		return nil, unix.ENETUNREACH
	case hosts || passes(outside, to) || to == egress.Resolver():
		return func(conn net.Conn) { filter.From(command).Handle(conn, to) }, nil
	}
	filter.From(command).Blocked("tcp", to)
	if !n.config.Filtered {
		return nil, unix.ENETUNREACH
	}
	return nil, unix.ECONNREFUSED
}

// connectInside connects fd to one of the guest's listeners.
func (n *Network) connectInside(fd, family int, to netip.AddrPort) error {
	n.mu.Lock()
	listeners := n.takers(TCP, to)
	if len(listeners) > 1 && listeners[0].local == listeners[len(listeners)-1].local { // SO_REUSEPORT shares the work out
		rand.Shuffle(len(listeners), func(i, j int) { listeners[i], listeners[j] = listeners[j], listeners[i] })
	}
	n.mu.Unlock()
	for _, listener := range listeners {
		if err := n.connectTo(listener, fd, family, to); err != unix.ECONNREFUSED {
			return err
		}
	}
	return unix.ECONNREFUSED
}

func (n *Network) connectTo(listener *Socket, fd, family int, to netip.AddrPort) error {
	n.mu.Lock()
	placeholder, errPlaceholder := duplicate(listener.anchor) // the port must stay the sandbox's until the SYN has been answered
	decoy, errDecoy := duplicate(listener.decoy)
	defer fds.CloseAll(placeholder, decoy)
	n.mu.Unlock()
	if err := cmp.Or(errPlaceholder, errDecoy); err == unix.EBADF {
		return unix.ECONNREFUSED
	} else if err != nil {
		return err
	}
	arrival, dial := n.expect(listener, to), listener.dials.begin()
	err := n.handshake(fd, family, listener.real)
	client := localOf(fd).Port()
	if listener.dials.end(dial, client, decoy) {
		disconnect(fd)
		return unix.ECONNREFUSED
	}
	if err == nil {
		n.arrived(arrival, client)
	}
	return err
}

// Dial connects the host to one of the guest's listeners.
func (n *Network) Dial(to netip.AddrPort) (net.Conn, error) {
	fd, err := newStream(unix.AF_INET)
	if err != nil {
		return nil, err
	}
	if err := n.connectInside(fd, unix.AF_INET, to); err != nil {
		fds.CloseAll(fd)
		return nil, err
	}
	return fds.Conn(fd)
}
