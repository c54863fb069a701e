package redirect

import (
	"encoding/binary"
	"net/netip"

	"golang.org/x/sys/unix"
)

// originalDestination returns where a redirected connection was going. x/sys has no call for
// SO_ORIGINAL_DST, so it borrows two whose structures are large enough to hold the address.
func originalDestination(fd int, peer unix.Sockaddr) (netip.AddrPort, error) {
	if peer, ok := peer.(*unix.SockaddrInet6); ok && !netip.AddrFrom16(peer.Addr).Is4In6() {
		info, err := unix.GetsockoptIPv6MTUInfo(fd, unix.SOL_IPV6, unix.SO_ORIGINAL_DST)
		if err != nil {
			return netip.AddrPort{}, err
		}
		port := binary.BigEndian.Uint16(native.AppendUint16(nil, info.Addr.Port))
		return netip.AddrPortFrom(netip.AddrFrom16(info.Addr.Addr), port), nil
	}
	raw, err := unix.GetsockoptIPv6Mreq(fd, unix.SOL_IP, unix.SO_ORIGINAL_DST)
	if err != nil {
		return netip.AddrPort{}, err
	}
	sockaddr := raw.Multiaddr
	return netip.AddrPortFrom(netip.AddrFrom4([4]byte(sockaddr[4:])), binary.BigEndian.Uint16(sockaddr[2:])), nil
}
