package netrule

import (
	"net/netip"
	"slices"
	"sync"
)

// Scope says how much it takes to reach an address. A greater Scope is more guarded.
type Scope uint8

const (
	// Public addresses are reached through any rule that matches.
	Public Scope = iota
	// Private addresses belong to a site, and need an address rule.
	Private
	// Loopback addresses are the host itself, and need an address rule.
	Loopback
	// Forbidden addresses are never reached: link-local, cloud metadata, multicast and unspecified.
	Forbidden
)

type ranges struct{ forbidden, loopback, private, carriers, global6 []netip.Prefix }

// special is built on first use, so that importing the package costs nothing.
var special = sync.OnceValue(func() ranges {
	return ranges{
		forbidden: prefixes(
			"0.0.0.0/8", "::/128", // Linux takes these for the host itself
			"169.254.0.0/16", "fe80::/10", // link-local, where most metadata services are
			"224.0.0.0/4", "255.255.255.255/32", "ff00::/8",
			"100.100.100.200/32",                       // Alibaba Cloud
			"168.63.129.16/32",                         // Azure
			"192.0.0.192/32", "fd00:c1::a9fe:a9fe/128", // Oracle Cloud
			"fd00:ec2::/32",         // AWS
			"fd20:ce::254/128",      // Google Cloud
			"fd00:a9fe:a9fe::1/128", // Akamai
			"fd00:42::42/128",       // Scaleway
		),
		loopback: prefixes("127.0.0.0/8", "::1/128"),
		private: prefixes("10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16", "100.64.0.0/10",
			"192.0.0.0/24", "198.18.0.0/15", "240.0.0.0/4", "fc00::/7"),
		carriers: prefixes("::/96", "::ffff:0:0:0/96", "64:ff9b::/96", "64:ff9b:1::/48", "2002::/16", "2001::/32"),
		global6:  prefixes("2000::/3", "64:ff9b::/96"),
	}
})

func prefixes(texts ...string) []netip.Prefix {
	list := make([]netip.Prefix, len(texts))
	for i, text := range texts {
		list[i] = netip.MustParsePrefix(text)
	}
	return list
}

// ScopeOf classifies an address. An IPv6 address that carries an IPv4 address is at least as guarded as
// that one. The zero Addr is [Forbidden].
func ScopeOf(addr netip.Addr) Scope {
	addr = addr.WithZone("").Unmap()
	in := func(list []netip.Prefix) bool {
		return slices.ContainsFunc(list, func(p netip.Prefix) bool { return p.Contains(addr) })
	}
	scope := Public
	r := special()
	switch {
	case !addr.IsValid() || in(r.forbidden):
		return Forbidden
	case in(r.loopback):
		return Loopback
	case in(r.private) || addr.Is6() && !in(r.global6):
		scope = Private
	}
	for _, inner := range Embedded(addr) {
		s := ScopeOf(inner)
		if s == Loopback {
			s = Forbidden // a translator's own loopback, which no rule can mean
		}
		scope = max(scope, s)
	}
	return scope
}

// Ranges returns the well-known ranges of a scope other than [Public], for a coarse screen such as a
// packet filter. [ScopeOf] guards more addresses than these.
func Ranges(scope Scope) []netip.Prefix {
	r := special()
	switch scope {
	case Private:
		return slices.Clone(r.private)
	case Loopback:
		return slices.Clone(r.loopback)
	case Forbidden:
		return slices.Clone(r.forbidden)
	}
	return nil
}

// Embedded returns the IPv4 addresses to which a translator or tunnel may deliver an IPv6 address:
// NAT64, 6to4, Teredo, ISATAP, and the mapped, translated and compatible forms.
func Embedded(addr netip.Addr) []netip.Addr {
	if !addr.Is6() || addr == netip.IPv6Loopback() {
		return nil
	}
	b := addr.As16()
	at := func(i, j, k, l int) netip.Addr { return netip.AddrFrom4([4]byte{b[i], b[j], b[k], b[l]}) }
	tail := at(12, 13, 14, 15)
	var found []netip.Addr
	if addr.Is4In6() || b[8]&^3 == 0 && string(b[9:12]) == "\x00\x5e\xfe" {
		found = append(found, tail)
	}
	for _, p := range special().carriers {
		if !p.Contains(addr) {
			continue
		}
		switch p.Bits() {
		case 96:
			found = append(found, tail)
		case 16: // 6to4
			found = append(found, at(2, 3, 4, 5))
		case 32: // Teredo: the server, and the client with its bits inverted
			found = append(found, at(4, 5, 6, 7), netip.AddrFrom4([4]byte{^b[12], ^b[13], ^b[14], ^b[15]}))
		case 48: // A site picks one of four layouts for NAT64. The padding of the others reads as 0.0.0.0/8.
			for _, a := range []netip.Addr{at(6, 7, 9, 10), at(7, 9, 10, 11), at(9, 10, 11, 12), tail} {
				if a.As4()[0] != 0 {
					found = append(found, a)
				}
			}
		}
	}
	return found
}

// allPublic reports whether every address of p is public. It errs towards no.
func allPublic(p netip.Prefix) bool {
	if p.IsSingleIP() {
		return ScopeOf(p.Addr()) == Public
	}
	r := special()
	if slices.ContainsFunc(slices.Concat(r.forbidden, r.loopback, r.private, r.carriers), p.Overlaps) {
		return false
	}
	return ScopeOf(p.Addr()) == Public && (p.Addr().Is4() || within(p, r.global6[0]))
}
