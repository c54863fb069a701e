package conformance

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/hutch-sandbox/hutch/internal/testenv"
)

// python gives an interpreter. CI's is the oldest that the SDK supports, and has pydantic.
func python(t *testing.T) string {
	path := "/opt/hutch-ci/python/bin/python"
	if _, err := os.Stat(path); err != nil {
		path = testenv.Program(t, "python3")
	}
	if exec.Command(path, "-c", "import sys; sys.exit(sys.version_info < (3, 10))").Run() != nil {
		testenv.Lacks(t, "Python 3.10 or later as python3")
	}
	return path
}

func hasPydantic(python string) bool {
	return exec.Command(python, "-c", "from pydantic import TypeAdapter").Run() == nil
}

func startPython(t *testing.T, name string) runner {
	python := python(t)
	cmd := commandIn(t, runnerDir, python, "-W", "error", "runner.py", name)
	cmd.Env = append(cmd.Env, "PYTHONPATH="+filepath.Join(workshop, "python"))
	r := startProcess(t, cmd)
	r.models = hasPydantic(python)
	return r
}
