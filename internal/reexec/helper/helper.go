// Package helper vets a hutch binary that is to play the roles in place of the host's own.
package helper

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"time"

	"github.com/hutch-sandbox/hutch/internal/config/version"
	"github.com/hutch-sandbox/hutch/internal/reexec"
	_ "github.com/hutch-sandbox/hutch/internal/reexec/hostinit" // every host has this package, and so that one
)

func init() {
	reexec.Identity.Enter(func() int {
		_ = json.NewEncoder(os.Stdout).Encode(thisBuild()) // the asker sees what is missing
		return 0
	})
}

// revision stands for all that a host and its helper must agree on: the roles, the spawner's wire, the bridge,
// and what the compiler gives the guests. Raise it with any change to those.
const revision = 1

// command is the main package of a hutch binary.
const command = reexec.Module + "/cmd/hutch"

// A build is what a binary says of itself.
type build struct {
	Main     string
	Platform string
	Version  string // of hutch's module; empty if the binary was built with a working copy of it
	Revision int
}

func thisBuild() build {
	b := build{Platform: runtime.GOOS + "/" + runtime.GOARCH, Revision: revision}
	info, ok := debug.ReadBuildInfo()
	if !ok {
		return b
	}
	b.Main = info.Path
	if b.Main == command {
		b.Version = version.String()
	}
	for _, module := range info.Deps {
		if module.Path == reexec.Module && module.Replace == nil && module.Version != "(devel)" {
			b.Version = module.Version
		}
	}
	return b
}

// Find gives the real name of the binary, which is looked up on PATH if name has no slash. It runs the binary
// once, to see that it is hutch, and of a build that this program can work with.
func Find(name string) (string, error) {
	host := thisBuild()
	path, err := locate(name)
	if err == nil {
		ctx, cancel := context.WithTimeout(context.Background(), patience)
		defer cancel()
		err = host.vet(ctx, path)
	}
	if err != nil {
		return "", fmt.Errorf("cannot use %s as the helper: %w; %s", name, err, host.cure())
	}
	return path, nil
}

// patience is how long a binary has to say what it is.
const patience = 10 * time.Second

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

func (b build) vet(ctx context.Context, path string) error {
	helper, err := ask(ctx, path)
	if err != nil {
		return err
	}
	return b.accept(helper)
}

// accept says why a host of this build cannot use the helper, if it cannot.
func (b build) accept(helper build) error {
	switch {
	case helper.Main != command:
		return fmt.Errorf("it is %s, and not hutch", helper.Main)
	case helper.Platform != b.Platform:
		return fmt.Errorf("it is for %s, and this program is for %s", helper.Platform, b.Platform)
	case b.Version != "" && helper.Version != b.Version:
		return fmt.Errorf("it is hutch %s, and this program was built with %s", helper.Version, b.Version)
	case helper.Revision != b.Revision:
		return fmt.Errorf("it is hutch %s, which is not the source that this program was built with", helper.Version)
	}
	return nil
}

func (b build) cure() string {
	if b.Version == "" {
		return "build one from this program's module with `go build " + command + "`"
	}
	return "get one with `go install " + command + "@" + b.Version + "`"
}

// ask runs a binary that may be anything, until it has answered or ctx ends.
func ask(ctx context.Context, path string) (b build, err error) {
	cmd := &exec.Cmd{Path: path, Args: reexec.Identity.Argv(), Env: []string{reexec.Identity.Env()}}
	answer, err := cmd.StdoutPipe()
	if err != nil {
		return b, err
	}
	if err := cmd.Start(); err != nil {
		return b, err
	}
	end := func() { _, _ = cmd.Process.Kill(), answer.Close() }
	defer context.AfterFunc(ctx, end)()
	err = json.NewDecoder(io.LimitReader(answer, 4<<10)).Decode(&b)
	end()
	_ = cmd.Wait()
	switch {
	case err == nil && b.Revision != 0:
		return b, nil
	case ctx.Err() != nil:
		return b, errors.New("it did not say in time what it is")
	}
	return b, errors.New("it is not hutch, or is too old to be a helper")
}
