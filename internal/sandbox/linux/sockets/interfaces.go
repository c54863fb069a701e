//go:build linux

package sockets

import (
	"net/netip"

	"golang.org/x/sys/unix"
)

// The guest's one interface.
const (
	loName  = "lo"
	loIndex = 1
	loMTU   = 65536
	loQueue = 1000
	loFlags = unix.IFF_UP | unix.IFF_LOOPBACK | unix.IFF_RUNNING
)

// InterfaceSize is that of struct ifreq.
const InterfaceSize = 40

// ListInterfaces gives the answer to SIOCGIFCONF.
func ListInterfaces() []byte {
	list := make([]byte, InterfaceSize)
	copy(list, loName)
	copy(list[unix.IFNAMSIZ:], encode(unix.AF_INET, netip.AddrPortFrom(localhost(), 0)))
	return list
}

// DescribeInterface completes a struct ifreq as an ioctl would.
func DescribeInterface(request uint32, ifreq []byte) error {
	name, value := ifreq[:unix.IFNAMSIZ], ifreq[unix.IFNAMSIZ:]
	if request == unix.SIOCGIFNAME && native.Uint32(value) == loIndex {
		copy(name, loName+"\x00")
		return nil
	}
	if request == unix.SIOCGIFNAME || unix.ByteSliceToString(name) != loName {
		return unix.ENODEV
	}
	copy(value, map[uint32][]byte{
		unix.SIOCGIFINDEX:   pack(int32(loIndex)),
		unix.SIOCGIFFLAGS:   pack(int16(loFlags)),
		unix.SIOCGIFMTU:     pack(int32(loMTU)),
		unix.SIOCGIFTXQLEN:  pack(int32(loQueue)),
		unix.SIOCGIFHWADDR:  pack(uint16(unix.ARPHRD_LOOPBACK), [14]byte{}),
		unix.SIOCGIFADDR:    encode(unix.AF_INET, netip.AddrPortFrom(localhost(), 0)),
		unix.SIOCGIFNETMASK: encode(unix.AF_INET, netip.AddrPortFrom(netip.AddrFrom4([4]byte{255}), 0)),
	}[request])
	return nil
}
