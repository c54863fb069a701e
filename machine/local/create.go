//go:build linux

package local

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/hutch-sandbox/hutch/internal/plan"
	"github.com/hutch-sandbox/hutch/internal/reexec"
	"github.com/hutch-sandbox/hutch/internal/reexec/helper"
	"github.com/hutch-sandbox/hutch/internal/result/advice"
	"github.com/hutch-sandbox/hutch/internal/sandbox/linux/cgroup"
	"github.com/hutch-sandbox/hutch/machine"
	"github.com/hutch-sandbox/hutch/machine/internal/paths"
	"github.com/hutch-sandbox/hutch/remote/wire"
)

// order is what a keeper reads from its standard input.
type order struct {
	Spec    machine.Spec
	Secrets map[string]string
	Places  []plan.Place
	Paths   machine.Paths // if the places are mounted
	Folder  folder
}

func final(code machine.Code, format string, args ...any) *machine.Error {
	err := fmt.Errorf(format, args...)
	return &machine.Error{Code: code, Message: err.Error(), Advice: (*wire.Advice)(advice.PartsOf(err))}
}

// Create implements [machine.Backend].
func (b *Backend) Create(ctx context.Context, spec machine.Spec) (machine.Ref, error) {
	if !validID.MatchString(spec.ID) {
		return machine.Ref{}, final(machine.Invalid, "the id %.60q is not 1 to 40 lower-case letters, digits and inner hyphens", spec.ID)
	}
	f := b.folder(spec.ID)
	for {
		s, kept, err := f.state()
		if err == nil && !kept && s == (state{}) {
			s, err = b.spawn(ctx, spec)
			kept = true
		}
		switch {
		case err != nil:
			return machine.Ref{}, err
		case s.Transient != "":
			return machine.Ref{}, errors.New(s.Transient)
		case s.Ref != nil && kept && s.Ended == nil:
			return *s.Ref, nil
		case s.Ref != nil:
			s.Failed = final(machine.StartFailed, "the machine was started, and has died")
		}
		if s.Failed != nil {
			if err := b.Remove(ctx, spec.ID); err != nil {
				return machine.Ref{}, err
			}
			return machine.Ref{}, s.Failed
		}
		if err := pause(ctx); err != nil {
			return machine.Ref{}, err
		}
	}
}

// spawn starts a keeper and gives its state, which is zero if another caller was first.
func (b *Backend) spawn(ctx context.Context, spec machine.Spec) (s state, err error) {
	o := order{Spec: spec, Secrets: spec.Secrets, Folder: b.folder(spec.ID)}
	o.Paths = paths.Mounted(spec, b.config.Libs, b.config.Refs)
	if o.Places, err = b.places(ctx, spec); errors.As(err, &s.Failed) {
		return s, nil
	} else if err != nil {
		return s, err
	}
	f := o.Folder
	if err := os.MkdirAll(string(f), 0o700); err != nil {
		return s, err
	}
	lock, err := os.OpenFile(f.path(lockFile), os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return s, err
	}
	defer func() { _ = lock.Close() }()
	// The keeper inherits the lock, so there is no moment at which a second one could be started.
	if err := unix.FcntlFlock(lock.Fd(), unix.F_OFD_SETLK, &unix.Flock_t{Type: unix.F_WRLCK}); errors.Is(err, unix.EAGAIN) {
		return s, nil
	} else if err != nil {
		return s, fmt.Errorf("lock %s: %w", lock.Name(), err)
	}
	if _, err := os.Stat(f.path(stateFile)); err == nil { // a keeper has come and gone
		return state{Ref: &machine.Ref{}, Ended: &machine.Liveness{}}, nil
	}
	_ = os.Remove(f.path(pidFile))
	if err := f.write(entryFile, machine.Entry{ID: spec.ID, Owner: spec.Owner, Created: time.Now()}); err != nil {
		return s, err
	}
	return startKeeper(ctx, o, lock)
}

