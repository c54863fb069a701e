//go:build linux

package sockets

import (
	"net/netip"
	"slices"
	"sync/atomic"

	"golang.org/x/sys/unix"
)

// The guest accepts connections by itself, so the host learns of such a socket only when it is asked for its address.

// recent is how many connections are looked up one by one. To list them all takes far longer, but does for a burst.
const recent = 4

// arrival is a connection to one of the guest's listeners.
type arrival struct {
	to     netip.AddrPort // as the guest sees it
	server uint16         // the real ports
	client atomic.Uint32  // 0 until the handshake has ended
}

type arrivals struct {
	latest []*arrival                // the newest last; replaced, and never changed
	byPort map[uint16]netip.AddrPort // the last address for each real port; nil while each has been the real one
	// byClient has the last connection from each real port, and is nil with byPort.
	byClient map[uint16]*arrival
}

// addressOf gives the address at which a connection was accepted, if it is the guest's.
func (all *arrivals) addressOf(ports ends) (netip.AddrPort, bool) {
	if a := all.byClient[ports.peer]; a != nil && a.server == ports.own {
		return a.to, true
	}
	at, ours := all.byPort[ports.own]
	return at, ours
}

// arrived completes what [Network.expect] has noted.
func (n *Network) arrived(a *arrival, client uint16) {
	a.client.Store(uint32(client))
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.arrivals.byClient != nil {
		n.arrivals.byClient[client] = a
	}
}

// expect notes a connection that is about to be made.
func (n *Network) expect(listener *Socket, to netip.AddrPort) *arrival {
	n.mu.Lock()
	defer n.mu.Unlock()
	a, all := &arrival{to: to, server: listener.real}, &n.arrivals
	if all.byPort == nil && to != netip.AddrPortFrom(localhost(), a.server) {
		all.byPort, all.byClient = map[uint16]netip.AddrPort{}, map[uint16]*arrival{}
	}
	if all.byPort != nil {
		all.byPort[a.server] = to
		all.latest = append(slices.Clone(all.latest[max(0, len(all.latest)-recent+1):]), a)
	}
	return a
}

// Accepted gives the address at which the guest has accepted a TCP connection, or nil if the kernel's answer is right.
// familyOf gives 0 for another kind of socket.
func (n *Network) Accepted(inode uint64, familyOf func() int) []byte {
	n.mu.Lock()
	latest := n.arrivals.latest
	n.mu.Unlock()
	if latest == nil {
		return nil
	}
	family := familyOf()
	if family == 0 {
		return nil
	}
	_ = n.MakeRoom() // without room it is only not remembered
	for _, a := range slices.Backward(latest) {
		if client := a.client.Load(); client != 0 && serverOf(a.server, uint16(client)) == inode {
			return encode(family, a.to)
		}
	}
	ports := localPorts(family)
	n.mu.Lock()
	defer n.mu.Unlock()
	for other, pair := range ports {
		at, ours := n.arrivals.addressOf(pair)
		if (ours || other == inode) && n.sockets[other] == nil && len(n.sockets) < MaxSockets/2 && !n.closed {
			n.add(&Socket{
				Family: family, Type: unix.SOCK_STREAM, Protocol: unix.IPPROTO_TCP,
				inode: other, fd: -1, anchor: -1, decoy: -1, local: at, connected: true,
			})
		}
	}
	if at, ours := n.arrivals.addressOf(ports[inode]); ours {
		return encode(family, at)
	}
	return nil
}
