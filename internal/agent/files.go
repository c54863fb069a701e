//go:build linux

package agent

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"net/http"
	"os"
	"path"
	"slices"
	"strings"
	"syscall"

	"github.com/hutch-sandbox/hutch/internal/plan"
)

// files serves the machine's directory and stores. Each is opened before any command has run, and no
// symbolic link leads out of one.
type files struct {
	dir   string
	view  View
	roots map[string]*os.Root
	tops  []string // those of roots that lie in no other
	room  *room    // of dir, or nil

	uploads, downloads transfers
}

func openFiles(config Config) (*files, error) {
	f := &files{dir: config.Dir, view: config.View, roots: map[string]*os.Root{}}
	if config.Room != nil {
		f.room = &room{measure: config.Room}
	}
	for _, name := range append([]string{config.Dir}, config.Stores...) {
		if f.roots[name] != nil {
			continue
		}
		fd, err := f.view.Open(name)
		if err == nil {
			f.roots[name], err = os.OpenRoot(fmt.Sprint("/proc/self/fd/", fd))
			_ = syscall.Close(fd)
		}
		if err != nil {
			delete(f.roots, name)
			f.close()
			return nil, fmt.Errorf("cannot open %s: %w", name, err)
		}
	}
	f.tops = outermost(slices.Collect(maps.Keys(f.roots)))
	return f, nil
}

func (f *files) close() {
	_ = f.view.As(f.uploads.close)
	f.downloads.close()
	for _, root := range f.roots {
		_ = root.Close()
	}
}

// outermost gives those of dirs that lie in no other, sorted.
func outermost(dirs []string) (tops []string) {
	for _, dir := range slices.Sorted(slices.Values(dirs)) {
		if !slices.ContainsFunc(tops, func(top string) bool { return plan.Within(dir, top) }) {
			tops = append(tops, dir)
		}
	}
	return tops
}

// place is a name beneath root, which is the directory top.
type place struct {
	root      *os.Root
	top, name string
}

// absolute gives the machine's name for a client's.
func (f *files) absolute(name string) string {
	if path.IsAbs(name) {
		return f.view.Name(path.Clean(name))
	}
	return path.Join(f.dir, name)
}

// locate finds name in the outermost directory that holds it. If none does, the place has no root.
func (f *files) locate(name string) place {
	name = f.absolute(name)
	for _, top := range f.tops {
		if plan.Within(name, top) {
			return place{f.roots[top], top, path.Join(".", name[len(top):])}
		}
	}
	return place{}
}

var errNotRegular = errors.New("it is not a regular file")

// A fileRoute acts on one file, with the commands' rights.
type fileRoute func(at place, q *query, body []byte) (any, error)

func (f *files) serve(route fileRoute, q *query, body []byte) (out any, _ *refusal) {
	name := q.Get("path")
	at := f.locate(name)
	if at.root == nil {
		return nil, refuse(http.StatusForbidden, "%s is outside %s", name, strings.Join(f.tops, ", "))
	}
	q.count("offset", 0)
	if q.fault != nil {
		return nil, q.fault
	}
	if err := f.view.Check(); err != nil {
		return nil, refuse(http.StatusConflict, "%v", err)
	}
	var err error
	if failed := f.view.As(func() { out, err = route(at, q, body) }); failed != nil {
		return nil, refuse(http.StatusServiceUnavailable, "cannot take the commands' rights: %v", failed)
	}
	if err == nil {
		return out, nil
	}
	status := http.StatusBadRequest
	switch {
	case errors.Is(err, fs.ErrNotExist), errors.Is(err, errNoTransfer):
		status = http.StatusNotFound
	case errors.Is(err, errChanged):
		status = http.StatusConflict
	case errors.Is(err, errCrowded):
		status = http.StatusTooManyRequests
	case errors.Is(err, fs.ErrPermission), errors.Is(err, syscall.EROFS):
		status = http.StatusForbidden
	case errors.Is(err, syscall.ENOSPC), errors.Is(err, syscall.EDQUOT), errors.Is(err, syscall.EFBIG):
		status = http.StatusInsufficientStorage
	}
	for errors.Unwrap(err) != nil { // the wrappers name descriptors
		err = errors.Unwrap(err)
	}
	return nil, refuse(status, "%s: %v", name, err)
}