func startKeeper(ctx context.Context, o order, lock *os.File) (s state, err error) {
	input, err := json.Marshal(o)
	if err != nil {
		return s, err
	}
	log, err := os.OpenFile(o.Folder.path(logFile), os.O_WRONLY|os.O_CREATE|os.O_TRUNC|os.O_APPEND, 0o600)
	if err != nil {
		return s, err
	}
	defer func() { _ = log.Close() }()
	answer, theirs, err := os.Pipe()
	if err != nil {
		return s, err
	}
	defer func() { _ = answer.Close() }()
	// Cgroups must be claimed while this process is alone in its own, and held until the keeper holds them too.
	home, err := cgroup.Acquire()
	if err == nil {
		defer home.Release()
	}
	keeper, err := startIn(home, func() *exec.Cmd {
		return &exec.Cmd{
			Path: "/proc/self/exe", Args: reexec.Keeper.Argv(o.Spec.ID), Env: slices.Concat(os.Environ(), helper.Env(), storeEnv(), []string{reexec.Keeper.Env()}), Dir: "/",
			Stdin: bytes.NewReader(input), Stderr: log, ExtraFiles: []*os.File{lock, theirs}, SysProcAttr: &syscall.SysProcAttr{Setsid: true},
		}
	})
	_, _ = theirs.Close(), lock.Close()
	if err != nil {
		return s, fmt.Errorf("start the machine's keeper: %w", err)
	}
	go func() { _ = keeper.Wait() }()
	defer context.AfterFunc(ctx, func() { _ = answer.SetReadDeadline(time.Now()) })()
	if json.NewDecoder(answer).Decode(&s) == nil {
		return s, nil
	} else if ctx.Err() != nil {
		return s, context.Cause(ctx)
	}
	said, _ := os.ReadFile(log.Name())
	const cure = "it is this program executed again, so if an initialiser ended it, move that work into main"
	return state{Failed: final(machine.StartFailed, "the machine's keeper died as it started: %.500s; %s", bytes.TrimSpace(said), cure)}, nil
}

// places checks the spec, and gives its mounts, having made the directories that are missing.
func (b *Backend) places(ctx context.Context, spec machine.Spec) (places []plan.Place, err error) {
	if _, err := wire.ParseKey(spec.Secret); err != nil {
		return nil, final(machine.Invalid, "%v; use machine.NewIdentity", err)
	}
	for to, from := range map[string]string{machine.LibsDir: b.config.Libs, machine.RefsDir: b.config.Refs} {
		if from != "" {
			places = append(places, plan.Place{From: from, To: to})
		}
	}
	if err := checkImage(spec); err != nil {
		return nil, err
	}
	switch {
	case spec.Workspace == "" && spec.Step == "":
		return places, nil
	case b.config.Workspace == "":
		return nil, final(machine.Invalid, "no workspace root is configured")
	case !fs.ValidPath(spec.Workspace) || spec.Step != "" && !fs.ValidPath(spec.Step):
		return nil, final(machine.Invalid, "the workspace %q and the step %q must be clean relative paths that stay inside", spec.Workspace, spec.Step)
	}
	deepest := path.Join(spec.Workspace, spec.Step)
	heir, err := b.heirOfRoot(ctx, spec)
	if err != nil {
		return nil, err
	}
	if err := makeBeneath(b.config.Workspace, deepest, heir); errors.Is(err, unix.ENOSPC) {
		return nil, err
	} else if errors.Is(err, unix.ENOTDIR) || errors.Is(err, unix.ELOOP) {
		return nil, final(machine.Invalid, "cannot use %q of the workspace root: a symbolic link or a file is in the way", deepest)
	} else if err != nil {
		return nil, final(machine.Invalid, "cannot use %q of the workspace root: %v", deepest, err)
	}
	places = append(places, plan.Place{From: filepath.Join(b.config.Workspace, spec.Workspace), To: machine.WorkspaceDir, Write: spec.Step == "."})
	if spec.Step != "" && spec.Step != "." {
		places = append(places, plan.Place{From: filepath.Join(b.config.Workspace, deepest), To: path.Join(machine.WorkspaceDir, spec.Step), Write: true})
	}
	return places, nil
}
