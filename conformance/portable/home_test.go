package portable

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/hutch-sandbox/hutch/policy"
)

func TestKeptHomeOutlastsItsRunner(t *testing.T) {
	pol := policy.Default()
	pol.Files.Home = filepath.Join(t.TempDir(), "home")
	first := newRunner(t, pol)
	if res := run(t, first, "write", "login"); !res.OK { // without a grant, a command starts at home
		t.Fatalf("%+v", res)
	}
	must(t, first.Close())
	_, err := os.Stat(filepath.Join(pol.Files.Home, "login"))
	must(t, err)
	if !run(t, newRunner(t, pol), "read", "login").OK || run(t, newRunner(t, policy.Default()), "read", "login").OK {
		t.Error("the file should be in the kept home, and in no other")
	}
}
