//go:build linux

package sockets

import (
	"cmp"
	"encoding/binary"
	"math"
	"net/netip"
	"os"

	"golang.org/x/sys/unix"

	"github.com/hutch-sandbox/hutch/internal/sys/fds"
)

// A real listener shares its port, by SO_REUSEPORT, with a decoy of the host's. The pair has a program that gives the
// listener each SYN with the sandbox's key, and the decoy the rest. A filter on the listener would be simpler, but
// newer kernels ask a capability for that.
//
// The key is in an IP option. That is a router alert, the one option with free content which needs no capability, and
// which the other end does not echo. No router acts on one whose value is not 0.
const (
	keySize     = 16
	routerAlert = 148
	keyAt       = 20 + 4 // in the packet
	// hops is the TTL of the sandbox's SYNs. The decoy ignores a lower one, so a stranger hears nothing.
	hops = 255
)

// steering gives the index of the socket that is to have a SYN.
func (n *Network) steering() []unix.SockFilter {
	const ipHeader, words = 1<<32 - 0x100000, keySize / 4 // SKF_NET_OFF
	const decoy, listener = 0, 1
	var program []unix.SockFilter
	for i := range words {
		program = append(program,
			unix.SockFilter{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS, K: uint32(ipHeader + keyAt + 4*i)},
			unix.SockFilter{Code: unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_K, K: binary.BigEndian.Uint32(n.key[4*i:]), Jf: uint8(2*(words-i) - 1)})
	}
	return append(program, unix.SockFilter{Code: unix.BPF_RET | unix.BPF_K, K: listener}, unix.SockFilter{Code: unix.BPF_RET | unix.BPF_K, K: decoy})
}

// reservePort binds a placeholder to a free port of 127.0.0.1.
func reservePort() (fd int, number uint16, err error) {
	if fd, err = newStream(unix.AF_INET); err != nil {
		return -1, 0, err
	}
	var address unix.Sockaddr
	if err = unix.Bind(fd, realAddress(unix.AF_INET, 0)); err == nil {
		address, err = unix.Getsockname(fd)
	}
	if err != nil {
		fds.CloseAll(fd)
		return -1, 0, err
	}
	return fd, addrPortOf(address).Port(), nil
}

// newSocket makes one that can have an address of IPv4, whatever the host's default.
func newSocket(family, typ int) (int, error) {
	fd, err := unix.Socket(family, typ, 0)
	if err == nil && family == unix.AF_INET6 {
		_ = unix.SetsockoptInt(fd, unix.SOL_IPV6, unix.IPV6_V6ONLY, 0) // or else binding and connecting fail
	}
	return fd, shortage(err)
}

func newStream(family int) (int, error) {
	return newSocket(family, unix.SOCK_STREAM|unix.SOCK_CLOEXEC|unix.SOCK_NONBLOCK)
}

// listen has fd listen on a placeholder's port, which afterwards admits no other socket. It gives the decoy.
func (n *Network) listen(fd, family, placeholder int, number uint16) (decoy int, err error) {
	if decoy, err = newStream(family); err != nil {
		return -1, err
	}
	set := func(fd, option, value int) error { return unix.SetsockoptInt(fd, unix.SOL_SOCKET, option, value) }
	join := func(fd, backlog int) error {
		err := cmp.Or(set(fd, unix.SO_REUSEADDR, 1), set(fd, unix.SO_REUSEPORT, 1))
		if err == nil {
			err = unix.Bind(fd, realAddress(family, number))
		}
		if err == nil {
			err = unix.Listen(fd, backlog)
		}
		return err
	}
	program := n.steering()
	unpace(fd)
	for _, step := range []func() error{
		func() error { return ownAlike(decoy, fd) },
		func() error { return unix.SetsockoptInt(decoy, unix.SOL_IP, unix.IP_MINTTL, hops) },
		func() error { return set(placeholder, unix.SO_REUSEADDR, 1) },
		func() error { return join(decoy, unix.SOMAXCONN) },
		func() error {
			return unix.SetsockoptSockFprog(decoy, unix.SOL_SOCKET, unix.SO_ATTACH_REUSEPORT_CBPF, &unix.SockFprog{Len: uint16(len(program)), Filter: &program[0]})
		},
		func() error { return join(fd, math.MaxInt32) },
		func() error { return set(placeholder, unix.SO_REUSEADDR, 0) },
		func() error { return closeGroup(number) },
	} {
		if err := step(); err != nil {
			_ = unix.Shutdown(fd, unix.SHUT_RDWR) // it must not listen alone
			fds.CloseAll(decoy)
			return -1, err
		}
	}
	return decoy, nil
}

// ownAlike gives a socket the owner of another, without which the two cannot share a port.
func ownAlike(fd, other int) error {
	var stat unix.Stat_t
	if err := unix.Fstat(other, &stat); err != nil || int(stat.Uid) == os.Geteuid() {
		return err
	}
	return unix.Fchown(fd, int(stat.Uid), -1)
}

// closeGroup keeps the same user's other sockets from sharing a port. If the last one to be bound to that number had
// SO_REUSEPORT, the kernel admits the next without a look at the placeholder.
func closeGroup(number uint16) error {
	fd, err := newStream(unix.AF_INET)
	if err != nil {
		return err
	}
	defer fds.CloseAll(fd)
	return unix.Bind(fd, &unix.SockaddrInet4{Addr: [4]byte{127, 255, 255, 254}, Port: int(number)})
}

func localOf(fd int) netip.AddrPort {
	address, _ := unix.Getsockname(fd) // fails only for what is no socket
	return addrPortOf(address)
}
