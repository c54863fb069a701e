package hostinit

import (
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/hutch-sandbox/hutch/internal/reexec"
	"github.com/hutch-sandbox/hutch/internal/testenv"
)

// A role's package may not exist on some system, and then lists nothing but itself.
func TestKeptIsClosedUnderImports(t *testing.T) {
	args := slices.Concat([]string{"list", "-e", "-deps", "std"}, kept)
	for _, role := range reexec.Roles() {
		args = append(args, role.Package())
	}
	for _, target := range []string{"linux/amd64", "linux/arm64", "darwin/amd64", "darwin/arm64", "windows/amd64"} {
		for _, cgo := range []string{"0", "1"} {
			system, arch, _ := strings.Cut(target, "/")
			list := exec.Command(testenv.Program(t, "go"), args...)
			list.Env = append(os.Environ(), "GOOS="+system, "GOARCH="+arch, "CGO_ENABLED="+cgo)
			paths, err := list.Output()
			if err != nil {
				t.Fatal(err)
			}
			for path := range strings.FieldsSeq(string(paths)) {
				if !needed(path) && !onlyForPulls(path) {
					t.Errorf("%s, cgo %s: keep %s, or narrow the pattern of what imports it", target, cgo, path)
				}
			}
		}
	}
}

// onlyForPulls says whether a package is of the registry library, which package registry refuses to use in a role.
func onlyForPulls(path string) bool {
	return within(path, "oras.land") || within(path, "github.com/opencontainers")
}

func TestWhoseInitialiserRuns(t *testing.T) {
	for function, want := range map[string]bool{
		"net/rpc.init.0":                 true,
		"encoding/gob.init":              true,
		"modernc.org/libc.init.1":        true,
		"modernc.org/libc/errno.init":    true,
		"modernc.org/libcurl.init":       false,
		"golang.org/x/net/trace.init.0":  false,
		"go.uber.org/zap.init":           false,
		"gopkg.in/yaml%2ev3.init":        false,
		"network/settings.init.0":        false,
		"log.init.example/settings.init": false,
		"main.init":                      false,
	} {
		if path := packageOf(function); path == "" || needed(path) != want {
			t.Errorf("%s is of package %q; want it needed: %v", function, path, want)
		}
	}
}
