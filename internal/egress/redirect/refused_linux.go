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

	ipv4Source      = 12
	ipv4Destination = 16
	ipv4Header      = 20
	ipv6Source      = 8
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

// packet is the start of one that was refused.
type packet struct {
	protocol  string // empty if it is not an IP packet
	from, to  netip.AddrPort
	transport []byte // its TCP or UDP header
}

// eachRefused calls found for each refused packet in a netlink datagram. Multicast and broadcast are
// left out: they are the chatter of service discovery.
func eachRefused(datagram []byte, found func(packet)) {
	messages, _ := syscall.ParseNetlinkMessage(datagram) // none, if it is cut short
	for _, m := range messages {
		if m.Header.Type != logPacket || len(m.Data) < 4 {
			continue
		}
		p := parsePacket(findAttr(m.Data[4:], logAttrPayload))
		if addr := p.to.Addr(); p.protocol != "" && !addr.IsMulticast() && addr != netip.AddrFrom4([4]byte{255, 255, 255, 255}) {
			found(p)
		}
	}
}

func parsePacket(p []byte) packet {
	var from, to netip.Addr
	var next byte
	var header int
	switch {
	case len(p) >= ipv4Header && p[0]>>4 == 4:
		from, to = netip.AddrFrom4([4]byte(p[ipv4Source:])), netip.AddrFrom4([4]byte(p[ipv4Destination:]))
		next, header = p[9], int(p[0]&0x0f)*4
	case len(p) >= ipv6Header && p[0]>>4 == 6:
		from, to = netip.AddrFrom16([16]byte(p[ipv6Source:])), netip.AddrFrom16([16]byte(p[ipv6Destination:]))
		next, header = p[6], ipv6Header
	default:
		return packet{}
	}
	parsed := packet{protocol: "ip"}
	switch next {
	case unix.IPPROTO_TCP:
		parsed = packet{protocol: "tcp", transport: p[min(header, len(p)):]}
	case unix.IPPROTO_UDP:
		parsed = packet{protocol: "udp", transport: p[min(header, len(p)):]}
	case unix.IPPROTO_ICMP, unix.IPPROTO_ICMPV6:
		parsed.protocol = "icmp"
	}
	var ports [4]byte
	copy(ports[:], parsed.transport)
	parsed.from = netip.AddrPortFrom(from, binary.BigEndian.Uint16(ports[:]))
	parsed.to = netip.AddrPortFrom(to, binary.BigEndian.Uint16(ports[destinationPort:]))
	return parsed
}
