//go:build linux

package agent

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"os"
	"path"
	"slices"
	"strings"
	"syscall"

	"github.com/hutch-sandbox/hutch/internal/agent/tree"
	"github.com/hutch-sandbox/hutch/internal/plan"
	"github.com/hutch-sandbox/hutch/remote/wire"
)

// entriesPerPage bounds the listing of a directory.
const entriesPerPage = 1000

// files serves the machine's directory and stores. Each is opened before any command has run, and no
// symbolic link leads out of one.
type files struct {
	dir   string
	roots map[string]*os.Root
	as    func(func())
}

func openFiles(config Config) (*files, error) {
	f := &files{dir: config.Dir, roots: map[string]*os.Root{}, as: config.As}
	if f.as == nil {
		f.as = func(work func()) { work() }
	}
	for _, name := range append([]string{config.Dir}, config.Stores...) {
		if f.roots[name] != nil {
			continue
		}
		fd, err := tree.OpenDir(config.Root, name)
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
	return f, nil
}

func (f *files) close() {
	for _, root := range f.roots {
		_ = root.Close()
	}
}

// outermost gives the directories that lie in no other.
func (f *files) outermost() (names []string) {
	for name := range f.roots {
		if top, _ := f.locate(name); top == name {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

// locate gives the outermost directory that holds name, or "", and the rest of the way.
func (f *files) locate(name string) (top, rest string) {
	if name = path.Clean(name); !path.IsAbs(name) {
		name = path.Join(f.dir, name)
	}
	for dir := range f.roots {
		if plan.Within(name, dir) && (top == "" || len(dir) < len(top)) {
			top = dir
		}
	}
	return top, path.Join(".", name[len(top):])
}

var errNotRegular = errors.New("it is not a regular file")

// A fileRoute acts on name, beneath root.
type fileRoute func(root *os.Root, name string, q *query, body []byte) (any, error)

func (f *files) serve(route fileRoute, q *query, body []byte) (out any, _ *refusal) {
	name := q.Get("path")
	top, rest := f.locate(name)
	if top == "" {
		return nil, refuse(http.StatusForbidden, "%s is outside %s", name, strings.Join(f.outermost(), ", "))
	}
	q.count("offset", 0)
	if q.fault != nil {
		return nil, q.fault
	}
	var err error
	f.as(func() { out, err = route(f.roots[top], rest, q, body) })
	if err == nil {
		return out, nil
	}
	status := http.StatusBadRequest
	switch {
	case errors.Is(err, fs.ErrNotExist):
		status = http.StatusNotFound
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

// openRegular never blocks on a FIFO that a command has planted.
func openRegular(root *os.Root, name string, flags int) (*os.File, int64, error) {
	file, err := root.OpenFile(name, flags|syscall.O_NONBLOCK|syscall.O_NOCTTY, 0o644)
	if err != nil {
		return nil, 0, err
	}
	info, err := file.Stat()
	if err == nil && !info.Mode().IsRegular() {
		err = errNotRegular
	}
	if err != nil {
		_ = file.Close()
		return nil, 0, err
	}
	return file, info.Size(), nil
}

func readFile(root *os.Root, name string, q *query, _ []byte) (any, error) {
	file, size, err := openRegular(root, name, os.O_RDONLY)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	offset := q.count("offset", 0)
	data := make([]byte, max(0, min(wire.MaxChunk, size-offset)))
	n, err := file.ReadAt(data, offset)
	if err == io.EOF {
		err = nil
	}
	return data[:n], err
}

// writeFile stores one part of an upload beside its file, and with the last part puts it in place.
func writeFile(root *os.Root, name string, q *query, body []byte) (_ any, err error) {
	offset, flags := q.count("offset", 0), os.O_WRONLY
	partial := path.Join(path.Dir(name), fmt.Sprintf(".hutch-upload-%.8x", sha256.Sum256([]byte(q.Get("upload")+"/"+name))))
	defer func() {
		if err != nil || q.Get("abort") == "true" {
			_ = root.Remove(partial)
		}
	}()
	if q.Get("abort") == "true" {
		return struct{}{}, nil
	}
	if offset == 0 {
		flags |= os.O_CREATE | os.O_TRUNC
		if name == "." {
			return nil, errNotRegular
		}
		if err := root.MkdirAll(path.Dir(name), 0o755); err != nil {
			return nil, err
		}
	}
	file, size, err := openRegular(root, partial, flags)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	if offset > size {
		return nil, fmt.Errorf("the upload has %d bytes so far, so offset %d would leave a hole", size, offset)
	}
	if _, err := file.WriteAt(body, offset); err != nil || q.Get("more") == "true" {
		return struct{}{}, err
	}
	if q.Get("executable") == "true" {
		err = file.Chmod(0o755)
	}
	if err = errors.Join(err, file.Sync()); err != nil {
		return nil, err
	}
	return struct{}{}, root.Rename(partial, name)
}

func statFile(root *os.Root, name string, q *query, _ []byte) (any, error) {
	info, err := root.Stat(name)
	if err != nil {
		return nil, err
	}
	out := describe(info)
	if !info.IsDir() {
		return out, nil
	}
	dir, err := root.OpenFile(name, os.O_RDONLY|syscall.O_DIRECTORY, 0)
	if err != nil {
		return nil, err
	}
	defer func() { _ = dir.Close() }()
	var names []string // the first after the cursor, so that a huge directory takes little memory
	for batch := []string{""}; len(batch) > 0; {
		batch, _ = dir.Readdirnames(4 * entriesPerPage)
		names = slices.DeleteFunc(append(names, batch...), func(entry string) bool { return entry <= q.Get("after") })
		slices.Sort(names)
		if len(names) > entriesPerPage {
			names, out.More = names[:entriesPerPage], true
		}
	}
	for _, entry := range names {
		if info, err := root.Lstat(path.Join(name, entry)); err == nil {
			out.Entries = append(out.Entries, describe(info))
		}
	}
	return out, nil
}

func describe(info fs.FileInfo) wire.File {
	file := wire.File{Name: info.Name(), Type: "other", ModTime: info.ModTime().UnixMilli()}
	switch info.Mode().Type() {
	case 0:
		file.Type, file.Size = "file", info.Size()
	case fs.ModeDir:
		file.Type = "directory"
	case fs.ModeSymlink:
		file.Type = "symlink"
	}
	return file
}
