//go:build linux

package guestfs

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"net/http"
	"os"
	"path"
	"slices"
	"syscall"

	"github.com/hutch-sandbox/hutch/internal/agent/rpc"
	"github.com/hutch-sandbox/hutch/internal/plan"
	"github.com/hutch-sandbox/hutch/remote/client"
)

// A View leads to a machine's files. They are known by the machine's names, such as /workspace. Its methods may be
// called from any goroutine.
type View interface {
	// Open opens a directory for reading, and none that is outside the commands' sandbox. Its error is a bare errno.
	Open(name string) (fd int, err error)
	// As runs work with the commands' rights over files, or not at all.
	As(work func()) error
	// Name gives the machine's name for a clean, absolute one that a command may have printed.
	Name(name string) string
	// Check fails if the directories that were opened at the start are no longer those that commands find.
	Check() error
	// Sandbox describes the commands' whole tree.
	Sandbox() Sandbox
}

// Sandbox is what sets the commands' files apart from this process's. In the zero value nothing does.
type Sandbox struct {
	// Root is the commands' root directory.
	Root *os.File
	// Real undoes [View.Name].
	Real func(name string) string
	// Shows says whether a real name without links is the commands'. Nothing is told of any other, not even
	// whether it exists.
	Shows func(name string) bool
	// Scratch is the real directory that [Config.Room] is about.
	Scratch string
	// RootRoom, if not nil, is like [Config.Room] for the file system of Root.
	RootRoom func() int64
	// Pinned says whether the commands' mounts keep them from taking a real name from its file.
	Pinned func(name string, info fs.FileInfo) bool
	// Overrides says that the commands can pass over the modes of their own files, which [View.As] cannot.
	Overrides bool
	// Owners gives the commands' names for a file's ids. Without it, they are in /etc/passwd and /etc/group.
	Owners func(uid, gid uint32) (owner, group string)
}

// Config sets up an [FS].
type Config struct {
	View View
	// Dir is where relative names start.
	Dir    string
	Stores []string
	// Whole opens all that the commands can reach. Without it there are only Dir and Stores, and no link leads out
	// of one.
	Whole bool
	// Room, if not nil, measures how many more bytes scratch space may hold, where its file system would take more.
	// That is Dir, unless Whole is set and the [Sandbox] names it.
	Room func() int64
}

// FS is one machine's files. What gives or takes a [Place] must be called within [FS.Do].
type FS struct {
	config  Config
	sandbox Sandbox
	root    *node            // only with Whole
	stores  map[string]*node // with the machine's directory
	tops    []string         // those of stores that lie in no other

	room, rootRoom *room // of sandbox.Scratch, and of root; either may be nil

	loosened loosened
	watches  watches
}

// New opens the machine's directory and stores. No command may have run yet.
func New(config Config) (*FS, error) {
	f := &FS{config: config, sandbox: config.View.Sandbox(), stores: map[string]*node{}, watches: watches{patience: watchPatience}}
	if !config.Whole { // names are then the machine's throughout
		f.sandbox.Real, f.sandbox.Shows, f.sandbox.Scratch = nil, nil, ""
	}
	f.sandbox.Scratch = cmp.Or(f.sandbox.Scratch, config.Dir)
	if config.Room != nil {
		f.room = &room{measure: config.Room}
	}
	if config.Whole && f.sandbox.RootRoom != nil {
		f.rootRoom = &room{measure: f.sandbox.RootRoom}
	}
	if err := f.openRoots(); err != nil {
		f.Close()
		return nil, err
	}
	f.tops = Outermost(f.Stores())
	return f, nil
}

func (f *FS) openRoots() (err error) {
	for _, name := range append([]string{f.config.Dir}, f.config.Stores...) {
		if f.stores[name] != nil {
			continue
		}
		fd, err := f.config.View.Open(name)
		if err == nil {
			f.stores[name], err = newNode(fd, name)
		}
		if err != nil {
			return fmt.Errorf("cannot open %s: %w", name, err)
		}
	}
	switch {
	case !f.config.Whole:
	case f.sandbox.Root == nil:
		f.root, err = openNode(-1, "/", "/")
	default:
		f.root, err = (&node{file: f.sandbox.Root, name: "/"}).clone()
	}
	return err
}

