//go:build linux

package cgroup

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/hutch-sandbox/hutch/internal/testenv"
)

func mountLine(root, at, kind, options string) string {
	escape := strings.NewReplacer(" ", `\040`, `\`, `\134`).Replace
	return fmt.Sprintf("30 25 0:26 %s %s rw,nosuid shared:4 - %s %[3]s rw,%s\n", escape(root), escape(at), kind, options)
}

func TestLocate(t *testing.T) {
	const v1Member = "4:pids:/p\n3:cpu,cpuacct:/c\n2:memory:/m\n1:name=systemd:/s\n0::/u\n"
	unified := mountLine("/", "/cg", "cgroup2", "nsdelegate")
	memoryOnly := mountLine("/", "/cg/memory", "cgroup", "memory")
	v1 := memoryOnly + mountLine("/", "/cg/pids", "cgroup", "pids") + mountLine("/", "/cg/cpu,cpuacct", "cgroup", "cpu,cpuacct")
	for name, c := range map[string]struct{ membership, mounts, want string }{
		"v2":                       {"0::/user.slice/a.scope\n", unified, "2 /cg/user.slice/a.scope"},
		"v2 in a namespace":        {"0::/\n", unified, "2 /cg"},
		"born in the leaf":         {"0::/a.scope/hutch.host\n", unified, "2 /cg/a.scope"},
		"only the leaf is mounted": {"0::/a/hutch.host\n", mountLine("/a/hutch.host", "/cg", "cgroup2", ""), "2 /cg"},
		"a colon in the name":      {"0::/a:b\n", unified, "2 /cg/a:b"},
		"a subtree is mounted":     {"0::/docker/1/x\n", mountLine("/docker/1", "/cg", "cgroup2", ""), "2 /cg/x"},
		"escaped names":            {`0::/a\x2db.slice/c` + "\n", mountLine(`/a\x2db.slice`, "/c g", "cgroup2", ""), "2 /c g/c"},
		"the later mount wins":     {"0::/a\n", unified + mountLine("/a", "/cg", "cgroup2", ""), "2 /cg"},
		"hybrid":                   {v1Member, unified + v1, "1 /cg/memory/m /cg/pids/p /cg/cpu,cpuacct/c"},
		"v1 without pids":          {v1Member, memoryOnly, ""},
		"another subtree":          {"0::/docker/12\n", mountLine("/docker/1", "/cg", "cgroup2", ""), ""},
		"outside the namespace":    {"0::/../other\n", unified, ""},
		"mounted from above it":    {"0::/\n", mountLine("/../..", "/cg", "cgroup2", ""), ""},
		"a tmpfs with such a name": {"0::/\n", "30 25 0:26 / /cg rw - tmpfs cgroup2 rw\n", ""},
		"nothing":                  {"", "", ""},
	} {
		var got string
		if home, err := locate(c.membership, c.mounts); err == nil && home.Version == 1 {
			got = "1 " + strings.Join(home.dirs[:], " ")
		} else if err == nil {
			got = "2 " + home.dirs[memory]
		}
		if got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestLocateFindsOnlyThisProcesssCgroup(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	name := func() string {
		dir := "/"
		for range random.IntN(4) {
			dir = path.Join(dir, []string{"a", "ab", "a b", `a\x2d`, "a - cgroup2 b"}[random.IntN(5)])
		}
		return dir
	}
	for range 5000 {
		root, own, at := name(), name(), "/cg"+strings.TrimSuffix(name(), "/")
		var got, want string
		if below, ok := strings.CutPrefix(own+"/", strings.TrimSuffix(root, "/")+"/"); ok {
			want = path.Join(at, below)
		}
		if home, err := locate("0::"+own+"\n", mountLine(root, at, "cgroup2", "")); err == nil {
			got = home.dirs[memory]
		}
		if got != want {
			t.Fatalf("%q with %q mounted at %q: got %q, want %q", own, root, at, got, want)
		}
	}
}

// Plain directories can be made, locked and removed like cgroups.
func TestSweepTakesOnlyAbandonedGroups(t *testing.T) {
	home := &Home{Version: 1, dirs: [...]string{t.TempDir(), t.TempDir(), t.TempDir()}}
	live, err := home.New()
	testenv.Check(t, err)
	defer live.Remove()
	stays := map[string]bool{"hutch-1-0000abcd": false, "hutch-workers": true, "hutch-1-0000abcd.scope": true, "hutch-1-a": true}
	for _, dir := range home.dirs {
		for name := range stays {
			testenv.Check(t, os.MkdirAll(dir+"/"+name+"/"+partPrefix+"0", 0o755))
		}
	}
	stays[live.name] = true
	home.Sweep()
	for _, dir := range home.dirs {
		for name, want := range stays {
			if _, err := os.Stat(dir + "/" + name); (err == nil) != want {
				t.Errorf("%s/%s should stay: %v, but stat gives %v", dir, name, want, err)
			}
		}
	}
}

func TestSweepAfterWaitsOnlyForThatProcesssGroups(t *testing.T) {
	dir := t.TempDir()
	home := &Home{Version: 2, dirs: [...]string{dir, dir, dir}}
	dying, other := dir+"/hutch-1-0000abcd", dir+"/hutch-12-0000abcd"
	testenv.Check(t, errors.Join(os.Mkdir(dying, 0o755), os.Mkdir(other, 0o755), os.WriteFile(dying+"/process", nil, 0o644)))
	if home.SweepAfter(1) {
		t.Error("a group that is not empty counts as gone")
	}
	testenv.Check(t, os.Remove(dying+"/process"))
	if !home.SweepAfter(1) {
		t.Error("an empty group stays")
	}
	if left, _ := filepath.Glob(dir + "/*"); !slices.Equal(left, []string{other}) {
		t.Errorf("left: %v", left)
	}
}

func TestOnlyACgroupCanBeNamed(t *testing.T) {
	for _, dir := range []string{t.TempDir(), t.TempDir() + "/missing", "."} {
		if _, err := named(dir); err == nil || !strings.Contains(err.Error(), "HUTCH_CGROUP") {
			t.Errorf("%s: got %v", dir, err)
		}
	}
}

// plainHome gives a directory with the files that a claim reads and writes.
func plainHome(t *testing.T, name string) *Home {
	dir := filepath.Join(t.TempDir(), name)
	testenv.Check(t, os.Mkdir(dir, 0o755))
	testenv.Check(t, os.WriteFile(dir+"/cgroup.controllers", []byte("memory pids"), 0o644))
	testenv.Check(t, os.WriteFile(dir+"/cgroup.subtree_control", nil, 0o644))
	return &Home{Version: 2, dirs: [...]string{dir, dir, dir}}
}

func TestSurvivorsAreKeptOutOfAServicesCgroup(t *testing.T) {
	for _, c := range []struct {
		name               string
		survivors, claimed bool
	}{{"a.service", false, true}, {"a.service", true, false}, {"a.scope", true, true}} {
		home := plainHome(t, c.name)
		err := home.claim(c.survivors)
		switched, _ := os.ReadFile(home.dirs[memory] + "/cgroup.subtree_control")
		if (err == nil) != c.claimed || (len(switched) > 0) != c.claimed {
			t.Errorf("%+v: got %v, and wrote %q", c, err, switched)
		}
		home.leave()
	}
}

func TestControllersStayOnWhileAnotherHoldsTheHome(t *testing.T) {
	first := plainHome(t, "a.scope")
	control := first.dirs[memory] + "/cgroup.subtree_control"
	testenv.Check(t, os.WriteFile(control, []byte("memory pids"), 0o644))
	second := &Home{Version: 2, dirs: first.dirs, joined: true}
	testenv.Check(t, errors.Join(first.claim(false), second.claim(false)))
	first.vacated = true
	if first.leave() || !hasControllers(first.dirs[memory], "cgroup.subtree_control") {
		t.Error("the first switched them off beneath the second")
	}
	second.leave()
	if !first.leave() || hasControllers(first.dirs[memory], "cgroup.subtree_control") {
		t.Error("the last left them on")
	}
}
