//go:build linux

package sockets

import (
	"cmp"
	"fmt"
	"net"
	"os"
	"slices"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/hutch-sandbox/hutch/internal/sys/fds"
)

// patience is how long a handshake may take. It takes no time, unless the listener's backlog is full.
const patience = 1500 * time.Millisecond

// unpace picks an algorithm that every kernel has, and that unlike BBR spends no time on pacing. Any other works too.
func unpace(fd int) { _ = unix.SetsockoptString(fd, unix.IPPROTO_TCP, unix.TCP_CONGESTION, "reno") }

// clientPorts is the top quarter of the host's ephemeral ports, as IP_LOCAL_PORT_RANGE takes it. A closed connection
// keeps its port for a minute, so a guest could otherwise leave the host none to bind.
var clientPorts = sync.OnceValue(func() int {
	low, high := 32768, 60999
	text, _ := os.ReadFile("/proc/sys/net/ipv4/ip_local_port_range")
	_, _ = fmt.Sscan(string(text), &low, &high)
	return high<<16 | (high - (high-low)/4)
})

// handshake connects fd to a real port, which the caller holds. After an error no SYN is sent again.
func (n *Network) handshake(fd, family int, number uint16) error {
	option := slices.Concat([]byte{routerAlert, 4 + keySize, 0xff, 0xff}, n.key[:])
	if err := cmp.Or(unix.SetsockoptInt(fd, unix.SOL_IP, unix.IP_TTL, hops), unix.SetsockoptString(fd, unix.SOL_IP, unix.IP_OPTIONS, string(option))); err != nil {
		return err
	}
	defer func() { _ = unix.SetsockoptString(fd, unix.SOL_IP, unix.IP_OPTIONS, "") }() // at worst every packet has it
	_ = unix.SetsockoptInt(fd, unix.SOL_IP, unix.IP_LOCAL_PORT_RANGE, clientPorts())   // from Linux 6.3
	unpace(fd)
	// The guest shares these flags. If it changes them meanwhile, only its own call waits.
	if flags, _ := unix.FcntlInt(uintptr(fd), unix.F_GETFL, 0); flags&unix.O_NONBLOCK == 0 {
		_, _ = unix.FcntlInt(uintptr(fd), unix.F_SETFL, flags|unix.O_NONBLOCK)
		defer func() { _, _ = unix.FcntlInt(uintptr(fd), unix.F_SETFL, flags) }()
	}
	address, deadline := realAddress(family, number), time.Now().Add(patience)
	err := unix.Connect(fd, address)
	for err == unix.EINPROGRESS || err == unix.EALREADY || err == unix.EINTR {
		if !await(fd, unix.POLLOUT, deadline) {
			disconnect(fd)
			return unix.ETIMEDOUT
		}
		err = unix.Connect(fd, address) // asked again, it tells how the attempt ended
	}
	return err
}

// await says whether a descriptor was ready before a deadline.
func await(fd int, events int16, deadline time.Time) bool {
	for left := time.Until(deadline); left > 0; left = time.Until(deadline) {
		if ready, _ := unix.Poll([]unix.PollFd{{Fd: int32(fd), Events: events}}, int(left.Milliseconds())+1); ready > 0 {
			return true
		}
	}
	return false
}

// gateway is the host's listener for the connections that go to the filter.
type gateway struct {
	mu     sync.Mutex // held for one connection, so that it is the next to be accepted
	fd     int        // the listener
	held   []int      // that, its placeholder and its decoy; nil until the first connection
	port   uint16
	closed bool
}

// admit connects fd, and gives the other end.
func (g *gateway) admit(n *Network, fd, family int) (net.Conn, error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if err := g.open(n); err != nil {
		return nil, err
	}
	if err := n.handshake(fd, family, g.port); err != nil {
		return nil, err
	}
	var err error
	for client, deadline := localOf(fd), time.Now().Add(patience); err == nil; {
		accepted, peer, failed := unix.Accept4(g.fd, unix.SOCK_CLOEXEC|unix.SOCK_NONBLOCK)
		switch {
		case failed == nil && addrPortOf(peer) == client:
			return fds.Conn(accepted)
		case failed == nil: // an earlier one, which was given up
			fds.CloseAll(accepted)
		case failed != unix.EAGAIN:
			err = shortage(failed)
		case !await(g.fd, unix.POLLIN, deadline):
			err = unix.ETIMEDOUT
		}
	}
	disconnect(fd)
	return nil, err
}

func (g *gateway) open(n *Network) error {
	switch {
	case g.closed:
		return unix.ENETDOWN
	case g.held != nil:
		return nil
	}
	fd, decoy := -1, -1
	placeholder, number, err := reservePort()
	if err == nil {
		fd, err = newStream(unix.AF_INET)
	}
	if err == nil {
		decoy, err = n.listen(fd, unix.AF_INET, placeholder, number)
	}
	if err != nil {
		fds.CloseAll(fd, placeholder)
		return err
	}
	g.fd, g.port, g.held = fd, number, []int{fd, placeholder, decoy}
	return nil
}

func (g *gateway) close() {
	g.mu.Lock()
	defer g.mu.Unlock()
	fds.CloseAll(g.held...)
	g.held, g.closed = nil, true
}
