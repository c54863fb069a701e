//go:build linux

package local

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"regexp"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/hutch-sandbox/hutch/internal/sandbox/linux/cgroup"
	"github.com/hutch-sandbox/hutch/internal/sandbox/scratch"
	"github.com/hutch-sandbox/hutch/machine"
)

// The files in a machine's directory.
const (
	lockFile   = "lock"  // is locked for as long as the keeper lives
	entryFile  = "entry" // a machine.Entry
	pidFile    = "pid"
	stateFile  = "state" // a state, once the keeper has one
	socketFile = "agent.sock"
	logFile    = "log"
)

// state is what a keeper says of itself.
type state struct {
	Ref    *machine.Ref      `json:"ref,omitempty"`
	Failed *machine.Error    `json:"failed,omitempty"`
	Ended  *machine.Liveness `json:"ended,omitempty"`
	// Scratch is the machine's scratch space, if that is a directory of the host's.
	Scratch string `json:"scratch,omitempty"`
	// Transient is an error that may not happen again, such as a full disk. It is never stored.
	Transient string `json:"passing,omitempty"`
}

// Backend is a [machine.Backend].
type Backend struct {
	config Config

	mu     sync.Mutex
	mounts *bool // whether this host's sandboxes can mount; nil until root has had to ask
}

// New checks the directories, and gives the back end. In a systemd service, call it before making a Runner:
// that would otherwise claim the service's cgroup, which systemd cannot restart while a machine lives in it.
func New(config Config) (*Backend, error) {
	if config.Dir == "" {
		return nil, errors.New("local machines need a directory")
	}
	if err := os.MkdirAll(config.Dir, 0o700); err != nil {
		return nil, err
	}
	for _, name := range []*string{&config.Dir, &config.Workspace, &config.Libs, &config.Refs} {
		if *name == "" {
			continue
		}
		real, err := filepath.Abs(*name)
		if err == nil {
			real, err = filepath.EvalSymlinks(real + "/.")
		}
		if err != nil {
			return nil, fmt.Errorf("cannot use the directory %s: %w", *name, err)
		}
		*name = real
	}
	cgroup.ExpectSurvivors()
	return &Backend{config: config}, nil
}

var validID = regexp.MustCompile(`^[a-z0-9]([a-z0-9-]{0,38}[a-z0-9])?$`)

// folder is a machine's directory.
type folder string

// folder gives a name that does not exist for an id that no machine can have.
func (b *Backend) folder(id string) folder {
	if !validID.MatchString(id) {
		id = "-"
	}
	return folder(filepath.Join(b.config.Dir, id))
}

func (f folder) path(name string) string { return filepath.Join(string(f), name) }

// read leaves value as it is if there is no such file.
func (f folder) read(name string, value any) error {
	data, err := os.ReadFile(f.path(name))
	if errors.Is(err, fs.ErrNotExist) || err == nil && len(data) == 0 { // a power cut can leave it empty
		return nil
	} else if err != nil {
		return err
	}
	return json.Unmarshal(data, value)
}

func (f folder) write(name string, value any) error {
	data, err := json.Marshal(value)
	if err == nil {
		err = os.WriteFile(f.path(name+".new"), data, 0o600)
	}
	if err != nil {
		return err
	}
	return os.Rename(f.path(name+".new"), f.path(name))
}

// kept says whether a keeper lives, or is being started. It only looks, and so disturbs no lock.
func (f folder) kept() (bool, error) {
	file, err := os.Open(f.path(lockFile))
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	} else if err != nil {
		return false, err
	}
	defer func() { _ = file.Close() }()
	lock := unix.Flock_t{Type: unix.F_WRLCK}
	err = unix.FcntlFlock(file.Fd(), unix.F_OFD_GETLK, &lock)
	return lock.Type != unix.F_UNLCK, err
}

// state looks at the lock first, so a keeper that has ended has written all that it will.
func (f folder) state() (s state, kept bool, err error) {
	if kept, err = f.kept(); err == nil {
		err = f.read(stateFile, &s)
	}
	return s, kept, err
}

