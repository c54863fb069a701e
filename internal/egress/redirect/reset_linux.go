package redirect

import (
	"encoding/binary"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/hutch-sandbox/hutch/internal/sys/fds"
)

const (
	tcpHeader   = 20
	tcpSequence = 4
	tcpChecksum = 16
	tcpRST      = 0x04
	tcpACK      = 0x10
	hopLimit    = 64
)

// RefuseLate has the host refuse a connection in the kernel's place, once the filter has recorded it. The guest's
// socket is then still there to be traced. It sees the same ECONNREFUSED, or if the report was lost in a flood,
// sees it when it sends its SYN again.
//
// RefuseLate comes before Serve, and takes over two sockets of the namespace with IPPROTO_RAW, one of each family.
// If they are anything else, the kernel goes on refusing.
func (r *Redirect) RefuseLate(v4, v6 int) {
	if !r.logged || !isRaw(v4) || !isRaw(v6) {
		fds.CloseAll(v4, v6)
		return
	}
	raw4, err4 := newSource(v4)
	raw6, err6 := newSource(v6)
	if err4 != nil || err6 != nil {
		raw4.close()
		raw6.close()
		return
	}
	r.raw4, r.raw6 = raw4, raw6
}

func isRaw(fd int) bool {
	kind, err := unix.GetsockoptInt(fd, unix.SOL_SOCKET, unix.SO_TYPE)
	return err == nil && kind == unix.SOCK_RAW
}

// reset answers a SYN as a closed port does.
func (r *Redirect) reset(syn packet) {
	if len(syn.transport) < tcpSequence+4 {
		return
	}
	server, guest := syn.to.Addr(), syn.from.Addr()
	addresses := append(server.AsSlice(), guest.AsSlice()...)
	segment := slices.Concat(bigEndian16(syn.to.Port()), bigEndian16(syn.from.Port()), make([]byte, 4))
	segment = binary.BigEndian.AppendUint32(segment, binary.BigEndian.Uint32(syn.transport[tcpSequence:])+1)
	segment = append(segment, tcpHeader/4<<4, tcpRST|tcpACK, 0, 0, 0, 0, 0, 0)
	pseudoHeader := append(slices.Clip(addresses), 0, unix.IPPROTO_TCP, 0, tcpHeader) // IPv6's has more zeros, and the same sum
	binary.BigEndian.PutUint16(segment[tcpChecksum:], checksum(append(pseudoHeader, segment...)))

	socket, to := r.raw6, unix.Sockaddr(&unix.SockaddrInet6{Addr: guest.As16()})
	header := []byte{6 << 4, 0, 0, 0, 0, tcpHeader, unix.IPPROTO_TCP, hopLimit}
	if guest.Is4() { // the kernel fills in the length and the checksum
		socket, to = r.raw4, &unix.SockaddrInet4{Addr: guest.As4()}
		header = []byte{4<<4 | ipv4Header/4, 0, 0, 0, 0, 0, 0, 0, hopLimit, unix.IPPROTO_TCP, 0, 0}
	}
	_ = socket.use(func(fd int) error { return unix.Sendto(fd, slices.Concat(header, addresses, segment), 0, to) }) // the SYN comes again
}

// checksum is that of RFC 1071, for an even number of bytes.
func checksum(data []byte) uint16 {
	var sum uint32
	for word := range slices.Chunk(data, 2) {
		sum += uint32(binary.BigEndian.Uint16(word))
	}
	for sum > 0xffff {
		sum = sum&0xffff + sum>>16
	}
	return ^uint16(sum)
}
