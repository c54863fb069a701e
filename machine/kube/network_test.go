package kube

import (
	"math/rand/v2"
	"net/netip"
	"slices"
	"testing"

	networking "k8s.io/api/networking/v1"

	"github.com/hutch-sandbox/hutch/internal/egress"
	"github.com/hutch-sandbox/hutch/internal/egress/netrule"
	"github.com/hutch-sandbox/hutch/internal/testenv"
	"github.com/hutch-sandbox/hutch/policy"
)

// admits reads the rules' address blocks as a network plugin would.
func (plan egressPlan) admits(to netip.AddrPort) bool {
	in := func(cidr string) bool { return netip.MustParsePrefix(cidr).Contains(to.Addr()) }
	return slices.ContainsFunc(plan.rules, func(r networking.NetworkPolicyEgressRule) bool {
		block, port, n := r.To[0].IPBlock, r.Ports[0], int32(to.Port())
		return block != nil && in(block.CIDR) && !slices.ContainsFunc(block.Except, in) &&
			(port.Port == nil || n == port.Port.IntVal || port.EndPort != nil && port.Port.IntVal < n && n <= *port.EndPort)
	})
}

// Nothing is dialed: the plan is compared with the decision of hutch's own filter.
func TestNetworkPolicyAgreesWithTheFilter(t *testing.T) {
	hosts := []string{"*", "0.0.0.0/0", "10.0.0.0/8", "10.1.0.0/16", "10.1.2.3", "128.0.0.0/1", "198.51.100.0/24", "[::/0]", "[2001:db8::/32]", "[fd00::/8]"}
	ports := []string{":1-65535", ":80", ":443", ":80-443", ":1-80", ":443-65535"}
	addrs := []string{"10.0.0.1", "10.1.0.1", "10.1.2.3", "198.51.100.1", "192.168.0.1", "169.254.169.254", "100.100.100.200", "224.0.0.1",
		"2001:db8::1", "fd00::1", "fd00:ec2::254", "fe80::1", "64:ff9b::a9fe:a9fe", "2002:a01:203::1"}
	random, admitted := rand.New(rand.NewPCG(1, 2)), 0
	some := func(most int) (texts []string, list netrule.List) {
		for range random.IntN(most + 1) {
			texts = append(texts, hosts[random.IntN(len(hosts))]+ports[random.IntN(len(ports))])
		}
		list, err := netrule.ParseList(texts)
		testenv.Check(t, err)
		return texts, list
	}
	for range 300 {
		var network policy.Network
		var rules egress.Rules
		network.Allow, rules.Allow = some(3)
		network.Deny, rules.Deny = some(2)
		plan := planEgress(network)
		for _, addr := range addrs {
			for _, port := range []uint16{1, 79, 80, 81, 443, 444, 65535} {
				to := netip.AddrPortFrom(netip.MustParseAddr(addr), port)
				got, want := plan.admits(to), rules.CheckAddr(to) == nil
				if got != want && (got || len(netrule.Embedded(to.Addr())) == 0) {
					t.Fatalf("%+v: the NetworkPolicy admits %s: %t; the filter: %t", network, to, got, want)
				} else if got {
					admitted++
				}
			}
		}
	}
	if admitted < 1000 {
		t.Errorf("only %d cases were admitted", admitted)
	}
}

func TestRulesWithoutAnAddressAreLeftOut(t *testing.T) {
	plan := planEgress(policy.Network{Allow: []string{"a.test", "*.b.test", "localhost:80", "127.0.0.1", "*"}, Deny: []string{"c.test"}})
	if len(plan.rules) > 0 || len(plan.dropped) != 5 {
		t.Errorf("got %+v", plan)
	}
}