// socket calls use with a name for the agent's socket that is short enough, however deep the directory.
func (f folder) socket(use func(name string) error) error {
	dir, err := os.Open(string(f))
	if err != nil {
		return err
	}
	defer func() { _ = dir.Close() }()
	return use(fmt.Sprintf("/proc/self/fd/%d/%s", dir.Fd(), socketFile))
}

// Liveness implements [machine.Backend]. It also continues a keeper that has been stopped, since the machine's
// commands would run on with nobody to hold them to their limits.
func (b *Backend) Liveness(_ context.Context, id string) (machine.Liveness, error) {
	f := b.folder(id)
	f.signal(unix.SIGCONT)
	s, kept, err := f.state()
	switch {
	case err != nil:
		return machine.Liveness{}, err
	case s.Ended != nil:
		return *s.Ended, nil
	case !kept:
		return machine.Liveness{State: machine.Dead, Reason: "its keeper process is gone"}, nil
	case s.Ref == nil:
		return machine.Liveness{State: machine.Pending}, nil
	}
	return machine.Liveness{State: machine.Alive}, nil
}

// Dial implements [machine.Backend].
func (b *Backend) Dial(ctx context.Context, ref machine.Ref) (conn net.Conn, err error) {
	err = b.folder(ref.ID).socket(func(name string) (err error) {
		conn, err = new(net.Dialer).DialContext(ctx, "unix", name)
		return err
	})
	return conn, err
}

// Remove implements [machine.Backend]. It asks the keeper to take its sandbox down, and kills one that
// does not.
func (b *Backend) Remove(ctx context.Context, id string) error {
	const grace = 5 * time.Second
	f, began, asked := b.folder(id), time.Now(), false
	for {
		kept, err := f.kept()
		if err != nil {
			return err
		} else if !kept {
			f.removeCgroups(ctx)
			f.removeScratch()
			return os.RemoveAll(string(f))
		}
		if time.Since(began) > grace {
			f.signal(unix.SIGKILL)
		} else if !asked {
			asked = f.signal(unix.SIGTERM)
			f.signal(unix.SIGCONT)
		}
		if err := pause(ctx); err != nil {
			return err
		}
	}
}

// removeScratch removes what a keeper that was killed could not.
func (f folder) removeScratch() {
	var s state
	if f.read(stateFile, &s) == nil && s.Scratch != "" {
		scratch.Sweep(s.Scratch)
	}
}

// signal says whether it found the keeper. Its process id counts only while the lock is held.
func (f folder) signal(signal unix.Signal) bool {
	var keeper identity
	if f.read(pidFile, &keeper) != nil || keeper.PID <= 0 || keeper.Namespace != self().Namespace {
		return false
	}
	process, _ := os.FindProcess(keeper.PID) // it holds a pidfd from here on
	defer func() { _ = process.Release() }()
	kept, err := f.kept()
	return kept && err == nil && process.Signal(signal) == nil
}

// identity names a process. In another pid namespace the number would be a stranger's.
type identity struct {
	PID       int    `json:"pid"`
	Namespace string `json:"namespace"`
}

func self() identity {
	namespace, _ := os.Readlink("/proc/self/ns/pid")
	return identity{os.Getpid(), namespace}
}

func pause(ctx context.Context) error {
	select {
	case <-time.After(5 * time.Millisecond):
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// List implements [machine.Backend].
func (b *Backend) List(context.Context) (entries []machine.Entry, err error) {
	dirs, err := os.ReadDir(b.config.Dir)
	for _, dir := range dirs {
		info, err := dir.Info()
		if err != nil || !dir.IsDir() || !validID.MatchString(dir.Name()) {
			continue
		}
		entry := machine.Entry{ID: dir.Name(), Created: info.ModTime()}
		if err := b.folder(entry.ID).read(entryFile, &entry); err != nil {
			return nil, err
		}
		entries = append(entries, entry)
	}
	return entries, err
}
