package backends

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/hutch-sandbox/hutch/internal/plan"
	"github.com/hutch-sandbox/hutch/internal/result/advice"
	"github.com/hutch-sandbox/hutch/internal/sandbox/linux/host"
	"github.com/hutch-sandbox/hutch/internal/sandbox/linux/namespaces"
	"github.com/hutch-sandbox/hutch/policy"
)

const cause = "the cause"

type machine = host.Capabilities

func lacks(features ...host.Feature) map[host.Feature]error {
	causes := map[host.Feature]error{}
	for _, feature := range features {
		causes[feature] = errors.New(cause)
		if feature == host.Namespaces {
			causes[feature] = &advice.Obstacle{Lacks: "namespaces", Cause: errors.New(cause), Cure: "the cure"}
		}
	}
	return causes
}

func dirs(name string) []plan.Path { return []plan.Path{{Name: name, Type: plan.Dir, Public: true}} }

func TestWhatTheHostLacks(t *testing.T) {
	for name, c := range map[string]struct {
		host      machine
		facts     plan.Facts
		missing   string // the layers that are downgraded
		mechanism string // one that is named
	}{
		"nothing":                 {host: machine{UID: 1000, GID: 1000, Landlock: 6, Cgroup: 2}, mechanism: "cgroup v2"},
		"nothing, as root":        {host: machine{Landlock: 6, Cgroup: 2}, mechanism: "uid 65534"},
		"a cgroup":                {host: machine{UID: 1, Lacks: lacks(host.Cgroup)}, mechanism: "supervisor"},
		"Landlock":                {host: machine{UID: 1}, mechanism: "pivot_root"},
		"seccomp":                 {host: machine{UID: 1, Lacks: lacks(host.Seccomp)}, missing: "privilege"},
		"another user":            {host: machine{Lacks: lacks(host.Drop)}, missing: "privilege", mechanism: "uid 0"},
		"namespaces":              {host: machine{UID: 1, Landlock: 4, Lacks: lacks(host.Namespaces)}, mechanism: "Landlock ABI 4"},
		"and Landlock":            {host: machine{UID: 1, Lacks: lacks(host.Namespaces)}, missing: "filesystem privilege"},
		"and seccomp":             {host: machine{UID: 1, Landlock: 4, Lacks: lacks(host.Namespaces, host.Seccomp)}, missing: "filesystem network privilege"},
		"and a list of children":  {host: machine{UID: 1, Landlock: 4, Lacks: lacks(host.Namespaces, host.Children)}, missing: "resources"},
		"and a way into a grant":  {host: machine{Landlock: 4, Lacks: lacks(host.Namespaces)}, facts: plan.Facts{Write: dirs("/p")}, missing: "filesystem"},
		"but root's power":        {host: machine{Landlock: 4, Overrides: true, Lacks: lacks(host.Namespaces)}, facts: plan.Facts{Write: dirs("/p")}, missing: "privilege", mechanism: "CAP_DAC_OVERRIDE"},
		"which needs Landlock":    {host: machine{Overrides: true, Lacks: lacks(host.Namespaces)}, facts: plan.Facts{Write: dirs("/p")}, missing: "filesystem privilege", mechanism: "no capabilities"},
		"and public files do not": {host: machine{Landlock: 4, Overrides: true, Lacks: lacks(host.Namespaces)}, facts: plan.Facts{Read: dirs("/p")}, mechanism: "no capabilities"},
		"and noexec":              {host: machine{UID: 1, Landlock: 4, Lacks: lacks(host.Namespaces)}, facts: plan.Facts{Read: dirs("/p"), Purpose: plan.Purpose{NoExec: true}}, missing: "filesystem"},
		"nothing that the embedded runtime needs": {
			host:  machine{Landlock: 1, Lacks: lacks(host.Namespaces, host.Drop, host.Children)},
			facts: plan.Facts{Write: dirs("/p"), Guards: dirs("/p/.git/hooks"), Purpose: plan.Purpose{NoExec: true}, Embedded: true}, mechanism: "uid 0",
		},
		"a mapping for writing": {host: machine{Lacks: lacks(namespaces.IDMap("/p"))}, facts: plan.Facts{Write: dirs("/p")}, missing: "filesystem"},
		"one for public files":  {host: machine{Lacks: lacks(namespaces.IDMap("/p"))}, facts: plan.Facts{Read: dirs("/p")}},
	} {
		t.Run(name, func(t *testing.T) {
			pol := policy.Default()
			_, err := on(host.Assume(c.host)).Plan(pol, c.facts)
			if refused := errors.As(err, new(*advice.Refusal)); refused != (c.missing != "") {
				t.Fatalf("without degrade: %v", err)
			} else if refused && (!strings.Contains(err.Error(), cause) || !strings.Contains(err.Error(), "onUnavailable: degrade")) {
				t.Errorf("the refusal lacks its cause or its cure: %v", err)
			}
			pol.OnUnavailable = policy.Degrade
			p, err := on(host.Assume(c.host)).Plan(pol, c.facts)
			if err != nil {
				t.Fatal(err)
			}
			var layers []string
			for _, d := range p.Downgrades {
				layers = append(layers, d.Layer)
			}
			slices.Sort(layers)
			if strings.Join(slices.Compact(layers), " ") != c.missing {
				t.Errorf("downgraded %v, want %s", p.Downgrades, c.missing)
			}
			named := p.Mechanisms[plan.Resources] + p.Mechanisms[plan.Filesystem] + p.Mechanisms[plan.Privilege]
			if !strings.Contains(named, c.mechanism) || strings.Contains(named, "Landlock") != (c.host.Landlock > 0) {
				t.Errorf("mechanisms %v, want %s, and Landlock only if the host has it", p.Mechanisms, c.mechanism)
			}
		})
	}
}

func TestWithoutNamespacesAPlaceKeepsTheHostsName(t *testing.T) {
	pol, facts := policy.Default(), plan.Facts{Write: []plan.Path{{Name: "/workspace", From: "/p", Type: plan.Dir}}}
	pol.OnUnavailable = policy.Degrade
	bare := on(host.Assume(machine{UID: 1, Landlock: 6, Lacks: lacks(host.Namespaces)}))
	if p, err := bare.Plan(pol, facts); err != nil || p.At("/p").Kind != plan.Write || p.At("/workspace").Kind != plan.None {
		t.Errorf("without namespaces: %+v, %v", p, err)
	}
	p, err := on(host.Assume(machine{UID: 1000, GID: 1000, Landlock: 6, Cgroup: 2})).Plan(pol, facts)
	if err != nil || p.At("/p").Kind != plan.None || p.At("/workspace").Kind != plan.Write {
		t.Errorf("with namespaces: %+v, %v", p, err)
	}
	facts.Hide = []plan.Path{{Name: "/p", Type: plan.Dir}}
	if _, err := bare.Plan(pol, facts); err == nil || !strings.Contains(err.Error(), "/p is hidden") {
		t.Errorf("want a refusal with its cause, got %v", err)
	}
}
