//go:build linux

package sockets

import (
	"encoding/binary"
	"net/netip"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/hutch-sandbox/hutch/internal/egress"
)

// netlinkPort is that of each of the guest's netlink sockets.
const netlinkPort = 1

func netlinkAddress(number uint32) []byte {
	return pack(unix.RawSockaddrNetlink{Family: unix.AF_NETLINK, Pid: number})
}

// pack lays values of fixed sizes out one after another.
func pack(values ...any) (data []byte) {
	for _, value := range values {
		data, _ = binary.Append(data, native, value)
	}
	return data
}

func attribute(kind uint16, value []byte) []byte {
	return pack(unix.RtAttr{Len: uint16(unix.SizeofRtAttr + len(value)), Type: kind}, value, make([]byte, -len(value)&3))
}

func message(header unix.NlMsghdr, body []byte) []byte {
	header.Len = uint32(unix.SizeofNlMsghdr + len(body))
	return pack(header, body)
}

// answerNetlink gives the datagrams with which a kernel that has only a loopback would answer a request.
func (n *Network) answerNetlink(protocol int, request []byte) [][]byte {
	var header unix.NlMsghdr
	size, err := binary.Decode(request, native, &header)
	if err != nil || protocol != unix.NETLINK_ROUTE {
		return nil
	}
	reply := func(kind, flags uint16, body []byte) []byte {
		return message(unix.NlMsghdr{Type: kind, Flags: flags, Seq: header.Seq, Pid: netlinkPort}, body)
	}
	if header.Flags&unix.NLM_F_ROOT == 0 || header.Type%4 != unix.RTM_GETLINK%4 { // of each four types, one asks
		return [][]byte{reply(unix.NLMSG_ERROR, 0, pack(-int32(unix.EOPNOTSUPP), header))}
	}
	var replies [][]byte
	switch header.Type {
	case unix.RTM_GETLINK:
		replies = append(replies, reply(unix.RTM_NEWLINK, unix.NLM_F_MULTI, describeLink()))
	case unix.RTM_GETADDR:
		for _, prefix := range n.addresses() {
			body := describeAddress(prefix)
			if len(request) == size || request[size] == unix.AF_UNSPEC || request[size] == body[0] {
				replies = append(replies, reply(unix.RTM_NEWADDR, unix.NLM_F_MULTI, body))
			}
		}
	}
	return append(replies, reply(unix.NLMSG_DONE, unix.NLM_F_MULTI, pack(int32(0))))
}

func (n *Network) addresses() []netip.Prefix {
	list := []netip.Prefix{netip.PrefixFrom(localhost(), 8), netip.PrefixFrom(netip.IPv6Loopback(), 128)}
	if v4, v6 := egress.GuestAddrs(); n.config.Filtered {
		list = []netip.Prefix{list[0], netip.PrefixFrom(v4, 32), netip.PrefixFrom(v6, 128), list[1]}
	}
	return list
}

func describeLink() []byte {
	return pack(
		unix.IfInfomsg{Type: unix.ARPHRD_LOOPBACK, Index: loIndex, Flags: loFlags | unix.IFF_LOWER_UP},
		attribute(unix.IFLA_IFNAME, []byte(loName+"\x00")), attribute(unix.IFLA_MTU, pack(uint32(loMTU))),
		attribute(unix.IFLA_TXQLEN, pack(uint32(loQueue))),
		attribute(unix.IFLA_ADDRESS, make([]byte, 6)), attribute(unix.IFLA_BROADCAST, make([]byte, 6)))
}

func describeAddress(prefix netip.Prefix) []byte {
	addr := prefix.Addr()
	header := unix.IfAddrmsg{Family: unix.AF_INET6, Prefixlen: uint8(prefix.Bits()), Flags: unix.IFA_F_PERMANENT, Index: loIndex}
	if addr.IsLoopback() {
		header.Scope = unix.RT_SCOPE_HOST
	}
	attributes := attribute(unix.IFA_ADDRESS, addr.AsSlice())
	if addr.Is4() {
		header.Family = unix.AF_INET
		attributes = slices.Concat(attributes, attribute(unix.IFA_LOCAL, addr.AsSlice()), attribute(unix.IFA_LABEL, []byte(loName+"\x00")))
	}
	return pack(header, attributes)
}
