package kube

import (
	"net/netip"
	"slices"

	batch "k8s.io/api/batch/v1"
	core "k8s.io/api/core/v1"
	networking "k8s.io/api/networking/v1"
	meta "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/hutch-sandbox/hutch/internal/egress/netrule"
	"github.com/hutch-sandbox/hutch/policy"
)

// egressPlan is a network policy in the terms of a NetworkPolicy. It allows nothing that the policy does not.
type egressPlan struct {
	rules []networking.NetworkPolicyEgressRule
	// dropped are the allow rules that have no such form.
	dropped []string
}

// planEgress takes a valid policy.
func planEgress(network policy.Network) (plan egressPlan) {
	allow, _ := netrule.ParseList(network.Allow)
	deny, _ := netrule.ParseList(network.Deny)
	resolves := false
	for _, rule := range allow {
		deniedByName := slices.ContainsFunc(deny, func(d netrule.Rule) bool {
			return (d.Kind() == netrule.Name || d.Kind() == netrule.Suffix) && d.Overlaps(rule)
		})
		switch {
		case rule.Kind() == netrule.Address && !rule.Prefixes()[0].Addr().IsLoopback():
			plan.add(rule, rule.Prefixes()[0], nil, deny)
		case rule.Kind() == netrule.Any && !deniedByName:
			before := len(plan.rules)
			plan.add(rule, netip.MustParsePrefix("0.0.0.0/0"), netrule.Ranges(netrule.Private), deny)
			plan.add(rule, netip.MustParsePrefix("2000::/3"), nil, deny)
			resolves = resolves || len(plan.rules) > before
		default:
			plan.dropped = append(plan.dropped, rule.String())
		}
	}
	if resolves {
		plan.rules = append(plan.rules, networking.NetworkPolicyEgressRule{
			To:    []networking.NetworkPolicyPeer{anywhere("k8s-app", "kube-dns")},
			Ports: append(ports(53, 53), networking.NetworkPolicyPort{Protocol: new(core.ProtocolUDP), Port: new(intstr.FromInt32(53))}),
		})
	}
	return plan
}

// add allows the ports of rule on the addresses of block, less those that are excluded or denied.
func (plan *egressPlan) add(rule netrule.Rule, block netip.Prefix, excluded []netip.Prefix, deny netrule.List) {
	excluded = slices.Concat(excluded, netrule.Ranges(netrule.Forbidden), netrule.Ranges(netrule.Loopback))
	for _, carrier := range []string{"::/64", "64:ff9b::/96", "64:ff9b:1::/48", "2001::/32", "2002::/16"} {
		excluded = append(excluded, netip.MustParsePrefix(carrier)) // each can stand for any IPv4 address
	}
	first, last := rule.Ports()
	edges := []int{int(first), int(last) + 1} // between two of them, the same deny rules apply
	for _, d := range deny {
		from, to := d.Ports()
		edges = append(edges, min(max(int(from), edges[0]), edges[1]), min(max(int(to)+1, edges[0]), edges[1]))
	}
	slices.Sort(edges)
	edges = slices.Compact(edges)
	for i, from := range edges[:len(edges)-1] {
		holes := slices.Clone(excluded)
		for _, d := range deny {
			if d.MatchPort(uint16(from)) && d.Kind() == netrule.Any {
				holes = append(holes, block)
			} else if d.MatchPort(uint16(from)) {
				holes = append(holes, d.Prefixes()...)
			}
		}
		if peer := without(block, holes); peer != nil {
			plan.rules = append(plan.rules, networking.NetworkPolicyEgressRule{
				To: []networking.NetworkPolicyPeer{{IPBlock: peer}}, Ports: ports(from, edges[i+1]-1),
			})
		}
	}
}

// without gives nil if a hole covers the block.
func without(block netip.Prefix, holes []netip.Prefix) *networking.IPBlock {
	peer := &networking.IPBlock{CIDR: block.String()}
	for _, hole := range holes {
		if hole.Overlaps(block) && hole.Bits() <= block.Bits() {
			return nil
		} else if hole.Overlaps(block) && !slices.Contains(peer.Except, hole.String()) {
			peer.Except = append(peer.Except, hole.String())
		}
	}
	return peer
}

func ports(first, last int) []networking.NetworkPolicyPort {
	port := networking.NetworkPolicyPort{Protocol: new(core.ProtocolTCP)}
	if first > 1 || last < 65535 {
		port.Port = new(intstr.FromInt32(int32(first)))
	}
	if port.Port != nil && last > first {
		port.EndPort = new(int32(last))
	}
	return []networking.NetworkPolicyPort{port}
}

// anywhere selects the pods with a label, in every namespace.
func anywhere(label, value string) networking.NetworkPolicyPeer {
	return networking.NetworkPolicyPeer{
		NamespaceSelector: new(meta.LabelSelector), PodSelector: &meta.LabelSelector{MatchLabels: map[string]string{label: value}},
	}
}

// policyName differs between two Jobs of one name, so that the second cannot take the first's policy for
// its own just before the cluster deletes it.
func policyName(job *batch.Job) string { return job.Name + "." + string(job.UID) }

// networkPolicy lets anyone reach the agent, which takes only signed requests.
func (p blueprint) networkPolicy(job *batch.Job) *networking.NetworkPolicy {
	rules := slices.Clone(p.egress.rules)
	if len(p.callback.Addrs) > 0 { // some network plugins match a pod only by its labels
		rule := networking.NetworkPolicyEgressRule{
			To: []networking.NetworkPolicyPeer{anywhere(labelApp, "hutchd")}, Ports: ports(int(p.callback.Port), int(p.callback.Port)),
		}
		for _, addr := range p.callback.Addrs {
			rule.To = append(rule.To, networking.NetworkPolicyPeer{IPBlock: without(netip.PrefixFrom(addr, addr.BitLen()), nil)})
		}
		rules = append(rules, rule)
	}
	return &networking.NetworkPolicy{
		ObjectMeta: p.ownedBy(job, policyName(job)),
		Spec: networking.NetworkPolicySpec{
			PodSelector: meta.LabelSelector{MatchLabels: p.selector()},
			PolicyTypes: []networking.PolicyType{networking.PolicyTypeIngress, networking.PolicyTypeEgress},
			Ingress:     []networking.NetworkPolicyIngressRule{{Ports: ports(agentPort, agentPort)}},
			Egress:      rules,
		},
	}
}
