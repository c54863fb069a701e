package policy

import (
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hutch-sandbox/hutch/internal/config/envrule"
	"github.com/hutch-sandbox/hutch/internal/egress/netrule"
	"github.com/hutch-sandbox/hutch/internal/testenv"
)

func TestNarrowInherits(t *testing.T) {
	for _, run := range []Policy{{}, full()} {
		ceiling, before := full(), toJSON(t, run)
		got, notes := ceiling.Narrow(run)
		if !reflect.DeepEqual(got, full()) || len(notes) > 0 {
			t.Errorf("got %+v, %q", got, notes)
		}
		scribble(got)
		if !reflect.DeepEqual(ceiling, full()) || toJSON(t, run) != before {
			t.Error("the result shares memory")
		}
	}
}

func TestNarrowClamps(t *testing.T) {
	ceiling := full()
	ceiling.OnUnavailable = ""
	got, notes := ceiling.Narrow(Policy{
		OnUnavailable: Degrade,
		Limits:        Limits{Time: Unlimited, CPU: time.Second, Memory: 9 * GiB},
		Network:       Network{Allow: []string{"a.example.com:443", "*", "example.org"}, Deny: []string{}},
		Env:           Env{Pass: []string{"HOME"}, Set: map[string]string{"MODE": "b", "PYTHONPATH": "/x", "A=hunter2": "", "TOKEN": "t"}},
		Secrets:       []Secret{{Name: "TOKEN", Hosts: []string{"a.example.com", "a.example.com:80", "example.org"}}, {Name: "OTHER"}},
		User:          User{UID: 1},
	})
	want := full()
	want.OnUnavailable, want.Limits.CPU = Fail, time.Second
	want.Network.Allow = []string{"a.example.com:443", "*.example.com:443"}
	want.Env.Pass, want.Env.Set["MODE"] = []string{}, "b"
	want.Secrets[0].Hosts = []string{"a.example.com"}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got  %+v\nwant %+v", got, want)
	}
	wantNotes := `onUnavailable: degrade is not allowed by the ceiling; using fail
limits.time: unlimited is beyond the ceiling; using 90s
limits.memory: 9GiB is beyond the ceiling; using 8GiB
network.allow: * is beyond the ceiling; cut down to the ceiling's rules
network.allow: example.org is beyond the ceiling; dropped
env.pass: HOME is not passed by the ceiling; dropped
env.set: an invalid name; dropped
env.set: PYTHONPATH steers a loader or runtime; dropped
env.set: TOKEN is the name of a secret; dropped
secrets: hosts of TOKEN: a.example.com:80 is beyond the ceiling; dropped
secrets: hosts of TOKEN: example.org is beyond the ceiling; dropped
secrets: OTHER is not offered by the ceiling; dropped
user: a run cannot choose its user; using 65534:65534`
	if got := strings.Join(notes, "\n"); got != wantNotes {
		t.Errorf("notes:\n%s", got)
	}
}

func TestNarrowFiles(t *testing.T) {
	ceiling := Policy{Files: Files{
		Read: []string{"/r", "/w/ro"}, Write: []string{"/w", "/w/b/.git/hooks"}, Hide: []string{"/w/h"},
	}}
	for _, tc := range []struct{ read, write, want, note string }{
		{"", "", "[] []", ""},
		{"/r/a /w/a/", "", "[/r/a /w/a] []", ""},
		{"", "/w", "[/w/ro] [/w]", ""},
		{"/w/a", "/w", "[/w/a /w/ro] [/w]", ""},
		{"/", "", "[/r /w] []", "cut down"},
		{"", "/", "[/r /w/ro] [/w]", "cut down"},
		{"", "/w/ro/a", "[/w/ro/a] []", "read-only"},
		{"/r2", "", "[] []", "dropped"},
		{"/r/../etc", "", "[] []", "dropped"},
		{"r", "", "[] []", "not an absolute path"},
		{"/w/h/a", "", "[] []", "hidden"},
		{"", "/w/a /w/a/.git/hooks", "[] [/w/a]", "git directory"},
		{"", "/w/a/.git", "[/w/a/.git] []", "git directory"},
		{"", "/w/b/.git/hooks /w/a.git", "[] [/w/b/.git/hooks /w/a.git]", ""},
	} {
		got, notes := ceiling.Narrow(Policy{Files: Files{Read: strings.Fields(tc.read), Write: strings.Fields(tc.write)}})
		if s := fmt.Sprint(got.Files.Read, got.Files.Write); s != tc.want || !slices.Equal(got.Files.Hide, ceiling.Files.Hide) ||
			(len(notes) == 0) != (tc.note == "") || !strings.Contains(fmt.Sprint(notes), tc.note) {
			t.Errorf("%+v: got %s, hiding %v, with %q", tc, s, got.Files.Hide, notes)
		}
	}
}

