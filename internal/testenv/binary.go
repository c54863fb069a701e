package testenv

import (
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
	if dir := os.Getenv("HUTCH_TEST_BIN"); dir != "" {
		return filepath.Join(dir, command)
	}
	Program(t, "go")
	once, _ := built.LoadOrStore(command, sync.OnceValues(func() (string, error) { return build(command) }))
	path, err := once.(func() (string, error))()
	if err != nil {
		t.Fatalf("build %s: %v\n%s", command, err, path)
	}
	return path
}

// build gives the binary's path, or the compiler's output. The folder lasts, so that the go command can
// skip the link while nothing has changed.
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
		return string(output), err
	}
	return path, nil
}
