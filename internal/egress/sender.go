package egress

import (
	"net"
	"net/netip"

	"golang.org/x/net/dns/dnsmessage"
)

// A Sender is the filter, for traffic whose command is known without a [Tracer].
type Sender struct {
	f    *Filter
	from origin
}

// From gives the sender for a command's ID.
func (f *Filter) From(id int) Sender { return Sender{f, origin{among: []int{id}}} }

// Handle is [Filter.Handle].
func (s Sender) Handle(guest net.Conn, to netip.AddrPort) { s.f.handle(s.from, guest, to) }

// Answer is [Filter.Answer].
func (s Sender) Answer(query []byte) []byte { return s.f.answer(s.from, query) }

// Blocked is [Filter.Blocked].
func (s Sender) Blocked(protocol string, to netip.AddrPort) { s.f.blocked(s.from, protocol, to) }

// Lookup is a DNS query for a name's address. It gives the zero value if there is none.
func (s Sender) Lookup(host string) netip.Addr {
	body, _ := s.f.record(s.from, host, dnsmessage.TypeA)
	if record, ok := body.(*dnsmessage.AResource); ok {
		return netip.AddrFrom4(record.A)
	}
	return netip.Addr{}
}
