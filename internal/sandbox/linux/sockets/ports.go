//go:build linux

package sockets

import (
	"math/rand/v2"
	"net/netip"
	"slices"

	"golang.org/x/sys/unix"
)

// port is one of the guest's.
type port struct {
	kind   Kind
	number uint16
}

func (s *Socket) port() port { return port{s.Kind, s.local.Port()} }

// covers says whether a socket that is bound to own takes traffic for addr.
func (s *Socket) covers(own, addr netip.Addr) bool {
	return own == addr || own.IsUnspecified() && (own.Is4() == addr.Is4() || own.Is6() && !s.v6Only)
}

// inUse says whether another socket keeps s from an address. A TCP socket does so only once it listens, as if all
// had SO_REUSEADDR. The caller holds the lock.
func (s *Socket) inUse(at netip.AddrPort) bool {
	return slices.ContainsFunc(slices.Clone(s.network.ports[port{s.Kind, at.Port()}]), func(other *Socket) bool {
		overlaps := s.covers(at.Addr(), other.local.Addr()) || other.covers(other.local.Addr(), at.Addr())
		conflicts := other != s && overlaps && (!s.sharesPort || !other.sharesPort)
		if conflicts && other.isShutDown() {
			s.network.vacate(other) // it keeps its real port and its decoy
			return false
		}
		return conflicts
	})
}

// vacate takes a socket out of the table of ports. The caller holds the lock.
func (n *Network) vacate(s *Socket) {
	p := s.port()
	if n.ports[p] = slices.DeleteFunc(n.ports[p], func(other *Socket) bool { return other == s }); len(n.ports[p]) == 0 {
		delete(n.ports, p)
	}
}

// takers gives the sockets that may get traffic for an address, the best first. The caller holds the lock.
func (n *Network) takers(kind Kind, to netip.AddrPort) (takers []*Socket) {
	var wildcards []*Socket
	for _, s := range slices.Backward(n.ports[port{kind, to.Port()}]) { // an older one is likelier to have been closed
		if s.local.Addr() == to.Addr() {
			takers = append(takers, s)
		} else if s.covers(s.local.Addr(), to.Addr()) {
			wildcards = append(wildcards, s)
		}
	}
	return append(takers, wildcards...)
}

// insist runs claim under the lock. If an address is in use, it forgets the closed sockets that are like s, and
// tries again.
func (n *Network) insist(s *Socket, claim func() error) error {
	try := func() error {
		n.mu.Lock()
		defer n.mu.Unlock()
		return claim()
	}
	if err := try(); err != unix.EADDRINUSE {
		return err
	}
	n.collect(func(other *Socket) bool { return other.Kind == s.Kind && (other.anchor >= 0 || other.name != "") })
	return try()
}

// bind gives a TCP or UDP socket an address. The caller holds the lock.
func (s *Socket) bind(at netip.AddrPort) (err error) {
	switch {
	case s.local.IsValid() && s.local == at: // before Linux 5.19 a signal can restart the call
		return nil
	case s.local.IsValid() || s.fd < 0 || s.busy:
		return unix.EINVAL
	}
	if s.Kind == UDP && !s.sharesPort {
		reuses, _ := unix.GetsockoptInt(s.fd, unix.SOL_SOCKET, unix.SO_REUSEADDR)
		s.sharesPort = reuses != 0
	}
	if at.Port() != 0 && s.inUse(at) {
		return unix.EADDRINUSE
	}
	n, number := s.network, at.Port()
	if s.Kind == TCP {
		if s.anchor, s.real, err = n.placeholder(); err != nil {
			return err
		}
	}
	const firstEphemeral, ephemerals = 32768, 28232
	for next := s.real; number == 0; next = firstEphemeral + rand.N[uint16](ephemerals) {
		if n.ports[port{s.Kind, next}] == nil {
			number = next
		}
	}
	s.local = netip.AddrPortFrom(at.Addr(), number)
	if s.Kind == UDP {
		n.ports[s.port()] = append(n.ports[s.port()], s)
	}
	return nil
}

// placeholder gives one that was used before, unless there are few. A closed connection keeps its listener's port for
// a minute, so a guest could otherwise leave the host none. The caller holds the lock.
func (n *Network) placeholder() (fd int, number uint16, err error) {
	const few = 32
	if len(n.spares) < few {
		return reservePort()
	}
	fd, n.spares = n.spares[0], n.spares[1:]
	return fd, localOf(fd).Port(), nil
}

// bindAnywhere binds a socket that has no address yet. The caller holds the lock.
func (s *Socket) bindAnywhere() error {
	switch {
	case s.local.IsValid():
		return nil
	case s.Family == unix.AF_INET6:
		return s.bind(netip.AddrPortFrom(netip.IPv6Unspecified(), 0))
	}
	return s.bind(netip.AddrPortFrom(netip.IPv4Unspecified(), 0))
}

// source gives the address from which a bound socket sends to addr. With TCP that is really 127.0.0.1, even for ::1.
func (s *Socket) source(addr netip.Addr) netip.AddrPort {
	switch {
	case !s.local.Addr().IsUnspecified():
		return s.local
	case s.Kind == UDP && addr == netip.IPv6Loopback():
		return netip.AddrPortFrom(addr, s.local.Port())
	case addr.IsLoopback():
		return netip.AddrPortFrom(localhost(), s.local.Port())
	}
	return netip.AddrPortFrom(guestAddrLike(addr), s.local.Port())
}
