//go:build linux

package namespaces

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/hutch-sandbox/hutch/internal/plan"
	"github.com/hutch-sandbox/hutch/internal/sandbox"
	"github.com/hutch-sandbox/hutch/internal/sandbox/linux/host"
	"github.com/hutch-sandbox/hutch/policy"
)

var (
	asUser = host.Capabilities{UID: 1000, GID: 1000, Landlock: 6, Cgroup: 2}
	asRoot = host.Capabilities{Landlock: 6, Cgroup: 2}
)

func dirs(names ...string) (list []plan.Path) {
	for _, name := range names {
		list = append(list, plan.Path{Name: name, Type: plan.Dir, Public: true})
	}
	return list
}

func linked(name, link string) []plan.Path {
	return []plan.Path{{Name: name, Type: plan.Dir, Via: []plan.Link{{Name: link, Target: name}}}}
}

func mustMake(t *testing.T, facts plan.Facts, known host.Capabilities) *sandbox.Plan {
	t.Helper()
	p, err := New(host.Assume(known)).Plan(policy.Default(), facts)
	if err != nil {
		t.Fatal(err)
	}
	return p
}

// sketch gives a plan's mounts in order, as in "write /p pins /p/a; hide /p/a/b".
func sketch(p *sandbox.Plan) string {
	var mounts []string
	for _, m := range p.Mounts {
		text := strings.Fields("none system installed guard read write mask hide")[m.Kind] + " " + m.Name
		if m.IDMap {
			text += " mapped"
		}
		for _, pin := range m.Pins {
			text += " pins " + pin.Name
		}
		mounts = append(mounts, text)
	}
	return strings.Join(mounts, "; ")
}

func TestMounts(t *testing.T) {
	socket := []plan.Path{{Name: "/p/s", Type: plan.Socket}}
	for name, c := range map[string]struct {
		facts plan.Facts
		root  bool
		want  string
	}{
		"outer before inner":         {facts: plan.Facts{Write: dirs("/p/out"), Read: dirs("/p")}, want: "read /p; write /p/out"},
		"write beats read":           {facts: plan.Facts{Read: dirs("/p"), Write: dirs("/p")}, want: "write /p"},
		"repeats are dropped":        {facts: plan.Facts{Read: dirs("/p", "/p", "/p/a")}, want: "read /p"},
		"a prefix is no parent":      {facts: plan.Facts{Read: dirs("/p", "/p-x", "/p/a", "/px")}, want: "read /p; read /p-x; read /px"},
		"read beneath write":         {facts: plan.Facts{Write: dirs("/p"), Read: dirs("/p/a/b/c")}, want: "write /p pins /p/a/b pins /p/a; read /p/a/b/c"},
		"hide beats a grant":         {facts: plan.Facts{Write: dirs("/p"), Hide: dirs("/p")}, want: "hide /p"},
		"nothing beneath a hide":     {facts: plan.Facts{Read: dirs("/p"), Hide: dirs("/p/a"), Write: dirs("/p/a/b")}, want: "read /p; hide /p/a"},
		"a link to a hidden path":    {facts: plan.Facts{Write: dirs("/p"), Hide: linked("/p/real", "/p/link")}, want: "write /p pins /p/link; hide /p/real"},
		"guard beneath write":        {facts: plan.Facts{Write: dirs("/p"), Guards: dirs("/p/.git/hooks", "/q/.git/hooks")}, want: "write /p pins /p/.git; guard /p/.git/hooks"},
		"a guard granted by name":    {facts: plan.Facts{Write: dirs("/p", "/p/.git/hooks"), Guards: dirs("/p/.git/hooks")}, want: "write /p"},
		"installation in a grant":    {facts: plan.Facts{Write: dirs("/p"), Installs: []plan.Install{{Root: "/p/v", Parts: dirs("/p/v/bin")}}}, want: "write /p"},
		"socket beneath read":        {facts: plan.Facts{Read: dirs("/p"), Sockets: socket}, want: "read /p; mask /p/s"},
		"socket granted by name":     {facts: plan.Facts{Read: append(dirs("/p"), socket...), Sockets: socket}, want: "read /p; read /p/s"},
		"opt-in directory":           {facts: plan.Facts{System: dirs("/usr"), OptIn: dirs("/usr/src", "/usr/src/a")}, want: "system /usr; mask /usr/src"},
		"project in such a one":      {facts: plan.Facts{System: dirs("/usr"), OptIn: dirs("/usr/src", "/usr/src/a", "/usr/src/b"), Write: dirs("/usr/src/a")}, want: "system /usr; write /usr/src/a; mask /usr/src/b"},
		"a closed one in the system": {root: true, facts: plan.Facts{System: dirs("/usr"), Installs: []plan.Install{{Root: "/usr/t", Parts: append(dirs("/usr/t/bin"), plan.Path{Name: "/usr/t/lib"})}}}, want: "system /usr; installed /usr/t/lib mapped"},
		"root's grants are mapped":   {root: true, facts: plan.Facts{System: dirs("/usr"), Read: dirs("/a"), Write: dirs("/b")}, want: "read /a mapped; write /b mapped; system /usr"},
		"each owner has a mapping":   {root: true, facts: plan.Facts{Write: append(dirs("/p"), plan.Path{Name: "/p/a", UID: 7})}, want: "write /p mapped; write /p/a mapped"},
		"only closed installations":  {root: true, facts: plan.Facts{Installs: []plan.Install{{Root: "/t", Parts: append(dirs("/t/bin"), plan.Path{Name: "/t/lib"})}}}, want: "installed /t/bin; installed /t/lib mapped"},
		"devices are not mapped":     {root: true, facts: plan.Facts{Write: []plan.Path{{Name: "/dev/kvm", Type: plan.Device}}}, want: "write /dev/kvm"},
	} {
		known := asUser
		if c.root {
			known = asRoot
		}
		if got := sketch(mustMake(t, c.facts, known)); got != c.want {
			t.Errorf("%s:\n got %s\nwant %s", name, got, c.want)
		}
	}
}

