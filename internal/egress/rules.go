package egress

import (
	"net/netip"
	"slices"

	"github.com/hutch-sandbox/hutch/internal/egress/netrule"
	"github.com/hutch-sandbox/hutch/internal/egress/secret"
)

// Rules are an allow-list with exceptions. Their methods are pure, and return nil for yes.
type Rules struct {
	Allow, Deny netrule.List
}

// A Refusal says why something is not allowed.
type Refusal struct {
	Reason string
	// Rule is the allow rule that would lift the refusal. It is empty if none would.
	Rule string
}

func (r *Refusal) Error() string { return r.Reason }

const (
	reasonUnlisted = "no rule allows it"
	reasonDenied   = "a deny rule matches it"
)

// CheckQuery decides whether a canonical name may be looked up: whether it is allowed on some port.
func (r Rules) CheckQuery(name string) *Refusal {
	matches := func(rule netrule.Rule) bool { return rule.MatchName(name) }
	var denied netrule.List
	for _, rule := range r.Deny {
		if matches(rule) {
			if !rule.HasPort() {
				return &Refusal{Reason: reasonDenied}
			}
			denied = append(denied, rule)
		}
	}
	refusal := &Refusal{Reason: reasonUnlisted, Rule: name}
	for _, rule := range r.Allow {
		if !matches(rule) {
			continue
		}
		first, last := rule.Ports()
		if !slices.ContainsFunc(denied, func(d netrule.Rule) bool { return d.MatchPort(first) && d.MatchPort(last) }) {
			return nil
		}
		refusal = &Refusal{Reason: reasonDenied}
	}
	return refusal
}

// CheckName decides on a connection to a canonical name. Each address of the name must then pass
// [Rules.CheckResolved].
func (r Rules) CheckName(name string, port uint16) *Refusal {
	switch {
	case r.Deny.MatchName(name, port):
		return &Refusal{Reason: reasonDenied}
	case !r.Allow.MatchName(name, port):
		return &Refusal{Reason: reasonUnlisted, Rule: target{Name: name, Port: port}.String()}
	}
	return nil
}

// CheckResolved decides on an address to which an allowed name resolved. A public one passes unless it
// is denied; a private or loopback one needs an address rule as well.
func (r Rules) CheckResolved(to netip.AddrPort) *Refusal {
	refusal := r.CheckAddr(to)
	if refusal == nil || refusal.Rule == "" {
		return refusal
	}
	if netrule.ScopeOf(to.Addr()) == netrule.Public {
		return nil
	}
	refusal.Reason = "it is not a public address, and no address rule allows it"
	return refusal
}

// CheckAddr decides on a connection straight to an address.
func (r Rules) CheckAddr(to netip.AddrPort) *Refusal {
	to = normalize(to)
	if netrule.ScopeOf(to.Addr()) == netrule.Forbidden {
		return &Refusal{Reason: "link-local, cloud metadata, multicast and unspecified addresses are never allowed"}
	}
	spellings := append(netrule.Embedded(to.Addr()), to.Addr())
	for _, rule := range r.Deny {
		// As a deny rule, "*" spares no private address.
		if rule.MatchPort(to.Port()) && (rule.Kind() == netrule.Any || slices.ContainsFunc(spellings, rule.MatchAddr)) {
			return &Refusal{Reason: reasonDenied}
		}
	}
	if !r.Allow.MatchAddr(to) {
		return &Refusal{Reason: reasonUnlisted, Rule: to.String()}
	}
	return nil
}

func (r Rules) check(t target) *Refusal {
	if t.Name != "" {
		return r.CheckName(t.Name, t.Port)
	}
	return r.CheckAddr(netip.AddrPortFrom(t.Addr, t.Port))
}

// checkSite decides on a site that is named inside a connection to t. A server that was reached by address may be
// asked for any site that is not denied; one reached by name, only for sites that are allowed.
func (r Rules) checkSite(t, named target) *Refusal {
	refusal := r.check(named)
	if refusal != nil && t.Name == "" && refusal.Rule != "" {
		return nil
	}
	return refusal
}

// heedsSites says whether it can matter which sites are named inside a connection to t.
func (r Rules) heedsSites(t target) bool {
	anySite := t.Name == "" || slices.ContainsFunc(r.Allow, func(rule netrule.Rule) bool {
		return rule.Kind() == netrule.Any && rule.MatchPort(t.Port)
	})
	namesDenied := slices.ContainsFunc(r.Deny, func(rule netrule.Rule) bool {
		return rule.Prefixes() == nil && rule.MatchPort(t.Port)
	})
	return !anySite || namesDenied
}

// target is where a connection is meant to go.
type target = secret.Site

// parseTarget reads a host as a client spelled it.
func parseTarget(host string, port uint16) (target, error) {
	if addr, err := netip.ParseAddr(host); err == nil {
		return target{Addr: addr.WithZone("").Unmap(), Port: port}, nil
	}
	name, err := netrule.CanonicalName(host)
	return target{Name: name, Port: port}, err
}
