package egress

import (
	"errors"
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"sync"

	"github.com/hutch-sandbox/hutch/internal/egress/netrule"
)

// ErrBeyondCeiling is the error of [Filter.Restrict] for a rule that would widen the filter.
var ErrBeyondCeiling = errors.New("it is beyond the policy that the sandbox was made with")

// inForce are a filter's rules at one time.
type inForce struct {
	Rules
	widest Rules // what is allowed, or can become so by asking
}

func (f *Filter) rules() *inForce { return f.current.Load() }

// Restrict replaces the rules by others within [Config.Rules], whose Deny list goes on holding.
// When it returns, the connections that the new rules might refuse are closed.
//
// [Filter.Routes] stay as they are, so what is refused now is reset just after connect has succeeded.
func (f *Filter) Restrict(rules Rules) error {
	if f.cfg.Ask != nil {
		return errors.New("the rules of a sandbox that asks for permission cannot be replaced")
	}
	for _, rule := range rules.Allow {
		if !slices.ContainsFunc(f.cfg.Rules.Allow, func(outer netrule.Rule) bool { return outer.Covers(rule) }) {
			return fmt.Errorf("cannot allow %s: %w", rule, ErrBeyondCeiling)
		}
	}
	rules.Deny = slices.Concat(f.cfg.Rules.Deny, rules.Deny)
	f.mu.Lock()
	f.current.Store(&inForce{rules, rules})
	flows := slices.Collect(maps.Keys(f.flows))
	f.mu.Unlock()
	for _, c := range flows {
		c.review(func(*grounds) {})
	}
	return nil
}

// mostGrounds bounds the addresses, and the sites, that are remembered of one connection.
const mostGrounds = 64

// grounds are what a connection was let through on, so that other rules can judge it again.
type grounds struct {
	sync.Mutex
	began    *inForce
	addrs    []netip.Addr // that its name resolved to, one of which it uses
	sites    []target     // that the guest has named in it
	unheeded bool         // the rules had no use for those names, so none was read
}

// remember adds to one of the lists of [grounds]. One that has grown past [mostGrounds] is incomplete.
func remember[T comparable](list []T, items ...T) []T {
	for _, item := range items {
		if len(list) <= mostGrounds && !slices.Contains(list, item) {
			list = append(list, item)
		}
	}
	return list
}

// review adds to the connection's grounds, and closes it unless they hold under the rules in force. As it follows
// each decision, no change of rules can slip between that and the record of it.
func (c *flow) review(add func(*grounds)) {
	c.grounds.Lock()
	add(&c.grounds)
	rules := c.f.rules()
	holds := rules == c.grounds.began || c.dst == Resolver() || c.holdsUnder(rules.Rules)
	c.grounds.Unlock()
	if !holds {
		reset(c.guest)
		c.abort()
	}
}

// holdsUnder errs on the side of closing: the guest can connect again.
func (c *flow) holdsUnder(rules Rules) bool {
	g, t := &c.grounds, c.target
	refusesAddr := func(addr netip.Addr) bool { return rules.CheckResolved(netip.AddrPortFrom(addr, t.Port)) != nil }
	refusesSite := func(site target) bool { return rules.checkSite(t, site) != nil }
	unknown := max(len(g.addrs), len(g.sites)) > mostGrounds || g.unheeded && rules.heedsSites(t)
	return !unknown && rules.check(t) == nil && !slices.ContainsFunc(g.addrs, refusesAddr) && !slices.ContainsFunc(g.sites, refusesSite)
}
