package seatbelt

import (
	"fmt"
	"math/rand/v2"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/hutch-sandbox/hutch/internal/plan"
	"github.com/hutch-sandbox/hutch/policy"
)

const (
	self = "/opt/hutch"
	home = ScratchPrefix + "1/home"
)

func paths(names ...string) (list []plan.Path) {
	for _, name := range names {
		list = append(list, plan.Path{Name: name, Type: plan.Dir, Public: true})
	}
	return list
}

func command(t *testing.T, facts plan.Facts) Command {
	t.Helper()
	p, err := Plan(policy.Default(), facts, 501)
	if err != nil {
		t.Fatal(err)
	}
	return Command{Shape: p.Shape, Scratch: []string{home}, Self: self}
}

var pathRule = regexp.MustCompile(`^\((allow|deny) ([^(]+) \((?:(subpath|literal) \(param "(\w+)"\)|regex #"\^(.*)")\)\)$`)

// model reads the rules that follow the base as Seatbelt is documented to: the last one that matches
// decides, and one for the very operation comes before one for its wildcard.
func model(t *testing.T, c Command) (allows func(operation, name string) bool) {
	t.Helper()
	args, err := Arguments(c)
	if err != nil {
		t.Fatal(err)
	}
	params := map[string]string{}
	for i := 3; i < len(args); i += 2 {
		key, value, _ := strings.Cut(args[i], "=")
		params[key] = value
	}
	var rules [][]string
	for line := range strings.Lines(strings.TrimPrefix(args[1], base)) {
		if rule := pathRule.FindStringSubmatch(strings.TrimSpace(line)); rule != nil && (rule[3] == "" || params[rule[4]] != "") {
			rules = append(rules, rule)
		} else if line != "(allow process-fork)\n" {
			t.Fatalf("the model cannot read %q", line)
		}
	}
	return func(operation, name string) bool {
		family := strings.Join(strings.Split(operation, "-")[:2], "-") + "*"
		for _, spelt := range []string{operation, family} {
			for _, rule := range slices.Backward(rules) {
				matches := rule[3] == "subpath" && plan.Within(name, params[rule[4]]) ||
					rule[3] == "literal" && name == params[rule[4]] || rule[3] == "" && strings.HasPrefix(name, rule[5])
				if matches && slices.Contains(strings.Fields(rule[2]), spelt) {
					return rule[1] == "allow"
				}
			}
		}
		return false
	}
}

// access spells out reading, writing, hard links, removal, executing, loading and connecting.
func access(allows func(operation, name string) bool, name string) (letters string) {
	for i, operation := range strings.Fields("file-read-data file-write-data file-link file-write-unlink process-exec file-map-executable network-outbound") {
		if allows(operation, name) {
			letters += "rwlUxmc"[i : i+1]
		}
	}
	return letters
}

func TestAccess(t *testing.T) {
	project := plan.Facts{
		System: paths("/usr/bin"), Installs: []plan.Install{{Root: "/opt/node", Parts: paths("/opt/node/bin")}},
		Read:  append(paths("/data", "/p/vendor", "/private/tmp"), plan.Path{Name: "/run/db.sock", Type: plan.Socket}),
		Write: paths("/p", "/p/vendor/cache"), Hide: paths("/p/conf/.env", "/usr/bin/secret"),
		Guards: paths("/p/.git/hooks", "/p/.git/config"), GitDirs: []string{"/p/.git"},
	}
	sealed := project
	sealed.ReadOnly, sealed.NoExec = true, true
	for name, test := range map[string]struct {
		facts plan.Facts
		only  []string
		want  map[string]string
	}{
		"a project": {project, nil, map[string]string{
			"/Users/me/.ssh/id": "", "/usr/bin/env": "rxm", "/usr/bin/secret": "", "/opt/node/bin/node": "rxm", "/opt/node/.npmrc": "",
			"/data/a": "rxm", "/database": "", "/p": "rwlxm", "/p/a": "rwlUxm", "/p/vendor/a": "rxm", "/p/vendor/cache/a": "rwlUxm",
			"/p/conf": "rwlxm", "/p/conf/a": "rwlUxm", "/p/conf/.env": "", "/p/.git": "rwlxm", "/p/.git/index": "rwlUxm",
			"/p/.git/hooks/pre-commit": "rxm", "/p/.git/commondir": "rxm", "/run/db.sock": "rxmc", self: "rxm",
			home: "rwlxmc", home + "/a": "rwlUxmc", "/private/tmp/a": "rxm", ScratchPrefix + "2/home/a": "", ScratchPrefix + "1/lock": "",
		}},
		"a sealed runtime": {sealed, []string{"/opt/node/bin/node"}, map[string]string{
			"/opt/node/bin/node": "rxm", "/opt/node/bin/npm": "rm", "/usr/bin/env": "rm", "/data/a": "r", home + "/a": "r", self: "rxm",
		}},
	} {
		c := command(t, test.facts)
		c.Only = test.only
		allows := model(t, c)
		for path, want := range test.want {
			if got := access(allows, path); got != want {
				t.Errorf("%s: %s has %q, want %q", name, path, got, want)
			}
		}
		if args, _ := Arguments(c); strings.Contains(args[1], "process-fork") != (test.only == nil) {
			t.Errorf("%s: the rule for forking is wrong", name)
		}
	}
}

