package cell

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/hutch-sandbox/hutch/internal/sys/filelock"
)

// scratch is a directory that holds a guest's home and tmp. Its host holds a lock on a file beside them.
type scratch struct {
	name string
	lock *os.File
}

func newScratch(prefix string) (*scratch, error) {
	name, err := os.MkdirTemp(filepath.Split(prefix))
	if err != nil {
		return nil, err
	}
	s := &scratch{name: name}
	if s.lock, err = os.Create(filepath.Join(name, "lock")); err == nil {
		err = filelock.Try(s.lock)
	}
	if err == nil {
		err = errors.Join(os.Mkdir(filepath.Join(name, "home"), 0o700), os.Mkdir(filepath.Join(name, "tmp"), 0o700))
	}
	if err != nil {
		s.remove()
		return nil, err
	}
	return s, nil
}

// sweep removes this user's scratch directories whose hosts were killed.
func sweep(prefix string) {
	parent, start := filepath.Split(prefix)
	entries, _ := os.ReadDir(parent)
	for _, entry := range entries {
		if !strings.HasPrefix(entry.Name(), start) || !entry.IsDir() {
			continue
		}
		s := &scratch{name: filepath.Join(parent, entry.Name())}
		info, err := entry.Info()
		if err != nil || !owned(info) {
			continue
		}
		if _, err = os.Lstat(filepath.Join(s.name, "tmp")); err == nil { // it is made under the lock
			s.lock, err = os.OpenFile(filepath.Join(s.name, "lock"), os.O_RDWR|os.O_CREATE, 0o600)
		}
		if err == nil && filelock.Try(s.lock) == nil {
			s.remove()
		} else if err == nil {
			_ = s.lock.Close()
		}
	}
}

// walk visits every file, and follows no link out of the directory.
func (s *scratch) walk(visit func(root *os.Root, name string, entry fs.DirEntry)) {
	root, err := os.OpenRoot(s.name)
	if err != nil {
		return
	}
	defer func() { _ = root.Close() }()
	_ = fs.WalkDir(root.FS(), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil {
			visit(root, name, entry)
		}
		return nil
	})
}

// size adds up the lengths of the files, and a little for each name.
func (s *scratch) size() (bytes int64) {
	s.walk(func(_ *os.Root, _ string, entry fs.DirEntry) {
		if info, err := entry.Info(); err == nil && info.Mode().IsRegular() {
			bytes += min(info.Size(), 1<<50)
		}
		bytes = min(bytes+512, 1<<60)
	})
	return bytes
}

// remove deletes the directory. If that fails, a later sweep tries again.
func (s *scratch) remove() {
	_ = s.lock.Close() // Windows removes no open file
	if os.RemoveAll(s.name) == nil {
		return
	}
	s.walk(func(root *os.Root, name string, entry fs.DirEntry) { // the guest left directories read-only
		if entry.IsDir() {
			_ = root.Chmod(name, 0o700)
		}
	})
	_ = os.RemoveAll(s.name)
}
