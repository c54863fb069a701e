package plan

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/hutch-sandbox/hutch/policy"
)

var (
	asUser = Host{UID: 1000, GID: 1000, Landlock: 6, Cgroup: 2}
	asRoot = Host{Landlock: 6, Cgroup: 2}
)

func dirs(names ...string) (list []Path) {
	for _, name := range names {
		list = append(list, Path{Name: name, Type: Dir, Public: true})
	}
	return list
}

func linked(name, link string) []Path {
	return []Path{{Name: name, Type: Dir, Via: []Link{{link, name}}}}
}

func mustMake(t *testing.T, facts Facts, host Host) *Plan {
	t.Helper()
	p, err := Make(policy.Default(), facts, host)
	if err != nil {
		t.Fatal(err)
	}
	return p
}

// sketch gives a plan's mounts in order, as in "write /p pins /p/a; hide /p/a/b".
func sketch(p *Plan) string {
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
	socket := []Path{{Name: "/p/s", Type: Socket}}
	for name, c := range map[string]struct {
		facts Facts
		root  bool
		want  string
	}{
		"outer before inner":         {facts: Facts{Write: dirs("/p/out"), Read: dirs("/p")}, want: "read /p; write /p/out"},
		"write beats read":           {facts: Facts{Read: dirs("/p"), Write: dirs("/p")}, want: "write /p"},
		"repeats are dropped":        {facts: Facts{Read: dirs("/p", "/p", "/p/a")}, want: "read /p"},
		"a prefix is no parent":      {facts: Facts{Read: dirs("/p", "/p-x", "/p/a", "/px")}, want: "read /p; read /p-x; read /px"},
		"read beneath write":         {facts: Facts{Write: dirs("/p"), Read: dirs("/p/a/b/c")}, want: "write /p pins /p/a/b pins /p/a; read /p/a/b/c"},
		"hide beats a grant":         {facts: Facts{Write: dirs("/p"), Hide: dirs("/p")}, want: "hide /p"},
		"nothing beneath a hide":     {facts: Facts{Read: dirs("/p"), Hide: dirs("/p/a"), Write: dirs("/p/a/b")}, want: "read /p; hide /p/a"},
		"a link to a hidden path":    {facts: Facts{Write: dirs("/p"), Hide: linked("/p/real", "/p/link")}, want: "write /p pins /p/link; hide /p/real"},
		"guard beneath write":        {facts: Facts{Write: dirs("/p"), Guards: dirs("/p/.git/hooks", "/q/.git/hooks")}, want: "write /p pins /p/.git; guard /p/.git/hooks"},
		"a guard granted by name":    {facts: Facts{Write: dirs("/p", "/p/.git/hooks"), Guards: dirs("/p/.git/hooks")}, want: "write /p"},
		"installation in a grant":    {facts: Facts{Write: dirs("/p"), Installs: []Install{{"/p/v", dirs("/p/v/bin")}}}, want: "write /p"},
		"socket beneath read":        {facts: Facts{Read: dirs("/p"), Sockets: socket}, want: "read /p; mask /p/s"},
		"socket granted by name":     {facts: Facts{Read: append(dirs("/p"), socket...), Sockets: socket}, want: "read /p; read /p/s"},
		"shy directory":              {facts: Facts{System: dirs("/usr"), OptIn: dirs("/usr/src", "/usr/src/a")}, want: "system /usr; mask /usr/src"},
		"project in a shy one":       {facts: Facts{System: dirs("/usr"), OptIn: dirs("/usr/src", "/usr/src/a", "/usr/src/b"), Write: dirs("/usr/src/a")}, want: "system /usr; write /usr/src/a; mask /usr/src/b"},
		"a closed one in the system": {root: true, facts: Facts{System: dirs("/usr"), Installs: []Install{{"/usr/t", append(dirs("/usr/t/bin"), Path{Name: "/usr/t/lib"})}}}, want: "system /usr; installed /usr/t/lib mapped"},
		"root's grants are mapped":   {root: true, facts: Facts{System: dirs("/usr"), Read: dirs("/a"), Write: dirs("/b")}, want: "read /a mapped; write /b mapped; system /usr"},
		"each owner has a mapping":   {root: true, facts: Facts{Write: append(dirs("/p"), Path{Name: "/p/a", UID: 7})}, want: "write /p mapped; write /p/a mapped"},
		"only closed installations":  {root: true, facts: Facts{Installs: []Install{{"/t", append(dirs("/t/bin"), Path{Name: "/t/lib"})}}}, want: "installed /t/bin; installed /t/lib mapped"},
		"devices are not mapped":     {root: true, facts: Facts{Write: []Path{{Name: "/dev/kvm", Type: Device}}}, want: "write /dev/kvm"},
	} {
		host := asUser
		if c.root {
			host = asRoot
		}
		if got := sketch(mustMake(t, c.facts, host)); got != c.want {
			t.Errorf("%s:\n got %s\nwant %s", name, got, c.want)
		}
	}
}

