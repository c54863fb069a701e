//go:build linux

package sockets

import (
	"net/netip"
	"time"

	"golang.org/x/sys/unix"

	"github.com/hutch-sandbox/hutch/internal/sys/fds"
)

// Kind is what a guest takes a socket for.
type Kind int

// The kinds.
const (
	TCP Kind = iota
	UDP
	Netlink
	Unix
)

// Socket is one of the guest's. Its methods fail with the errno for the guest, and take and give addresses as
// the kernel lays them out.
type Socket struct {
	Kind                   Kind
	Family, Type, Protocol int

	network *Network
	inode   uint64
	serial  int
	command int // that made it

	fd int // the host's copy, or -1 once it needs none
	// anchor is the placeholder of a bound TCP socket, the host's end of a pair, or the file of a bound unix socket.
	anchor int
	decoy  int // beside a TCP listener

	local, peer    netip.AddrPort
	name, peerName string // of a unix socket
	file           FileID // of a bound unix socket
	real           uint16 // the port of the placeholder
	queue          []queued
	dials          dials // of a TCP listener

	link        string    // in /proc, where it was last seen
	absentUntil time.Time // if it was not found

	v6Only, sharesPort   bool
	listening, connected bool
	confirmed            bool // a second connect has been told of the first one's success
	counted              bool // among the held
	busy                 bool // a call is at work on it, without the lock
	missed               bool // by the last collection
	loose                bool // see [Socket.LetGo]
}

// Make makes a socket for a command, after [Network.MakeRoom]. The caller moves fd to the guest, and then calls given. The
// socket belongs to the thread's user.
func (n *Network) Make(command, family, typ, protocol int) (fd int, given func(), err error) {
	s := &Socket{Family: family, Type: typ &^ (unix.SOCK_NONBLOCK | unix.SOCK_CLOEXEC), Protocol: protocol, command: command, anchor: -1, decoy: -1}
	if err := s.classify(); err != nil {
		return -1, nil, err
	}
	if s.fd, s.anchor, err = s.open(typ&unix.SOCK_NONBLOCK | unix.SOCK_CLOEXEC); err != nil {
		return -1, nil, shortage(err)
	}
	var stat unix.Stat_t
	n.mu.Lock()
	defer n.mu.Unlock()
	if err = unix.Fstat(s.fd, &stat); n.closed {
		err = unix.ENETDOWN
	}
	if s.inode = stat.Ino; err == nil && s.Paired() {
		err = n.watch(s)
	}
	if err == nil {
		fd, err = duplicate(s.fd)
	}
	if err != nil {
		fds.CloseAll(s.fd, s.anchor)
		return -1, nil, err
	}
	if old := n.sockets[s.inode]; old != nil { // the kernel's numbers have gone round
		fds.CloseAll(n.remove(old)...)
	}
	s.busy = true
	n.add(s)
	return fd, s.rest, nil
}

func (s *Socket) classify() error {
	internet := s.Family == unix.AF_INET || s.Family == unix.AF_INET6
	switch {
	case internet && s.Type == unix.SOCK_STREAM && (s.Protocol == 0 || s.Protocol == unix.IPPROTO_TCP):
		s.Kind, s.Protocol = TCP, unix.IPPROTO_TCP
	case internet && s.Type == unix.SOCK_DGRAM && (s.Protocol == 0 || s.Protocol == unix.IPPROTO_UDP):
		s.Kind, s.Protocol = UDP, unix.IPPROTO_UDP
	case internet:
		return unix.EACCES
	case s.Family == unix.AF_UNIX && (s.Type == unix.SOCK_STREAM || s.Type == unix.SOCK_SEQPACKET):
		s.Kind, s.Protocol = Unix, 0
	case s.Family == unix.AF_UNIX:
		return unix.ESOCKTNOSUPPORT
	case s.Family != unix.AF_NETLINK:
		return unix.EAFNOSUPPORT
	case s.Protocol == unix.NETLINK_ROUTE || s.Protocol == unix.NETLINK_KOBJECT_UEVENT:
		s.Kind = Netlink
	default:
		return unix.EPROTONOSUPPORT
	}
	return nil
}