// Close ends every watch.
func (f *FS) Close() {
	f.watches.close()
	f.root.close()
	for _, store := range f.stores {
		store.close()
	}
}

// Stores gives the machine's directory and stores.
func (f *FS) Stores() []string { return slices.Collect(maps.Keys(f.stores)) }

// Outermost gives those of dirs that lie in no other, sorted.
func Outermost(dirs []string) (tops []string) {
	for _, dir := range slices.Sorted(slices.Values(dirs)) {
		if !slices.ContainsFunc(tops, func(top string) bool { return plan.Within(dir, top) }) {
			tops = append(tops, dir)
		}
	}
	return tops
}

// Absolute gives the machine's name for a client's.
func (f *FS) Absolute(name string) string {
	if path.IsAbs(name) {
		return f.config.View.Name(path.Clean(name))
	}
	return path.Join(f.config.Dir, name)
}

// Do runs work with the commands' rights. An error comes back as a [*client.Error] about subject.
func (f *FS) Do(subject string, work func() error) error {
	if err := f.config.View.Check(); err != nil {
		return rpc.Refuse(http.StatusConflict, "%v", err)
	}
	var err error
	if failed := f.config.View.As(func() { err = work() }); failed != nil {
		return rpc.Refuse(http.StatusServiceUnavailable, "cannot take the commands' rights: %v", failed)
	}
	if err == nil {
		return nil
	}
	return rpc.Refuse(statusOf(err), "%.300s: %s", subject, cause(err))
}

// cause leaves out an error's wrappers, which name descriptors.
func cause(err error) string {
	for errors.Unwrap(err) != nil {
		err = errors.Unwrap(err)
	}
	if refusal, ok := errors.AsType[*client.Error](err); ok {
		return refusal.Message
	}
	return err.Error()
}

func statusOf(err error) int {
	if refusal, ok := errors.AsType[*client.Error](err); ok {
		return refusal.Status
	}
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return http.StatusNotFound
	case errors.Is(err, fs.ErrExist), errors.Is(err, syscall.EBUSY):
		return http.StatusConflict
	case errors.Is(err, fs.ErrPermission), errors.Is(err, syscall.EROFS):
		return http.StatusForbidden
	case errors.Is(err, syscall.ENOSPC), errors.Is(err, syscall.EDQUOT), errors.Is(err, syscall.EFBIG):
		return http.StatusInsufficientStorage
	}
	return http.StatusBadRequest
}

// Serve adds this package's methods to an agent.
func (f *FS) Serve(table rpc.Table) {
	Stat.Handle(table, method(f, f.stat))
	List.Handle(table, method(f, f.list))
	MakeDir.Handle(table, method(f, f.makeDir))
	Move.Handle(table, method(f, f.move))
	Remove.Handle(table, method(f, f.remove))
	Watch.Handle(table, method(f, f.streamWatch))
	CreateWatcher.Handle(table, method(f, f.createWatcher))
	PollWatcher.Handle(table, f.pollWatcher)
	RemoveWatcher.Handle(table, f.removeWatcher)
}

// A request says what a refusal of it is about.
type request interface{ subject() string }

func (r Path) subject() string          { return r.Path }
func (r ListRequest) subject() string   { return r.Path }
func (r RemoveRequest) subject() string { return r.Path }
func (r WatchRequest) subject() string  { return r.Path }
func (r MoveRequest) subject() string   { return r.From + " to " + r.To }

// method has handle run within [FS.Do].
func method[In request, Out any](f *FS, handle func(context.Context, In) (Out, error)) func(context.Context, In) (Out, error) {
	return func(ctx context.Context, in In) (out Out, err error) {
		err = f.Do(in.subject(), func() (err error) {
			out, err = handle(ctx, in)
			return err
		})
		return out, err
	}
}

// shows says whether anything may be told of a real name.
func (f *FS) shows(name string) bool { return f.sandbox.Shows == nil || f.sandbox.Shows(name) }

// claim takes room for a new entry of dir.
func (f *FS) claim(dir *node) (*claim, error) {
	switch {
	case f.room != nil && plan.Within(dir.name, f.sandbox.Scratch):
		return f.room.claim()
	case f.rootRoom != nil && dir.device() == f.root.device():
		return f.rootRoom.claim()
	}
	return nil, nil
}
