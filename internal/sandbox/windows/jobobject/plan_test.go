package jobobject

import (
	"slices"
	"strings"
	"testing"

	"github.com/hutch-sandbox/hutch/internal/plan"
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

func TestEnvironment(t *testing.T) {
	host := map[string]string{"SystemRoot": `C:\Windows`, "GITHUB_TOKEN": "secret", "USERPROFILE": `C:\Users\me`}
	got := Environment([]string{"PATH=a", "Path=b", "temp=mine"}, "H", "T", func(name string) string { return host[name] })
	want := []string{"APPDATA=H", "LOCALAPPDATA=H", "Path=b", `SystemRoot=C:\Windows`, "temp=mine", "TMP=T", "USERPROFILE=H"}
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestCheckArguments(t *testing.T) {
	for _, test := range []struct {
		program, arg string
		ok           bool
	}{
		{`C:\node.exe`, `"&calc`, true},
		{`C:\npm.cmd`, `C:\my project\a.js`, true},
		{`C:\npm.cmd`, `a&b`, false},
		{`C:\RUN.BAT`, `%PATH%`, false},
		{`C:\run.bat. .`, `"`, false},
		{`C:\run.bat`, "a\nb", false},
	} {
		if err := CheckArguments(test.program, []string{"first", test.arg}); (err == nil) != test.ok {
			t.Errorf("%+v gave %v", test, err)
		}
	}
}
