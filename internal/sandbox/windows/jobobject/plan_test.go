package jobobject

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/hutch-sandbox/hutch/internal/plan"
	"github.com/hutch-sandbox/hutch/internal/sandbox/windows/handover"
	"github.com/hutch-sandbox/hutch/policy"
)

func TestPlanClaimsOnlyResources(t *testing.T) {
	for _, test := range []struct {
		openFiles int
		fileSize  policy.Size
		want      string
	}{
		{policy.Unlimited, policy.Unlimited, "filesystem network privilege"},
		{64, policy.Unlimited, "filesystem network privilege resources"},
		{policy.Unlimited, policy.MiB, "filesystem network privilege resources"},
	} {
		pol := policy.Default()
		pol.Limits.OpenFiles, pol.Limits.FileSize = test.openFiles, test.fileSize
		p := Plan(pol, plan.Facts{})
		var layers []string
		for _, d := range p.Downgrades {
			layers = append(layers, d.Layer)
		}
		if got := strings.Join(layers, " "); got != test.want || p.Mechanisms[plan.Filesystem]+p.Mechanisms[plan.Network] != "" {
			t.Errorf("%+v: downgrades of %s, with %v", test, got, p.Mechanisms)
		}
	}
}

func TestEmbeddedRuntimeGetsBoundsAndNoClaim(t *testing.T) {
	pol := policy.Default()
	pol.Network = policy.Network{Allow: []string{"*.example.com"}, Deny: []string{"a.example.com"}}
	p := Plan(pol, plan.Facts{Embedded: true, Read: []plan.Path{{Name: "r"}}, Write: []plan.Path{{Name: "w"}}, Hide: []plan.Path{{Name: "h"}}})
	want := handover.Bounds{Read: []string{"r", "w"}, Hide: []string{"h"}, Allow: pol.Network.Allow, Deny: pol.Network.Deny}
	if !slices.Equal(p.Files, []plan.Text{{Name: handover.File, Content: want.Encode()}}) {
		t.Errorf("its files are %v", p.Files)
	}
	if command := Plan(pol, plan.Facts{}); len(p.Downgrades) != len(command.Downgrades) || !maps.Equal(p.Mechanisms, command.Mechanisms) {
		t.Errorf("it claims more than for a command: %v, with downgrades %v", p.Mechanisms, p.Downgrades)
	}
}

func TestEnvironment(t *testing.T) {
	host := map[string]string{"SystemRoot": `C:\Windows`, "GITHUB_TOKEN": "secret", "USERPROFILE": `C:\Users\me`}
	got := Environment([]string{"PATH=a", "Path=b", "temp=mine"}, "H", "T", func(name string) string { return host[name] })
	want := []string{"APPDATA=H", "LOCALAPPDATA=H", "Path=b", `SystemRoot=C:\Windows`, "temp=mine", "TMP=T", "USERPROFILE=H"}
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
