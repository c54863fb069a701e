package plan

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/hutch-sandbox/hutch/internal/advice"
	"github.com/hutch-sandbox/hutch/policy"
)

func TestWhatTheHostLacks(t *testing.T) {
	const cause = "the cause"
	for name, c := range map[string]struct {
		host      Host
		facts     Facts
		missing   string // the layers that are downgraded
		mechanism string // one that is named
	}{
		"nothing":                 {host: asUser, mechanism: "cgroup v2"},
		"nothing, as root":        {host: asRoot, mechanism: "uid 65534"},
		"a cgroup":                {host: Host{UID: 1, LacksCgroup: cause}, mechanism: "supervisor"},
		"Landlock":                {host: Host{UID: 1}, mechanism: "pivot_root"},
		"seccomp":                 {host: Host{UID: 1, LacksSeccomp: cause}, missing: "privilege"},
		"another user":            {host: Host{LacksDrop: cause}, missing: "privilege", mechanism: "uid 0"},
		"namespaces":              {host: Host{UID: 1, Landlock: 4, LacksNamespaces: cause}, mechanism: "Landlock ABI 4"},
		"and Landlock":            {host: Host{UID: 1, LacksNamespaces: cause}, missing: "filesystem privilege"},
		"and seccomp":             {host: Host{UID: 1, Landlock: 4, LacksNamespaces: cause, LacksSeccomp: cause}, missing: "filesystem network privilege"},
		"and a list of children":  {host: Host{UID: 1, Landlock: 4, LacksNamespaces: cause, LacksChildren: cause}, missing: "resources"},
		"and a way into a grant":  {host: Host{Landlock: 4, LacksNamespaces: cause}, facts: Facts{Write: dirs("/p")}, missing: "filesystem"},
		"but root's power":        {host: Host{Landlock: 4, LacksNamespaces: cause, Overrides: true}, facts: Facts{Write: dirs("/p")}, missing: "privilege", mechanism: "CAP_DAC_OVERRIDE"},
		"which needs Landlock":    {host: Host{LacksNamespaces: cause, Overrides: true}, facts: Facts{Write: dirs("/p")}, missing: "filesystem privilege", mechanism: "no capabilities"},
		"and public files do not": {host: Host{Landlock: 4, LacksNamespaces: cause, Overrides: true}, facts: Facts{Read: dirs("/p")}, mechanism: "no capabilities"},
		"and noexec":              {host: Host{UID: 1, Landlock: 4, LacksNamespaces: cause}, facts: Facts{Read: dirs("/p"), NoExec: true}, missing: "filesystem"},
		"nothing that an inert guest needs": {
			host:  Host{Landlock: 1, LacksNamespaces: cause, LacksDrop: cause, LacksChildren: cause},
			facts: Facts{Write: dirs("/p"), Guards: dirs("/p/.git/hooks"), NoExec: true, Embedded: true}, mechanism: "uid 0",
		},
		"a mapping for writing": {host: Host{LacksIDMap: map[string]string{"/p": cause}}, facts: Facts{Write: dirs("/p")}, missing: "filesystem"},
		"one for public files":  {host: Host{LacksIDMap: map[string]string{"/p": cause}}, facts: Facts{Read: dirs("/p")}},
	} {
		t.Run(name, func(t *testing.T) {
			pol := policy.Default()
			_, err := Make(pol, c.facts, c.host)
			if refused := errors.As(err, new(*advice.Refusal)); refused != (c.missing != "") {
				t.Fatalf("without degrade: %v", err)
			} else if refused && (!strings.Contains(err.Error(), cause) || !strings.Contains(err.Error(), "onUnavailable: degrade")) {
				t.Errorf("the refusal lacks its cause or its cure: %v", err)
			}
			pol.OnUnavailable = policy.Degrade
			p, err := Make(pol, c.facts, c.host)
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
			named := p.Mechanisms[Resources] + p.Mechanisms[Filesystem] + p.Mechanisms[Privilege]
			if !strings.Contains(named, c.mechanism) || strings.Contains(named, "Landlock") != (c.host.Landlock > 0) {
				t.Errorf("mechanisms %v, want %s, and Landlock only if the host has it", p.Mechanisms, c.mechanism)
			}
		})
	}
}

func TestAnotherNameNeedsNamespacesEvenToDegrade(t *testing.T) {
	pol, facts := policy.Default(), Facts{Write: []Path{{Name: "/workspace", From: "/p", Type: Dir}}}
	pol.OnUnavailable = policy.Degrade
	if _, err := Make(pol, facts, asUser); err != nil {
		t.Fatal(err)
	}
	if _, err := Make(pol, facts, Host{UID: 1, Landlock: 6, LacksNamespaces: "the cause"}); err == nil || !strings.Contains(err.Error(), "the cause") {
		t.Errorf("want a refusal with its cause, got %v", err)
	}
}

func TestWithinAndBetween(t *testing.T) {
	for pair, want := range map[[2]string]bool{
		{"/a", "/a"}: true, {"/a/b", "/a"}: true, {"/a", "/"}: true, {"/ab", "/a"}: false, {"/a", "/a/b"}: false,
	} {
		if Within(pair[0], pair[1]) != want {
			t.Errorf("Within%q is not %v", pair, want)
		}
	}
	if got := Between("/", "/a/b/c"); !slices.Equal(got, []string{"/a", "/a/b"}) {
		t.Errorf("Between gave %q", got)
	}
}
