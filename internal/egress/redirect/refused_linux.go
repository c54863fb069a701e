package redirect

import (
	"encoding/binary"
	"net/netip"
	"syscall"

	"golang.org/x/sys/unix"
)

// From linux/netfilter/nfnetlink_log.h.
const (
	logPacket = unix.NFNL_SUBSYS_ULOG << 8
	logConfig = unix.NFNL_SUBSYS_ULOG<<8 | 1

	logAttrPayload = 9

	logConfigCommand   = 1
	logConfigMode      = 2
	logConfigThreshold = 5
	logCommandBind     = 1
	logCopyPacket      = 2
)

const (
	logGroup = 1
	logBytes = 64 // of each packet: enough for its headers

	ipv4Destination = 16
	ipv6Destination = 24
	ipv6Header      = 40
	destinationPort = 2
)

// subscribe has the kernel send the start of each refused packet to the socket, without batching.
func subscribe(fd int) error {
	var r request
	r.add("subscribe to refused packets", logConfig, 0, []byte{unix.AF_UNSPEC, 0}, bigEndian16(logGroup),
		attr(logConfigCommand, []byte{logCommandBind}),
		attr(logConfigMode, binary.BigEndian.AppendUint32(nil, logBytes), []byte{logCopyPacket, 0}),
		number(logConfigThreshold, 1))
	return r.send(fd)
}

// eachRefused calls found for each refused packet in a netlink datagram. Multicast and broadcast are
// left out: they are the chatter of service discovery.
func eachRefused(datagram []byte, found func(protocol string, to netip.AddrPort)) {
	messages, _ := syscall.ParseNetlinkMessage(datagram) // none, if it is cut short
	for _, m := range messages {
		if m.Header.Type != logPacket || len(m.Data) < 4 {
			continue
		}
		protocol, to := parsePacket(findAttr(m.Data[4:], logAttrPayload))
		if addr := to.Addr(); protocol != "" && !addr.IsMulticast() && addr != netip.AddrFrom4([4]byte{255, 255, 255, 255}) {
			found(protocol, to)
		}
	}
}

// parsePacket returns an empty protocol if p is not an IP packet.
func parsePacket(p []byte) (protocol string, to netip.AddrPort) {
	var addr netip.Addr
	var next byte
	var header int
	switch {
	case len(p) >= ipv4Destination+4 && p[0]>>4 == 4:
		addr, next, header = netip.AddrFrom4([4]byte(p[ipv4Destination:])), p[9], int(p[0]&0x0f)*4
	case len(p) >= ipv6Header && p[0]>>4 == 6:
		addr, next, header = netip.AddrFrom16([16]byte(p[ipv6Destination:])), p[6], ipv6Header
	default:
		return "", to
	}
	var port uint16
	if len(p) >= header+destinationPort+2 {
		port = binary.BigEndian.Uint16(p[header+destinationPort:])
	}
	switch next {
	case unix.IPPROTO_TCP:
		return "tcp", netip.AddrPortFrom(addr, port)
	case unix.IPPROTO_UDP:
		return "udp", netip.AddrPortFrom(addr, port)
	case unix.IPPROTO_ICMP, unix.IPPROTO_ICMPV6:
		return "icmp", netip.AddrPortFrom(addr, 0)
	}
	return "ip", netip.AddrPortFrom(addr, 0)
}
