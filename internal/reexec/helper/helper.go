// Package helper is for a host whose own binary cannot play the roles. It says when an initialiser may be the reason,
// and vets the hutch binary that is to play them instead.
package helper

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"strings"
	"sync"
	"time"

	"github.com/hutch-sandbox/hutch/internal/config/version"
	"github.com/hutch-sandbox/hutch/internal/reexec"
	"github.com/hutch-sandbox/hutch/internal/reexec/hostinit"
)

// greeting comes before the version in what a helper says of itself.
const greeting = "hutch helper "

func init() {
	reexec.Identity.Enter(func() int {
		fmt.Print(greeting, cmp.Or(required(), version.String()))
		return 0
	})
}

// Env gives what to add to the environment of this binary, when it is executed for a role. hutch's own command
// needs nothing, and has no time to spare.
var Env = sync.OnceValue(func() []string {
	if info, ok := debug.ReadBuildInfo(); ok && info.Path == command {
		return nil
	}
	return hostinit.Env()
})

const command = reexec.Module + "/cmd/hutch"

// required gives the version of hutch's module that this program was built with, or "" for a working copy.
func required() string {
	info, ok := debug.ReadBuildInfo()
	if !ok {
		return ""
	}
	for _, module := range info.Deps {
		if module.Path == reexec.Module && module.Replace == nil && module.Version != "(devel)" {
			return module.Version
		}
	}
	return ""
}

// Find gives the real name of the binary, which is looked up on PATH if name has no slash. It runs the binary once,
// to see that it is hutch, and of the version that this program was built with.
func Find(name string) (string, error) { return find(name, required()) }

func find(name, want string) (string, error) {
	path, err := locate(name)
	if err == nil {
		err = vet(path, want)
	}
	if err == nil {
		return path, nil
	}
	cure := "go build " + command
	if want != "" {
		cure = "go install " + command + "@" + want
	}
	return "", fmt.Errorf("cannot use %s as the helper: %w; get one with `%s`", name, err, cure)
}

func locate(name string) (string, error) {
	path, err := exec.LookPath(name)
	if err != nil {
		return "", errors.Unwrap(err)
	}
	path, err = filepath.Abs(path)
	if err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(path)
}

func vet(path, want string) error {
	ctx, cancel := context.WithTimeout(context.Background(), 10*time.Second)
	defer cancel()
	cmd := exec.CommandContext(ctx, path)
	cmd.Env, cmd.WaitDelay = []string{reexec.Identity.Env()}, time.Second
	answer, err := cmd.Output()
	got, greeted := strings.CutPrefix(string(answer), greeting)
	switch {
	case err != nil:
		return fmt.Errorf("it did not say what it is: %w", err)
	case !greeted:
		return errors.New("it is not hutch, or is too old to be a helper")
	case want != "" && got != want:
		return fmt.Errorf("it is hutch %s, and this program was built with %s", got, want)
	}
	return nil
}
