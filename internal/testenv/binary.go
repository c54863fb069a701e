package testenv

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"
)

var built sync.Map // by command: func() (string, error)

// Binary gives the path of a static build of one of this module's commands, "hutch" or "hutchd". Both
// are in one folder. If HUTCH_TEST_BIN names a folder that has them, nothing is built.
func Binary(t testing.TB, command string) string {
	t.Helper()
	if os.Getenv("HUTCH_TEST_BIN") == "" {
		Program(t, "go")
	}
	path, err := Build(command)
	Check(t, err)
	return path
}

// Build is [Binary] for an example, which has no test to fail.
func Build(command string) (string, error) {
	if dir := os.Getenv("HUTCH_TEST_BIN"); dir != "" {
		return filepath.Join(dir, command), nil
	}
	once, _ := built.LoadOrStore(command, sync.OnceValues(func() (string, error) { return build(command) }))
	return once.(func() (string, error))()
}

// build gives the binary's path. The folder lasts, so that the go command can skip the link while nothing
// has changed.
func build(command string) (string, error) {
	module, err := exec.Command("go", "env", "GOMOD").Output()
	if err != nil {
		return "", err
	}
	top := filepath.Dir(string(module))
	path := filepath.Join(top, ".cache", "bin", command)
	cmd := exec.Command("go", "install", "-buildvcs=false", "./cmd/"+command)
	cmd.Dir, cmd.Env = top, append(os.Environ(), "CGO_ENABLED=0", "GOBIN="+filepath.Dir(path))
	if output, err := cmd.CombinedOutput(); err != nil {
		return "", fmt.Errorf("build %s: %w\n%s", command, err, output)
	}
	return path, nil
}