func TestGrantsThatAreRefused(t *testing.T) {
	for name, c := range map[string]struct {
		facts plan.Facts
		want  string // part of the error, or "" for none
	}{
		"proc":                   {plan.Facts{Read: dirs("/proc/1")}, "its own /proc"},
		"all devices":            {plan.Facts{Read: dirs("/dev")}, "its own /proc"},
		"terminals":              {plan.Facts{Write: dirs("/dev/pts/0")}, "its own /proc"},
		"writing to sys":         {plan.Facts{Write: dirs("/sys/kernel")}, "the host's kernel"},
		"reading sys":            {plan.Facts{Read: dirs("/sys/kernel")}, ""},
		"a planted link":         {plan.Facts{Write: dirs("/p"), Read: linked("/secret", "/p/data")}, "use files.read: /secret"},
		"a link that stays in":   {plan.Facts{Write: dirs("/p"), Read: linked("/p/real", "/p/data")}, ""},
		"its target is granted":  {plan.Facts{Write: dirs("/p"), Read: append(linked("/d", "/p/data"), dirs("/d")...)}, ""},
		"but only for reading":   {plan.Facts{Write: append(dirs("/p"), linked("/d", "/p/out")...), Read: dirs("/d")}, "use files.write: /d"},
		"a link out of its hand": {plan.Facts{Read: append(dirs("/p"), linked("/d", "/p/data")...)}, ""},
	} {
		_, err := New(host.Assume(asUser)).Plan(policy.Default(), c.facts)
		if (err == nil) != (c.want == "") || !strings.Contains(fmt.Sprint(err), c.want) {
			t.Errorf("%s: got %v, want %q", name, err, c.want)
		}
	}
}

func TestHomeAndLinks(t *testing.T) {
	for name, c := range map[string]struct {
		facts plan.Facts
		home  string
		links []plan.Link
	}{
		"no grants":          {plan.Facts{}, "/home/hutch", nil},
		"the home is taken":  {plan.Facts{Read: dirs("/home")}, "/hutch/home", nil},
		"a linked grant":     {plan.Facts{Read: linked("/data/p", "/p")}, "/home/hutch", []plan.Link{{Name: "/p", Target: "/data/p"}}},
		"a hidden one":       {plan.Facts{Read: linked("/data/p", "/p"), Hide: dirs("/data")}, "/home/hutch", nil},
		"a link that shows":  {plan.Facts{Read: append(dirs("/q"), linked("/p", "/q/p")...)}, "/home/hutch", nil},
		"only the dot files": {plan.Facts{Home: "/home/z", Read: dirs("/home/z/.m2", "/home/z/p")}, "/home/hutch", []plan.Link{{Name: "/home/hutch/.m2", Target: "/home/z/.m2"}}},
	} {
		if p := mustMake(t, c.facts, asUser); p.Home != c.home || !slices.Equal(p.Links, c.links) {
			t.Errorf("%s: home %s and links %v, want %s and %v", name, p.Home, p.Links, c.home, c.links)
		}
	}
}

func TestGeneratedFiles(t *testing.T) {
	for _, c := range []struct {
		facts      plan.Facts
		name, want string // "" if there is no such file
	}{
		{plan.Facts{}, "/etc/passwd", "hutch:x:1000:1000:hutch:/home/hutch:"},
		{plan.Facts{}, "/etc/gitconfig", ""},
		{plan.Facts{GitConfig: "[user]"}, "/etc/gitconfig", "[user]"},
		{plan.Facts{Read: dirs("/etc/hosts")}, "/etc/hosts", ""},
		{plan.Facts{Read: dirs("/etc")}, "/etc/passwd", ""},
		{plan.Facts{Read: dirs("/etc"), GitConfig: "[user]"}, "/home/hutch/.gitconfig", "[user]"},
		{plan.Facts{Read: dirs("/etc", "/z/.gitconfig"), Home: "/z", GitConfig: "[user]"}, "/home/hutch/.gitconfig", ""},
	} {
		var got string
		for _, file := range mustMake(t, c.facts, asUser).Files {
			if file.Name == c.name {
				got = file.Content
			}
		}
		if (got == "") != (c.want == "") || !strings.Contains(got, c.want) {
			t.Errorf("%s with %v granted holds %q, want %q", c.name, c.facts.Read, got, c.want)
		}
	}
}

func TestInstallationIsNamed(t *testing.T) {
	installs := []plan.Install{{Root: "/usr/local/go", Parts: dirs("/usr/local/go/bin")}, {Root: "/t", Parts: dirs("/t/bin", "/t/lib")}, {Root: "/p/v", Parts: dirs("/p/v/bin")}}
	notes := fmt.Sprint(mustMake(t, plan.Facts{System: dirs("/usr"), Write: dirs("/p"), Installs: installs}, asUser).Notes)
	if !strings.Contains(notes, ": /usr/local/go") || !strings.Contains(notes, ": /t (bin, lib)") || strings.Contains(notes, "/p/v") {
		t.Errorf("the notes are %s", notes)
	}
}
