package lateinit

import (
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/hutch-sandbox/hutch/internal/reexec"
	"github.com/hutch-sandbox/hutch/internal/testenv"
)

// Any other package of the CLI's would find the postponed ones without their variables.
func TestOnlyImagesUseWhatIsPostponed(t *testing.T) {
	library := func(path string) bool {
		return strings.HasPrefix(path, "oras.land/") || strings.HasPrefix(path, "github.com/opencontainers/") ||
			strings.HasPrefix(path, "github.com/klauspost/")
	}
	list := exec.Command(testenv.Program(t, "go"), "list", "-deps", "-f", `{{.ImportPath}} {{join .Imports " "}}`, reexec.Module+"/cmd/hutch")
	var users, postponing []string
	for line := range strings.Lines(testenv.Output(t, list)) {
		paths := strings.Fields(line)
		if !library(paths[0]) && slices.ContainsFunc(paths, library) {
			users = append(users, paths[0])
		}
		if slices.Contains(paths[1:], reexec.Module+"/internal/reexec/lateinit/postpone") {
			postponing = append(postponing, paths[0])
		}
	}
	if !slices.Equal(postponing, []string{reexec.Module + "/cmd/hutch"}) { // a library host chooses its own versions
		t.Errorf("package postpone is imported by %v", postponing)
	}
	slices.Sort(users)
	if !slices.Equal(users, []string{reexec.Module + "/internal/layer/registry", reexec.Module + "/internal/layer/unpack"}) {
		t.Errorf("the libraries are imported by %v", users)
	}
}
