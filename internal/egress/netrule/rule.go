// Package netrule parses and matches the rules of a network policy. It is pure: it resolves no name
// and opens no socket.
//
// A rule is a host with an optional port or range of ports:
//
//	api.example.com         that name, on any port
//	*.example.org:443       every name beneath example.org, at any depth, but not example.org itself
//	10.1.0.0/16:5432-5439   a range of addresses
//	[2001:db8::1]:22        an IPv6 address
//	localhost:5432          127.0.0.1 and ::1 of the host
//	*                       any name, and any public address
//	https://example.com/a   a pasted URL, which stands for its host and port
package netrule

import (
	"net/netip"
	"slices"
	"strconv"
	"strings"
)

// Kind is the form of a rule's host.
type Kind uint8

// The kinds of [Rule].
const (
	Any       Kind = iota + 1 // *
	Name                      // api.example.com
	Suffix                    // *.example.org
	Address                   // 10.0.0.1 or 10.0.0.0/8
	Localhost                 // localhost
)

// Rule is one parsed rule. Rules that differ only in spelling are equal. The zero Rule matches nothing.
type Rule struct {
	kind        Kind
	name        string
	prefix      netip.Prefix
	first, last uint16
}

const maxPort = 65535

// Kind returns the form of the rule's host.
func (r Rule) Kind() Kind { return r.kind }

// Ports returns the first and the last port that the rule matches.
func (r Rule) Ports() (first, last uint16) { return r.first, r.last }

// HasPort reports whether the rule is limited to some ports.
func (r Rule) HasPort() bool { return r.first > 1 || r.last < maxPort }

// Prefixes returns the addresses that an [Address] or [Localhost] rule names, and nil for other rules.
func (r Rule) Prefixes() []netip.Prefix {
	switch r.kind {
	case Address:
		return []netip.Prefix{r.prefix}
	case Localhost:
		return []netip.Prefix{
			netip.PrefixFrom(netip.AddrFrom4([4]byte{127, 0, 0, 1}), 32),
			netip.PrefixFrom(netip.IPv6Loopback(), 128),
		}
	}
	return nil
}

// String returns the canonical spelling, which [Parse] turns back into the same rule.
func (r Rule) String() string {
	host := r.name
	switch r.kind {
	case Any:
		host = "*"
	case Suffix:
		host = "*." + r.name
	case Address:
		host = r.prefix.String()
		if r.prefix.IsSingleIP() {
			host = r.prefix.Addr().String()
		}
		if r.prefix.Addr().Is6() && r.HasPort() {
			host = "[" + host + "]"
		}
	}
	if r.kind == 0 || !r.HasPort() {
		return host
	}
	host += ":" + strconv.Itoa(int(r.first))
	if r.last != r.first {
		host += "-" + strconv.Itoa(int(r.last))
	}
	return host
}

// MatchPort reports whether port is one of the rule's.
func (r Rule) MatchPort(port uint16) bool { return r.kind != 0 && r.first <= port && port <= r.last }

// MatchName reports whether the rule matches name on some port. The name is as [CanonicalName]
// returns it. Only the rule "localhost" matches "localhost".
func (r Rule) MatchName(name string) bool {
	switch r.kind {
	case Any:
		return name != "" && name != localhost
	case Name, Localhost:
		return name == r.name
	case Suffix:
		rest, ok := strings.CutSuffix(name, r.name)
		return ok && len(rest) > 1 && rest[len(rest)-1] == '.'
	}
	return false
}

// MatchAddr reports whether the rule matches addr on some port. "*" matches [Public] addresses only.
// A match is no permission: a [Forbidden] address is refused whatever matches it.
func (r Rule) MatchAddr(addr netip.Addr) bool {
	addr = addr.WithZone("").Unmap()
	if r.kind == Any {
		return ScopeOf(addr) == Public
	}
	return slices.ContainsFunc(r.Prefixes(), func(p netip.Prefix) bool { return p.Contains(addr) })
}

// Covers reports whether r allows everything that other allows. It resolves nothing, so a name never
// covers an address, nor an address a name.
func (r Rule) Covers(other Rule) bool {
	if !r.MatchPort(other.first) || !r.MatchPort(other.last) {
		return false
	}
	switch other.kind {
	case Any, Localhost:
		return r.kind == other.kind
	case Name:
		return r.MatchName(other.name)
	case Suffix:
		return r.kind == Any || r.kind == Suffix && (r.name == other.name || r.MatchName(other.name))
	}
	if r.kind == Any {
		return allPublic(other.prefix)
	}
	return slices.ContainsFunc(r.Prefixes(), func(p netip.Prefix) bool { return within(other.prefix, p) })
}

// Overlaps reports whether some host and port match both rules. Like [Rule.Covers], it resolves nothing.
func (r Rule) Overlaps(other Rule) bool {
	if r.first > other.last || other.first > r.last {
		return false
	}
	other.first, other.last = r.first, r.last
	return r.Covers(other) || other.Covers(r) ||
		slices.ContainsFunc(r.Prefixes(), func(p netip.Prefix) bool { return slices.ContainsFunc(other.Prefixes(), p.Overlaps) })
}

func within(inner, outer netip.Prefix) bool {
	return outer.Bits() <= inner.Bits() && outer.Contains(inner.Addr())
}

// List is a set of rules, which matches what any of them matches.
type List []Rule

// MatchName reports whether a rule matches both the canonical name and the port.
func (l List) MatchName(name string, port uint16) bool {
	return slices.ContainsFunc(l, func(r Rule) bool { return r.MatchPort(port) && r.MatchName(name) })
}

// MatchAddr reports whether a rule matches both the address and the port.
func (l List) MatchAddr(to netip.AddrPort) bool {
	return slices.ContainsFunc(l, func(r Rule) bool { return r.MatchPort(to.Port()) && r.MatchAddr(to.Addr()) })
}
