//go:build linux

package seccomp

import (
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"runtime"
	"slices"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/hutch-sandbox/hutch/internal/testenv"
)

// callsIn gives the names of system calls in source files, outside comments.
func callsIn(t *testing.T, files ...string) (names []string) {
	for _, file := range files {
		text, err := os.ReadFile(file)
		testenv.Check(t, err)
		source := regexp.MustCompile(`//.*`).ReplaceAllString(string(text), "")
		names = append(names, regexp.MustCompile(`\bSYS_\w+`).FindAllString(source, -1)...)
	}
	return names
}

// A newer x/sys brings newer calls, which fail with ENOSYS until somebody has thought about them.
func TestEveryKnownCallHasBeenDecidedOn(t *testing.T) {
	address := reflect.ValueOf(unix.Openat2).Pointer()
	source, _ := runtime.FuncForPC(address).FileLine(address)
	if _, err := os.Stat(source); os.IsPermission(err) {
		t.Skip("another user has built this test, from sources that this one may not read")
	} else if err != nil {
		testenv.Lacks(t, "the source of x/sys: %v", err)
	}
	dir := filepath.Dir(source)
	for _, arch := range []string{"amd64", "arm64"} {
		known, decided := callsIn(t, dir+"/zsysnum_linux_"+arch+".go"), callsIn(t, "calls.go", "calls_"+arch+".go", "filter.go")
		if len(known) < 300 {
			t.Fatalf("x/sys seems to know only %d calls of %s", len(known), arch)
		}
		for _, name := range known {
			if !slices.Contains(decided, name) {
				t.Errorf("%s on %s is in no list: allow, forbid or withhold it, and mind what Landlock does not check", name, arch)
			}
		}
	}
}
