// Package interpreter finds the real program behind a version manager's shim (pyenv, asdf, mise, volta).
// A guest that may start no other program cannot be started through one.
package interpreter

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"time"
	"weak"

	"github.com/hutch-sandbox/hutch"
	"github.com/hutch-sandbox/hutch/policy"
)

// questions gives the arguments that have an interpreter print its own path, or nil for one that is not known.
func questions(name string) []string {
	switch name {
	case "python3":
		return []string{"-I", "-X", "utf8", "-c", "import sys; print(sys.executable)"}
	case "node", "bun":
		return []string{"-e", "console.log(process.execPath)"}
	case "deno":
		return []string{"eval", "console.log(Deno.execPath())"}
	}
	return nil
}

// A key has its Runner because the policy's environment may choose the version.
type key struct {
	runner weak.Pointer[hutch.Runner]
	shim   string
}

// An answer is guarded by its turn, which holds a token while someone reads or seeks it.
type answer struct {
	turn chan struct{}
	path string
}

var answers sync.Map // from key to *answer

// Find gives what to execute for name, which is python3, node, bun or deno. That is name itself, unless
// the host's PATH leads to a shim. The interpreter is then asked for its path, once for each Runner, in a
// sandbox with no grants or network. Find needs one of the Runner's places, so call it before taking one.
func Find(ctx context.Context, runner *hutch.Runner, name string) (string, error) {
	shim, err := exec.LookPath(name)
	if err != nil || questions(name) == nil || isReal(shim, name) {
		return name, nil // if it is missing, its start says so
	}
	k := key{weak.Make(runner), shim}
	entry, known := answers.LoadOrStore(k, &answer{turn: make(chan struct{}, 1)})
	if !known {
		runtime.AddCleanup(runner, func(k key) { answers.Delete(k) }, k)
	}
	a := entry.(*answer)
	select {
	case a.turn <- struct{}{}:
		defer func() { <-a.turn }()
	case <-ctx.Done():
		return "", context.Cause(ctx)
	}
	if !isBinary(a.path) { // not yet known, or since removed
		if a.path, err = ask(ctx, runner, name); err != nil {
			return "", fmt.Errorf("%s is a shim, and did not lead to an interpreter: %w; put the real one first on PATH", shim, err)
		}
	}
	return a.path, nil
}

func ask(ctx context.Context, runner *hutch.Runner, name string) (string, error) {
	cmd := runner.Command(ctx, name, questions(name)...)
	cmd.Narrow = &policy.Policy{
		Limits:  policy.Limits{Time: 30 * time.Second, Output: 64 * policy.KiB},
		Files:   policy.Files{Read: []string{}, Write: []string{}},
		Network: policy.Network{Allow: []string{}},
		Secrets: []policy.Secret{},
	}
	res, err := cmd.Run()
	if err != nil {
		return "", err
	}
	printed := strings.TrimSpace(res.Stdout)
	path := printed[strings.LastIndex(printed, "\n")+1:]
	if !res.OK || !filepath.IsAbs(path) || !isBinary(path) {
		return "", fmt.Errorf("it printed %.300q, with exit status %d", printed+res.Stderr, res.ExitCode)
	}
	return path, nil
}

// isReal tells an interpreter from a shim, which is a script or a link to its manager's binary.
func isReal(path, name string) bool {
	target, err := filepath.EvalSymlinks(path)
	return err == nil && strings.HasPrefix(filepath.Base(target), strings.TrimSuffix(name, "3")) && isBinary(target)
}

func isBinary(path string) bool {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return false
	}
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer func() { _ = file.Close() }()
	var head [2]byte
	_, err = io.ReadFull(file, head[:])
	return err == nil && string(head[:]) != "#!"
}
