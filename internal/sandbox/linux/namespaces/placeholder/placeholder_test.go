//go:build linux

package placeholder

import (
	"io/fs"
	"os"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/hutch-sandbox/hutch/internal/plan"
	"github.com/hutch-sandbox/hutch/internal/testenv"
)

var check = testenv.Check

func hold(t *testing.T, home string) *Ledger {
	dir, err := os.Open(home)
	check(t, err)
	defer func() { _ = dir.Close() }()
	ledger, err := Open(int(dir.Fd()))
	check(t, err)
	return ledger
}

func list(t *testing.T, home string) string {
	var names []string
	check(t, fs.WalkDir(os.DirFS(home), ".", func(name string, _ fs.DirEntry, err error) error {
		names = append(names, name)
		return err
	}))
	return strings.Join(names[1:], " ")
}

// The list is one of version 1, as a killed host left it.
func TestWhatAKilledHostLeftIsCleared(t *testing.T) {
	top := t.TempDir()
	t.Chdir(top)
	for _, dir := range []string{"home/src/p", "home/.cache/used", "outside"} {
		check(t, os.MkdirAll(dir, 0o755))
	}
	check(t, os.WriteFile("home/.rc", nil, 0))
	check(t, os.WriteFile("home/.own", nil, 0o644))
	for name, target := range map[string]string{"home/.m2": "/z/.m2", "home/.changed": "mine", "home/up": ".."} {
		check(t, os.Symlink(target, name))
	}
	const records = "1|src||1|src/p||1|.cache||1|.rc||1|.own||1|.m2|/z/.m2|1|.changed|/z/x|1|../outside||1|up/outside||2|.cache/used||1|cut"
	check(t, os.WriteFile("home/"+listName, []byte(strings.ReplaceAll(records, "|", "\x00")), 0o600))
	defer hold(t, top+"/home").Close()
	if got, want := list(t, top), "home home/.cache home/.cache/used home/.changed home/.own home/up outside"; got != want {
		t.Errorf("left %s\nwant %s", got, want)
	}
}

func TestPlantedListIsNotWritten(t *testing.T) {
	for name, plant := range map[string]func(list, victim string) error{
		"link":      func(list, victim string) error { return os.Symlink(victim, list) },
		"hard link": func(list, victim string) error { return os.Link(victim, list) },
		"pipe":      func(list, _ string) error { return unix.Mkfifo(list, 0o600) },
	} {
		home, victim := t.TempDir(), t.TempDir()+"/victim"
		check(t, os.WriteFile(victim, nil, 0o600))
		ledger := hold(t, home)
		check(t, plant(home+"/"+listName, victim))
		err := ledger.Reserve("/h", nil, []plan.Link{{Name: "/h/.m2", Target: "/z/.m2"}})
		ledger.Close()
		if text, _ := os.ReadFile(victim); err == nil || len(text) > 0 {
			t.Errorf("with a %s: wrote %q, and gave %v", name, text, err)
		}
	}
}
