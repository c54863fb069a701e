//go:build linux

package sockets

import (
	"bytes"
	"encoding/binary"
	"net/netip"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/hutch-sandbox/hutch/internal/egress"
)

var native = binary.NativeEndian

// MaxAddress is the size of struct sockaddr_storage.
const MaxAddress = 128

func localhost() netip.Addr { return netip.AddrFrom4([4]byte{127, 0, 0, 1}) }

// reachable gives the destination that the kernel would take an address for.
func reachable(to netip.AddrPort) netip.AddrPort {
	switch to.Addr() {
	case netip.IPv4Unspecified():
		return netip.AddrPortFrom(localhost(), to.Port())
	case netip.IPv6Unspecified():
		return netip.AddrPortFrom(netip.IPv6Loopback(), to.Port())
	}
	return to
}

// owns says whether an address is one of the guest's.
func (n *Network) owns(addr netip.Addr) bool {
	v4, v6 := egress.GuestAddrs()
	return addr.IsLoopback() || n.config.Filtered && (addr == v4 || addr == v6)
}

// familyOf gives -1 for an address that is too short to have one.
func familyOf(address []byte) int {
	if len(address) < 2 {
		return -1
	}
	return int(native.Uint16(address))
}

// decode reads an address of a family. One of IPv4 comes out as that, however it was spelled.
func decode(family int, address []byte) (netip.AddrPort, error) {
	from, to, size := 4, 8, unix.SizeofSockaddrInet4
	if family == unix.AF_INET6 {
		from, to, size = 8, 24, 24 // the scope may be left out
	}
	switch {
	case len(address) < size:
		return netip.AddrPort{}, unix.EINVAL
	case familyOf(address) != family:
		return netip.AddrPort{}, unix.EAFNOSUPPORT
	}
	addr, _ := netip.AddrFromSlice(address[from:to])
	return netip.AddrPortFrom(addr.Unmap(), binary.BigEndian.Uint16(address[2:])), nil
}

// encode gives the unspecified address for the zero value.
func encode(family int, at netip.AddrPort) []byte {
	address := make([]byte, unix.SizeofSockaddrInet6)
	native.PutUint16(address, uint16(family))
	binary.BigEndian.PutUint16(address[2:], at.Port())
	addr := at.Addr().As16()
	if family == unix.AF_INET {
		copy(address[4:], addr[12:])
		return address[:unix.SizeofSockaddrInet4]
	}
	copy(address[8:], addr[:])
	return address
}

// realAddress is a port of 127.0.0.1, for a socket of either family.
func realAddress(family int, port uint16) unix.Sockaddr {
	if family == unix.AF_INET6 {
		return &unix.SockaddrInet6{Addr: localhost().As16(), Port: int(port)}
	}
	return &unix.SockaddrInet4{Addr: localhost().As4(), Port: int(port)}
}

func addrPortOf(address unix.Sockaddr) netip.AddrPort {
	switch address := address.(type) {
	case *unix.SockaddrInet4:
		return netip.AddrPortFrom(netip.AddrFrom4(address.Addr), uint16(address.Port))
	case *unix.SockaddrInet6:
		return netip.AddrPortFrom(netip.AddrFrom16(address.Addr).Unmap(), uint16(address.Port))
	}
	return netip.AddrPort{}
}

// DecodeUnix gives the name in a unix socket's address. An abstract one begins with a zero byte.
func DecodeUnix(address []byte) (string, error) {
	if familyOf(address) != unix.AF_UNIX || len(address) > unix.SizeofSockaddrUnix {
		return "", unix.EINVAL
	}
	name := address[2:]
	if end := bytes.IndexByte(name, 0); end > 0 {
		name = name[:end]
	}
	return string(name), nil
}

// EncodeUnix is the reverse. It gives nil for no name.
func EncodeUnix(name string) []byte {
	if name == "" {
		return nil
	}
	if !IsAbstract(name) {
		name += "\x00"
	}
	return append(native.AppendUint16(nil, unix.AF_UNIX), name...)
}

// IsAbstract says whether a unix socket's name is no file's.
func IsAbstract(name string) bool { return strings.HasPrefix(name, "\x00") }

func guestAddrLike(addr netip.Addr) netip.Addr {
	v4, v6 := egress.GuestAddrs()
	if addr.Is6() {
		return v6
	}
	return v4
}
