package egress

import (
	"net/netip"
	"slices"

	"github.com/hutch-sandbox/hutch/internal/egress/netrule"
)

// Route says whether TCP to some addresses and ports should be brought to the filter.
type Route struct {
	To          netip.Prefix
	First, Last uint16
	Pass        bool
}

// Routes returns a coarse screen for a packet filter, so that most refusals can fail connect itself. The
// first match decides, and no match means no. It passes all that the filter might allow, and enforces
// nothing: the filter judges each connection anyway.
//
// The loopback routes are the host's ports that take the place of the guest's own. Only a rule that lies
// wholly within loopback makes one.
func (f *Filter) Routes() (loopback, outside []Route) {
	add := func(list *[]Route, rule netrule.Rule, to netip.Prefix, pass bool) {
		first, last := rule.Ports()
		if r := (Route{to, first, last, pass}); !slices.Contains(*list, r) {
			*list = append(*list, r)
		}
	}
	var named, addressed, public []Route
	addAddresses := func(rule netrule.Rule, rest *[]Route, pass bool) {
		for _, p := range rule.Prefixes() {
			if p.Addr().IsLoopback() && p.Bits() >= 8 {
				add(&loopback, rule, p, pass)
			} else {
				add(rest, rule, p, pass)
			}
		}
	}
	var denied []Route
	for _, rule := range f.widest.Deny {
		addAddresses(rule, &denied, false)
	}
	for _, rule := range f.widest.Allow {
		addAddresses(rule, &addressed, true)
		if rule.Prefixes() == nil {
			add(&named, rule, standIns(), true)
		}
		if rule.Kind() == netrule.Any {
			add(&public, rule, netip.PrefixFrom(netip.IPv4Unspecified(), 0), true)
			add(&public, rule, netip.PrefixFrom(netip.IPv6Unspecified(), 0), true)
		}
	}
	// A refusal is worth a route only if a later one would pass.
	before := func(refusals, later []Route) []Route {
		return append(slices.DeleteFunc(refusals, func(r Route) bool {
			return !slices.ContainsFunc(later, func(l Route) bool { return l.Pass && l.To.Overlaps(r.To) })
		}), later...)
	}
	if len(addressed)+len(public) > 0 {
		outside = append(addressed, before(refuseAll(netrule.Private), public)...)
		outside = before(append(denied, refuseAll(netrule.Forbidden)...), outside)
	}
	return loopback, append(named, outside...)
}

func refuseAll(scope netrule.Scope) (routes []Route) {
	for _, p := range netrule.Ranges(scope) {
		routes = append(routes, Route{To: p, First: 1, Last: 65535})
	}
	return routes
}