func (s *Socket) open(flags int) (fd, anchor int, err error) {
	if s.Paired() {
		ends, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_SEQPACKET|flags, 0)
		return ends[0], ends[1], err
	}
	fd, err = newSocket(s.Family, s.Type|flags)
	return fd, -1, err
}

// Paired says that the socket is one end of a pair, and the host must send and receive for any call with an address.
func (s *Socket) Paired() bool { return s.Kind == UDP || s.Kind == Netlink }

// rest ends the work on a socket.
func (s *Socket) rest() {
	s.network.mu.Lock()
	defer s.network.mu.Unlock()
	s.busy = false
}

// Bind gives an address to a socket other than a unix one.
func (s *Socket) Bind(address []byte) error {
	if s.Kind == Netlink {
		return nil
	}
	at, err := decode(s.Family, address)
	if err != nil {
		return err
	}
	if !at.Addr().IsUnspecified() && !s.network.owns(at.Addr()) {
		return unix.EADDRNOTAVAIL
	}
	return s.network.insist(s, func() error { return s.bind(at) })
}

// Connect connects a socket other than a unix one, for a command. It is never left in progress.
func (s *Socket) Connect(command int, address []byte) error {
	switch {
	case s.Kind == Netlink:
		return nil
	case familyOf(address) == unix.AF_UNSPEC && s.Kind == UDP:
		return s.associate(netip.AddrPort{})
	case familyOf(address) == unix.AF_UNSPEC:
		return unix.EOPNOTSUPP
	}
	to, err := s.destination(address)
	switch {
	case err != nil:
		return err
	case s.Kind == UDP:
		return s.associate(to)
	}
	return s.connectStream(command, to)
}

func (s *Socket) destination(address []byte) (netip.AddrPort, error) {
	family := s.Family
	if s.Kind == UDP && familyOf(address) == unix.AF_INET {
		family = unix.AF_INET
	}
	to, err := decode(family, address)
	if err == nil && to.Addr().Is4() && s.Option(unix.IPV6_V6ONLY) != 0 {
		err = unix.ENETUNREACH
	}
	return reachable(to), err
}

// Name gives the socket's own address, or nil if the kernel's answer is right.
func (s *Socket) Name() []byte {
	s.network.mu.Lock()
	defer s.network.mu.Unlock()
	switch {
	case s.Kind == Netlink:
		return netlinkAddress(netlinkPort)
	case s.Kind == Unix:
		return EncodeUnix(s.name)
	case s.Kind == TCP && !s.local.IsValid():
		return nil
	case s.local.Addr().IsUnspecified() && s.peer.IsValid():
		return encode(s.Family, s.source(s.peer.Addr()))
	}
	return encode(s.Family, s.local)
}

// PeerName is Name for the other end.
func (s *Socket) PeerName() ([]byte, error) {
	s.network.mu.Lock()
	defer s.network.mu.Unlock()
	switch {
	case s.Kind == Netlink:
		return netlinkAddress(0), nil
	case s.Kind == Unix:
		return EncodeUnix(s.peerName), nil
	case s.peer.IsValid():
		return encode(s.Family, s.peer), nil
	case s.Kind == UDP:
		return nil, unix.ENOTCONN
	}
	return nil, nil
}

// Option gives IPV6_V6ONLY, SO_REUSEPORT, SO_TYPE, SO_DOMAIN or SO_PROTOCOL, in which the real socket may differ.
func (s *Socket) Option(name int) int {
	s.network.mu.Lock()
	defer s.network.mu.Unlock()
	if name == unix.IPV6_V6ONLY && s.v6Only || name == unix.SO_REUSEPORT && s.sharesPort {
		return 1
	}
	return map[int]int{unix.SO_TYPE: s.Type, unix.SO_DOMAIN: s.Family, unix.SO_PROTOCOL: s.Protocol}[name]
}

// SetOption sets one of the first two.
func (s *Socket) SetOption(name int, on bool) error {
	s.network.mu.Lock()
	defer s.network.mu.Unlock()
	switch {
	case name == unix.SO_REUSEPORT:
		s.sharesPort = on
	case s.Family != unix.AF_INET6:
		return unix.ENOPROTOOPT
	case s.local.IsValid() || s.connected:
		return unix.EINVAL
	default:
		s.v6Only = on
	}
	return nil
}
