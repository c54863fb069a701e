package egress

import (
	"encoding/binary"
	"fmt"
	"io"
	"net"
	"net/netip"
	"sync"
	"time"

	"golang.org/x/net/dns/dnsmessage"

	"github.com/hutch-sandbox/hutch/internal/egress/netrule"
)

// ResolvConf is the guest's /etc/resolv.conf. It names [Resolver], and no domain to search.
const ResolvConf = "nameserver 192.0.0.53\nsearch .\n"

const (
	// MaxQuery is the longest DNS query, in bytes.
	MaxQuery = 4096
	// MaxNames is the most distinct names that one sandbox can resolve. It bounds memory, and what can be
	// told to a name server through the names under a wildcard rule.
	MaxNames = 1 << 15

	answerTTL = 3600 // a name keeps its stand-in for good
	dnsIdle   = 10 * time.Second
)

// Resolver is where the guest sends DNS queries. [Filter.Handle] serves TCP connections to it.
func Resolver() netip.AddrPort {
	return netip.AddrPortFrom(netip.AddrFrom4([4]byte{192, 0, 0, 53}), 53)
}

// GuestAddrs are the guest's addresses beside loopback. Without them getaddrinfo's AI_ADDRCONFIG would find
// no family to ask for. The first is the standard's dummy address; the second is unique-local.
func GuestAddrs() (v4, v6 netip.Addr) {
	return netip.AddrFrom4([4]byte{192, 0, 0, 8}), netip.AddrFrom16([16]byte{0xfd, 'h', 'u', 't', 'c', 'h', 15: 1})
}

// standIns is the range of the addresses that stand for names. It is part of a block with no public
// services, and not a reserved range, because programs that guard against request forgery refuse those.
// Stand-ins are IPv4 whatever the real server has, so they work without IPv6.
func standIns() netip.Prefix { return netip.PrefixFrom(netip.AddrFrom4([4]byte{28, 201, 0, 0}), 16) }

// names gives each name a stand-in. The last byte runs from 1 to 254, as some programs shun 0 and 255.
type names struct {
	mu     sync.Mutex
	byName map[string]netip.Addr
	byAddr map[netip.Addr]string
}

func (n *names) assign(name string) (netip.Addr, bool) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if addr, ok := n.byName[name]; ok || len(n.byName) == MaxNames {
		return addr, ok
	}
	if n.byName == nil {
		n.byName, n.byAddr = map[string]netip.Addr{}, map[netip.Addr]string{}
	}
	b := standIns().Addr().As4()
	b[2], b[3] = byte(len(n.byName)/254), byte(len(n.byName)%254+1)
	addr := netip.AddrFrom4(b)
	n.byName[name], n.byAddr[addr] = addr, name
	return addr, true
}

func (n *names) lookup(addr netip.Addr) (string, bool) {
	n.mu.Lock()
	defer n.mu.Unlock()
	name, ok := n.byAddr[addr]
	return name, ok
}

// Answer returns the response to a DNS query from a UDP port of the guest's, or nil if it deserves none. It asks
// no other server. An allowed name has an A record and no other; any other name does not exist.
func (f *Filter) Answer(query []byte, port uint16) []byte {
	return f.answer(f.originOf(Socket{Protocol: "udp", Port: port}), query)
}

func (f *Filter) answer(from origin, query []byte) []byte {
	var parser dnsmessage.Parser
	header, err := parser.Start(query)
	if err != nil || header.Response || len(query) > MaxQuery {
		return nil
	}
	m := dnsmessage.Message{Header: dnsmessage.Header{
		ID: header.ID, OpCode: header.OpCode, Response: true, Authoritative: true,
		RecursionDesired: header.RecursionDesired, RecursionAvailable: true,
	}}
	q, err := parser.Question()
	switch {
	case err != nil:
		m.RCode = dnsmessage.RCodeFormatError
	case header.OpCode != 0 || q.Class != dnsmessage.ClassINET:
		m.Questions, m.RCode = []dnsmessage.Question{q}, dnsmessage.RCodeNotImplemented
	default:
		var body dnsmessage.ResourceBody
		m.Questions = []dnsmessage.Question{q}
		if body, m.RCode = f.record(from, q.Name.String(), q.Type); body != nil {
			m.Answers = []dnsmessage.Resource{{
				Header: dnsmessage.ResourceHeader{Name: q.Name, Class: q.Class, TTL: answerTTL}, Body: body,
			}}
		}
	}
	response, err := m.Pack()
	if err != nil {
		return nil
	}
	return response
}

func (f *Filter) record(from origin, asked string, kind dnsmessage.Type) (dnsmessage.ResourceBody, dnsmessage.RCode) {
	name, err := netrule.CanonicalName(asked)
	switch {
	case err != nil || kind == dnsmessage.TypePTR: // programs make reverse lookups unbidden: no denial
		return nil, dnsmessage.RCodeNameError
	case name == "localhost" && kind == dnsmessage.TypeA:
		return &dnsmessage.AResource{A: [4]byte{127, 0, 0, 1}}, dnsmessage.RCodeSuccess
	case name == "localhost":
		return nil, dnsmessage.RCodeSuccess
	}
	// A name that only the ceiling allows is answered too. A resolver would not wait for a person; a
	// connection does.
	if refusal := f.rules().widest.CheckQuery(name); refusal != nil {
		f.refuse(from, target{Name: name}, refusal)
		return nil, dnsmessage.RCodeNameError
	}
	if kind != dnsmessage.TypeA {
		return nil, dnsmessage.RCodeSuccess
	}
	addr, ok := f.names.assign(name)
	if !ok {
		f.refuse(from, target{Name: name}, &Refusal{Reason: fmt.Sprintf("the limit of %d distinct names is reached", MaxNames)})
		return nil, dnsmessage.RCodeNameError
	}
	return &dnsmessage.AResource{A: addr.As4()}, dnsmessage.RCodeSuccess
}

// serveDNS answers queries on a TCP connection, where each message follows its length.
func (f *Filter) serveDNS(from origin, conn net.Conn) {
	buf := make([]byte, MaxQuery)
	for conn.SetDeadline(time.Now().Add(dnsIdle)) == nil {
		if _, err := io.ReadFull(conn, buf[:2]); err != nil {
			return
		}
		size := int(binary.BigEndian.Uint16(buf))
		if size > MaxQuery {
			return
		}
		if _, err := io.ReadFull(conn, buf[:size]); err != nil {
			return
		}
		response := f.answer(from, buf[:size])
		if response == nil {
			return
		}
		if _, err := conn.Write(append(binary.BigEndian.AppendUint16(nil, uint16(len(response))), response...)); err != nil {
			return
		}
	}
}
