package conformance

import (
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/hutch-sandbox/hutch/internal/testenv"
)

// workshop has a copy of the folder sdk, in which the SDKs are built and run. So the checkout stays as it is, and the go
// command knows which files a cached pass depends on.
var workshop string

var copySources = sync.OnceValue(func() error {
	made := []string{"node_modules", "dist", "build", "__pycache__"}
	return fs.WalkDir(os.DirFS(".."), ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil || name == ".":
			return err
		case entry.IsDir() && (slices.Contains(made, entry.Name()) || strings.HasPrefix(entry.Name(), ".")):
			return fs.SkipDir
		case entry.IsDir():
			return os.Mkdir(filepath.Join(workshop, name), 0o755)
		case !entry.Type().IsRegular():
			return nil
		}
		info, err := entry.Info()
		if err != nil {
			return err
		}
		return os.WriteFile(filepath.Join(workshop, name), must(os.ReadFile(filepath.Join("..", name))), info.Mode())
	})
})

const runnerDir = "conformance/testdata/runner"

// commandIn prepares a command in a folder of the workshop, where an SDK finds this tree's binary.
func commandIn(t *testing.T, dir string, argv ...string) *exec.Cmd {
	testenv.Check(t, copySources())
	cmd := exec.Command(testenv.Program(t, argv[0]), argv[1:]...)
	cmd.Dir = filepath.Join(workshop, dir)
	cmd.Env = append(cmd.Environ(), "HUTCH_BIN="+testenv.Binary(t, "hutch"), "DENO_NO_UPDATE_CHECK=1", "NO_COLOR=1")
	return cmd
}
