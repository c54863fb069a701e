//go:build linux

package sockets

import (
	"crypto/rand"
	"net/netip"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/hutch-sandbox/hutch/internal/egress"
	"github.com/hutch-sandbox/hutch/internal/sys/fds"
)

const (
	// MaxSockets is the most sockets that a guest can have made and not closed.
	MaxSockets = 8192
	// MaxHeld is the most of them for which the host holds descriptors, up to three each: all but the connected streams.
	MaxHeld = 512
	// minGrowth is how many sockets are made between two looks for the closed ones, at least.
	minGrowth = 64
)

// Config describes a sandbox.
type Config struct {
	// Filtered says that the guest has a route to the filter. Otherwise other addresses are unreachable.
	Filtered bool
	// Open gives the sockets that the guest's processes hold: for each inode, a link in /proc that leads to it.
	Open func() map[uint64]string
	// At gives the inode of the socket that such a link leads to now, or 0.
	At func(link string) uint64
}

// Network is the sockets of one sandbox. It holds nothing until the first is made.
type Network struct {
	config  Config
	key     [keySize]byte
	gateway gateway
	pumping sync.Mutex // keeps written datagrams in order

	mu                sync.Mutex // is never held while a call may wait; guards the rest, and every Socket
	filter            *egress.Filter
	loopback, outside []egress.Route
	sockets           map[uint64]*Socket // by inode
	ports             map[port][]*Socket // that listen, or are bound and take datagrams
	arrivals          arrivals
	spares            []int    // placeholders that no socket has
	pump              *os.File // watches the host's ends of the pairs
	epoll             int      // its descriptor
	roll              int      // see [Network.enrol]; or -1
	serial, held      int
	collectAt         int
	closed            bool
}

// New makes a network that has only its loopback, until [Network.Serve].
func New(config Config) *Network {
	n := &Network{
		config: config, collectAt: minGrowth, roll: -1,
		sockets: map[uint64]*Socket{}, ports: map[port][]*Socket{},
	}
	rand.Read(n.key[:])
	return n
}

// Serve hands the rest of the traffic to a filter.
func (n *Network) Serve(filter *egress.Filter) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.filter = filter
	n.loopback, n.outside = filter.Routes()
}

// Close lets go of every socket. Connections that the filter has are the filter's to close.
func (n *Network) Close() {
	n.mu.Lock()
	n.closed = true
	var unused []int
	for _, s := range n.sockets {
		if s.busy {
			_ = unix.Shutdown(s.fd, unix.SHUT_RDWR) // which ends a connect that waits
		}
		unused = append(unused, n.remove(s)...)
	}
	pump := n.pump
	unused, n.roll = append(append(unused, n.roll), n.spares...), -1
	n.spares = nil
	n.mu.Unlock()
	fds.CloseAll(unused...)
	if pump != nil {
		_ = pump.Close()
	}
	n.gateway.close()
}

// InodeOf gives the inode of the socket that a link in /proc leads to, or 0.
func InodeOf(target string) uint64 {
	number, ok := strings.CutPrefix(target, "socket:[")
	if !ok {
		return 0
	}
	inode, _ := strconv.ParseUint(strings.TrimSuffix(number, "]"), 10, 64)
	return inode
}

// Find gives the socket with an inode, or nil if the host did not make it. link is where it was seen in /proc.
func (n *Network) Find(inode uint64, link string) *Socket {
	n.mu.Lock()
	defer n.mu.Unlock()
	s := n.sockets[inode]
	if s != nil {
		s.link = link
	}
	return s
}

// Empty says that [Network.Find] would find nothing, and the guest has accepted no connection.
func (n *Network) Empty() bool {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.serial == 0
}

// MakeRoom comes before a socket is made, and fails if the guest has too many.
func (n *Network) MakeRoom() error {
	state := func() (due, full bool) {
		n.mu.Lock()
		defer n.mu.Unlock()
		return n.serial >= n.collectAt, n.held >= MaxHeld || len(n.sockets) >= MaxSockets
	}
	due, full := state()
	if due || full {
		n.collect(func(*Socket) bool { return full })
	}
	if _, full = state(); full {
		return unix.ENOBUFS
	}
	return nil
}

// collect forgets the sockets that the guest has closed. One that is on its way to another descriptor can be
// overlooked, so it must be missed twice unless it is urgent. The guest is the only one that a mistake can hurt.
func (n *Network) collect(urgent func(*Socket) bool) {
	n.mu.Lock()
	before := n.serial
	n.mu.Unlock()
	open := n.config.Open()
	n.turn() // what was written to them still counts
	n.mu.Lock()
	var unused []int
	unsure := n.addListeners(open) != nil
	for inode, s := range n.sockets {
		switch _, isOpen := open[inode]; {
		case isOpen || unsure && s.listening || s.serial > before || s.busy:
			s.missed = false
		case s.missed || urgent(s):
			unused = append(unused, n.remove(s)...)
		default:
			s.missed = true
		}
	}
	n.collectAt = n.serial + max(minGrowth, len(open))
	n.mu.Unlock()
	fds.CloseAll(unused...)
}

// add enters a socket. The caller holds the lock.
func (n *Network) add(s *Socket) {
	n.serial++
	s.network, s.serial, n.sockets[s.inode] = n, n.serial, s
	if s.fd >= 0 {
		s.counted = true
		n.held++
	}
}

// remove forgets a socket, and gives its descriptors. The caller holds the lock, and closes them without it.
func (n *Network) remove(s *Socket) []int {
	delete(n.sockets, s.inode)
	return n.release(s)
}

// release is remove for a socket whose addresses are still wanted.
func (n *Network) release(s *Socket) []int {
	if s.counted {
		s.counted = false
		n.held--
	}
	n.vacate(s)
	n.unwatch(s)
	if s.Kind == TCP && s.anchor >= 0 && !n.closed {
		n.spares, s.anchor = append(n.spares, s.anchor), -1
	}
	unused := []int{s.fd, s.anchor, s.decoy}
	s.fd, s.anchor, s.decoy = -1, -1, -1
	return unused
}

// passes says whether the first route that matches leads to the filter.
func passes(routes []egress.Route, to netip.AddrPort) bool {
	i := slices.IndexFunc(routes, func(r egress.Route) bool {
		return r.To.Contains(to.Addr()) && r.First <= to.Port() && to.Port() <= r.Last
	})
	return i >= 0 && routes[i].Pass
}

// duplicate gives a descriptor that stays good when the lock is released.
func duplicate(fd int) (int, error) {
	if fd < 0 {
		return -1, unix.EBADF
	}
	duplicate, err := unix.FcntlInt(uintptr(fd), unix.F_DUPFD_CLOEXEC, 0)
	return duplicate, shortage(err)
}

// shortage tells the guest that it is the host which has run out of descriptors.
func shortage(err error) error {
	if err == unix.EMFILE {
		return unix.ENFILE
	}
	return err
}