func TestGrantsThatAreRefused(t *testing.T) {
	for name, c := range map[string]struct {
		facts Facts
		want  string // part of the error, or "" for none
	}{
		"proc":                   {Facts{Read: dirs("/proc/1")}, "its own /proc"},
		"all devices":            {Facts{Read: dirs("/dev")}, "its own /proc"},
		"terminals":              {Facts{Write: dirs("/dev/pts/0")}, "its own /proc"},
		"writing to sys":         {Facts{Write: dirs("/sys/kernel")}, "the host's kernel"},
		"reading sys":            {Facts{Read: dirs("/sys/kernel")}, ""},
		"a planted link":         {Facts{Write: dirs("/p"), Read: linked("/secret", "/p/data")}, "use files.read: /secret"},
		"a link that stays in":   {Facts{Write: dirs("/p"), Read: linked("/p/real", "/p/data")}, ""},
		"its target is granted":  {Facts{Write: dirs("/p"), Read: append(linked("/d", "/p/data"), dirs("/d")...)}, ""},
		"but only for reading":   {Facts{Write: append(dirs("/p"), linked("/d", "/p/out")...), Read: dirs("/d")}, "use files.write: /d"},
		"a link out of its hand": {Facts{Read: append(dirs("/p"), linked("/d", "/p/data")...)}, ""},
	} {
		_, err := Make(policy.Default(), c.facts, asUser)
		if (err == nil) != (c.want == "") || !strings.Contains(fmt.Sprint(err), c.want) {
			t.Errorf("%s: got %v, want %q", name, err, c.want)
		}
	}
}

func TestHomeAndLinks(t *testing.T) {
	for name, c := range map[string]struct {
		facts Facts
		home  string
		links []Link
	}{
		"no grants":          {Facts{}, "/home/hutch", nil},
		"the home is taken":  {Facts{Read: dirs("/home")}, "/hutch/home", nil},
		"a linked grant":     {Facts{Read: linked("/data/p", "/p")}, "/home/hutch", []Link{{"/p", "/data/p"}}},
		"a hidden one":       {Facts{Read: linked("/data/p", "/p"), Hide: dirs("/data")}, "/home/hutch", nil},
		"a link that shows":  {Facts{Read: append(dirs("/q"), linked("/p", "/q/p")...)}, "/home/hutch", nil},
		"only the dot files": {Facts{Home: "/home/z", Read: dirs("/home/z/.m2", "/home/z/p")}, "/home/hutch", []Link{{"/home/hutch/.m2", "/home/z/.m2"}}},
	} {
		if p := mustMake(t, c.facts, asUser); p.Home != c.home || !slices.Equal(p.Links, c.links) {
			t.Errorf("%s: home %s and links %v, want %s and %v", name, p.Home, p.Links, c.home, c.links)
		}
	}
}

func TestGeneratedFiles(t *testing.T) {
	for _, c := range []struct {
		facts      Facts
		name, want string // "" if there is no such file
	}{
		{Facts{}, "/etc/passwd", "hutch:x:1000:1000:hutch:/home/hutch:"},
		{Facts{}, "/etc/gitconfig", ""},
		{Facts{GitConfig: "[user]"}, "/etc/gitconfig", "[user]"},
		{Facts{Read: dirs("/etc/hosts")}, "/etc/hosts", ""},
		{Facts{Read: dirs("/etc")}, "/etc/passwd", ""},
		{Facts{Read: dirs("/etc"), GitConfig: "[user]"}, "/home/hutch/.gitconfig", "[user]"},
		{Facts{Read: dirs("/etc", "/z/.gitconfig"), Home: "/z", GitConfig: "[user]"}, "/home/hutch/.gitconfig", ""},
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
	installs := []Install{{"/usr/local/go", dirs("/usr/local/go/bin")}, {"/t", dirs("/t/bin", "/t/lib")}, {"/p/v", dirs("/p/v/bin")}}
	notes := fmt.Sprint(mustMake(t, Facts{System: dirs("/usr"), Write: dirs("/p"), Installs: installs}, asUser).Notes)
	if !strings.Contains(notes, ": /usr/local/go") || !strings.Contains(notes, ": /t (bin, lib)") || strings.Contains(notes, "/p/v") {
		t.Errorf("the notes are %s", notes)
	}
}
