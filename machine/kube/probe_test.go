//go:build linux

package kube_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httputil"
	"net/url"
	"os/exec"
	"strings"
	"sync"
	"testing"

	core "k8s.io/api/core/v1"
	networking "k8s.io/api/networking/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/hutch-sandbox/hutch/internal/testenv"
	"github.com/hutch-sandbox/hutch/machine"
	"github.com/hutch-sandbox/hutch/machine/internal/machinetest"
	"github.com/hutch-sandbox/hutch/machine/kube"
	"github.com/hutch-sandbox/hutch/policy"
)

// plugin stands in for a network plugin, which the stack lacks. It relays the API, so that it hears of each
// policy and pod no later than the back end does, and cuts off the pods that cuts chooses with a routing rule.
type plugin struct {
	t    *testing.T
	cuts func(networking.NetworkPolicySpec) bool

	mu      sync.Mutex
	pending map[string]bool // by machine
}

func (c cluster) withPlugin(t *testing.T, cuts func(networking.NetworkPolicySpec) bool) machinetest.Backend {
	config, err := clientcmd.BuildConfigFromFlags("", c.Kubeconfig)
	testenv.Check(t, err)
	server, _ := url.Parse(config.Host)
	transport, err := rest.TransportFor(config)
	testenv.Check(t, err)
	p := &plugin{t: t, cuts: cuts, pending: map[string]bool{}}
	relay := &httputil.ReverseProxy{Transport: transport, ModifyResponse: p.overhear, Rewrite: func(r *httputil.ProxyRequest) { r.SetURL(server) }}
	file := kubeconfig(t, machinetest.Serve(t, "", relay.ServeHTTP).URL)
	return c.subject(func(config *kube.Config) { config.Kubeconfig, config.Namespace = file, c.Namespace }).Open(t)
}

func (p *plugin) overhear(r *http.Response) error {
	body, err := io.ReadAll(r.Body)
	r.Body = io.NopCloser(bytes.NewReader(body))
	p.mu.Lock()
	defer p.mu.Unlock()
	var made networking.NetworkPolicy
	if json.Unmarshal(body, &made) == nil && made.Kind == "NetworkPolicy" {
		p.pending[made.Spec.PodSelector.MatchLabels["hutch/machine"]] = p.cuts(made.Spec)
	}
	var pods core.PodList
	_ = json.Unmarshal(body, &pods)
	for _, pod := range pods.Items {
		if id := pod.Labels["hutch/machine"]; p.pending[id] && pod.Status.PodIP != "" {
			delete(p.pending, id)
			p.rule("add", pod.Status.PodIP)
			p.t.Cleanup(func() { p.rule("delete", pod.Status.PodIP) })
		}
	}
	return err
}

func (p *plugin) rule(verb, from string) {
	if output, err := exec.Command("ip", "rule", verb, "from", from, "ipproto", "tcp", "dport", "8765", "prohibit").CombinedOutput(); err != nil {
		p.t.Errorf("ip rule: %v: %s", err, output)
	}
}

func TestEngineFindsOutWhetherNetworkPolicyIsEnforced(t *testing.T) {
	t.Parallel()
	if !testenv.InStack() {
		t.Skip("this test changes the cluster's network, so it runs only under .ci/stack")
	}
	c := newCluster(t)
	for why, cut := range map[string]bool{"does not enforce NetworkPolicy": false, "cannot reach each other": true} {
		t.Run(why, func(t *testing.T) {
			t.Parallel()
			b := c.withPlugin(t, func(networking.NetworkPolicySpec) bool { return cut })
			spec := b.Spec(t)
			spec.Policy.OnUnavailable = policy.Fail
			b.Refuses(t, spec, machine.Unenforceable, why)
		})
	}
	t.Run("enforced", func(t *testing.T) {
		t.Parallel()
		b := c.withPlugin(t, func(spec networking.NetworkPolicySpec) bool {
			return len(spec.Egress) == 0 && strings.Contains(fmt.Sprint(spec.PolicyTypes), "Egress")
		})
		spec := b.Spec(t)
		spec.Policy.OnUnavailable = policy.Fail
		if r := b.Start(t, spec).Report; !r.Enforced.Network || len(r.Downgrades) > 0 || r.Enforced.Resources || !strings.Contains(fmt.Sprint(r.Notes), "podPidsLimit") {
			t.Errorf("got %+v", r)
		}
		spec.Identity = machine.NewIdentity()
		c.Kubectl(t, fmt.Sprintf(`---
{apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, metadata: {name: dns},
 spec: {podSelector: {matchLabels: {hutch/machine: %s}}, policyTypes: [Egress], egress: [{ports: [{port: 53}]}]}}`, spec.ID), "create", "--validate=false", "--filename", "-")
		b.Refuses(t, spec, machine.Unenforceable, "the NetworkPolicy dns")
	})
}