var (
	somePaths = strings.Fields("/ /a /ab /a/a /a/b /a/b/c /a/b/c/d /b /b/a /b/a/a")
	someRules = strings.Fields("*:443 *.example.com a.example.com a.example.com:443 b.example.com:80-443 example.org")
	someNames = strings.Fields("A B LD_PRELOAD NODE_OPTIONS")
)

func randomPolicy(r *rand.Rand) Policy {
	some := func(from []string) []string {
		if r.IntN(4) == 0 {
			return nil
		}
		return slices.DeleteFunc(slices.Clone(from), func(string) bool { return r.IntN(len(from)) > 1 })
	}
	p := Policy{
		OnUnavailable: []Fallback{"", Fail, Degrade}[r.IntN(3)],
		Files:         Files{some(somePaths), some(somePaths), some(somePaths[3:]), append(some(somePaths), "")[0]},
		Network:       Network{some(someRules), some(someRules)},
		Env:           Env{some(someNames), map[string]string{}},
		User:          User{r.IntN(3), r.IntN(3)},
	}
	for _, field := range reflect.ValueOf(&p.Limits).Elem().Fields() {
		field.SetInt([]int64{0, Unlimited, 10, 1 << 30}[r.IntN(4)])
	}
	for _, name := range some(someNames) {
		p.Env.Set[name] = fmt.Sprint(r.IntN(2))
	}
	for _, name := range some([]string{"S", "T", "U"}) {
		p.Secrets = append(p.Secrets, Secret{name, some(someRules[1:]), some(someRules[1:]), some(someRules[1:]), some(someRules[1:])})
	}
	return p
}

// accessTo states the rules of Files afresh, so that the test shares no code with Narrow.
func accessTo(f Files, path string) access {
	deepest := func(roots []string) int {
		depth := -1
		for _, root := range roots {
			if root == "/" || strings.HasPrefix(path+"/", root+"/") {
				depth = max(depth, len(root))
			}
		}
		return depth
	}
	switch read, write := deepest(f.Read), deepest(f.Write); {
	case deepest(f.Hide) >= 0 || max(read, write) < 0:
		return noAccess
	case read > write:
		return readAccess
	}
	return writeAccess
}

// allowances lists everything that p allows out of a fixed set of attempts.
func allowances(t *testing.T, p Policy) map[string]bool {
	all := map[string]bool{}
	allow := func(ok bool, what ...any) {
		if ok {
			all[fmt.Sprintln(what...)] = true
		}
	}
	matches := func(rules []string, host string, port uint16) bool {
		list, err := netrule.ParseList(rules)
		testenv.Check(t, err)
		return list.MatchName(host, port)
	}
	allow(p.OnUnavailable == Degrade, "degrade")
	allow(true, "user", p.User)
	for field, limit := range reflect.ValueOf(p.Limits).Fields() {
		for _, use := range []int64{11, 1 << 29, 1 << 62} {
			allow(limit.Int() <= 0 || use <= limit.Int(), field.Name, use)
		}
	}
	for _, path := range somePaths {
		allow(accessTo(p.Files, path) >= readAccess, "read", path)
		allow(accessTo(p.Files, path) == writeAccess, "write", path)
		allow(p.Files.Home != "" && accessTo(Files{Write: []string{p.Files.Home}}, path) == writeAccess, "keep", path)
	}
	for _, host := range []string{"a.example.com", "b.example.com", "c.example.com", "example.org", "example.net"} {
		for _, port := range []uint16{22, 80, 443} {
			allow(matches(p.Network.Allow, host, port) && !matches(p.Network.Deny, host, port), "connect", host, port)
			for _, s := range p.Secrets {
				allow(matches(s.Hosts, host, port), "send", s.Name, host, port)
				for place, hosts := range map[string][]string{"query": s.Query, "form": s.Form, "json": s.JSON} {
					allow(matches(s.Hosts, host, port) && matches(hosts, host, port), "send", s.Name, host, port, place)
				}
			}
		}
	}
	for _, name := range someNames {
		allow(slices.Contains(p.Env.Pass, name), "pass", name)
		allow(envrule.Dangerous(name), "set", name, p.Env.Set[name])
	}
	return all
}

func TestNarrowNeverWidens(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for range 2000 {
		ceiling, run := randomPolicy(r), randomPolicy(r)
		got, _ := ceiling.Narrow(run)
		allowed := allowances(t, ceiling.WithDefaults())
		for what := range allowances(t, got) {
			if !allowed[what] {
				t.Fatalf("widened: %sceiling %+v\nrun     %+v\ngot     %+v", what, ceiling, run, got)
			}
		}
		if run.Files.Read == nil || run.Files.Write == nil {
			continue
		}
		for _, path := range somePaths {
			if want := min(accessTo(ceiling.Files, path), accessTo(run.Files, path)); accessTo(got.Files, path) != want {
				t.Fatalf("%s should have access %d\nceiling %+v\nrun %+v\ngot %+v", path, want, ceiling.Files, run.Files, got.Files)
			}
		}
	}
}