func TestProfileAgreesWithThePlan(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	pick := func(most int) (names []string) {
		for range random.IntN(most + 1) {
			name := ""
			for range 1 + random.IntN(4) {
				name += "/" + []string{"a", "a b", "a.b", "b"}[random.IntN(4)]
			}
			names = append(names, name)
		}
		return names
	}
	for range 300 {
		facts := plan.Facts{System: paths(pick(2)...), Read: paths(pick(4)...), Write: paths(pick(4)...), Hide: paths(pick(3)...)}
		c := command(t, facts)
		allows := model(t, c)
		for _, name := range pick(60) {
			if allows("file-read-data", name) != c.Shape.Shows(name) || allows("file-write-data", name) != (c.Shape.At(name).Kind == plan.Write) {
				t.Fatalf("%s has %q under %+v", name, access(allows, name), c.Shape.Mounts)
			}
		}
		for _, m := range c.Shape.Mounts {
			for _, dir := range plan.Between("/", m.Name) {
				if (m.Kind == plan.Hide || m.Kind == plan.Read) && allows("file-write-unlink", dir) {
					t.Fatalf("%s can be moved, and %s with it, under %+v", dir, m.Name, c.Shape.Mounts)
				}
			}
		}
	}
}

func TestNamesNeverReachTheProfile(t *testing.T) {
	plain, _ := Arguments(command(t, plan.Facts{Write: paths("/a")}))
	for _, name := range []string{`/a")) (allow default) ;`, "/a\n(allow network*)", `/a\`, "/é=\xff"} {
		args, err := Arguments(command(t, plan.Facts{Write: paths(name)}))
		if err != nil || args[1] != plain[1] || !slices.Contains(args, "P0="+name) {
			t.Errorf("%q gave %q, %v", name, args[2:], err)
		}
	}
	for _, name := range []string{"", "a", "/a/", "/a/../b", "/a\x00b"} {
		if _, err := Arguments(Command{Self: name}); err == nil {
			t.Errorf("%q was taken for a real name", name)
		}
	}
}

func TestBaseIsClosed(t *testing.T) {
	text := regexp.MustCompile(`;.*`).ReplaceAllString(base, "")
	if !strings.HasPrefix(text, "(version 1)\n(deny default)\n") || strings.Count(text, "(") != strings.Count(text, ")") {
		t.Error("the base does not start by denying, or its parentheses do not match")
	}
	for pattern, what := range map[string]string{
		`\(allow [^()]*\)`: "a rule without a filter", `\(allow [^(]*network`: "a rule for the network",
		`global-name-(prefix|regex)`: "a family of services", `"kern\.(proc|")`: "the sysctls of other processes",
	} {
		if found := regexp.MustCompile(pattern).FindString(text); found != "" {
			t.Errorf("the base has %s: %s", what, found)
		}
	}
}

func TestPlanReports(t *testing.T) {
	online, secret := policy.Default(), policy.Default()
	online.Network.Allow, secret.Secrets = []string{"example.com"}, []policy.Secret{{Name: "A", Hosts: []string{"example.com"}}}
	for name, test := range map[string]struct {
		pol   policy.Policy
		facts plan.Facts
		uid   int
		want  []string
	}{
		"the default":   {policy.Default(), plan.Facts{}, 501, nil},
		"roomy":         {policy.Roomy(), plan.Facts{}, 501, nil},
		"an allow-list": {online, plan.Facts{}, 501, []string{plan.Network}},
		"a secret":      {secret, plan.Facts{}, 501, []string{plan.Network}},
		"a hook":        {policy.Default(), plan.Facts{Asks: true}, 501, []string{plan.Network}},
		"root":          {policy.Default(), plan.Facts{}, 0, []string{plan.Privilege}},
	} {
		p, err := Plan(test.pol, test.facts, test.uid)
		if err != nil {
			t.Fatal(err)
		}
		var got []string
		for _, d := range p.Downgrades {
			got = append(got, d.Layer)
		}
		if !reflect.DeepEqual(got, test.want) || p.Outside == plan.Absent || p.Filtered || p.MemoryLimit != plan.Invisible {
			t.Errorf("%s: downgrades of %v in %+v, want %v", name, got, p.Shape, test.want)
		}
		if found := regexp.MustCompile(`Landlock|cgroup|namespace|seccomp`).FindString(fmt.Sprint(p.Notes, p.Mechanisms)); found != "" {
			t.Errorf("%s: the report speaks of %s", name, found)
		}
	}
}
