package transfer

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"iter"
	"os"
	"path"
	"path/filepath"
	"syscall"
)

// local is this host.
type local struct{}

func (local) stat(_ context.Context, name string) (entry, error) {
	info, err := os.Stat(name)
	if err != nil {
		return entry{}, err
	}
	return entry{filepath.ToSlash(filepath.Base(name)), info.Mode()}, nil
}

func (local) read(_ context.Context, name string) (content, error) { return contentOf(os.Open(name)) }

func contentOf(file *os.File, err error) (content, error) {
	if err != nil {
		return content{}, err
	}
	info, err := file.Stat()
	return content{file, err == nil && info.Mode().IsRegular() && info.Mode()&0o100 != 0}, nil
}

func (l local) write(ctx context.Context, name string, from content) error {
	if info, err := os.Stat(name); err == nil && !info.Mode().IsRegular() { // such as /dev/null, which must not be replaced
		file, err := os.OpenFile(name, os.O_WRONLY, 0)
		if err != nil {
			return err
		}
		_, err = io.Copy(file, from)
		return errors.Join(err, file.Close())
	}
	if target, err := filepath.EvalSymlinks(name); err == nil {
		name = target
	}
	dir, base := l.parent(name)
	parent, err := l.within(dir)
	if err != nil {
		return err
	}
	defer func() { _ = parent.Close() }()
	return parent.write(ctx, base, from)
}

func (local) parent(name string) (dir, base string) {
	name = filepath.Clean(name)
	return filepath.Dir(name), filepath.Base(name)
}

func (local) within(dir string) (tree, error) {
	root, err := os.OpenRoot(dir)
	return localTree{root}, err
}

// localTree looks before it acts, so as to follow no link. If one is planted in between, the root keeps it from leading out.
type localTree struct{ *os.Root }

func (t localTree) list(_ context.Context, dir string) iter.Seq2[entry, error] {
	return func(yield func(entry, error) bool) {
		children, err := fs.ReadDir(t.FS(), dir)
		if err != nil {
			yield(entry{}, err)
			return
		}
		for _, child := range children {
			if !yield(entry{child.Name(), child.Type()}, nil) {
				return
			}
		}
	}
}

func (t localTree) read(_ context.Context, name string) (content, error) {
	return contentOf(t.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)) // it may have become a FIFO
}

func (t localTree) makeDir(_ context.Context, name string) error {
	err := t.Mkdir(name, 0o777)
	if info, absent := t.Lstat(name); absent != nil {
		return err
	} else if !info.IsDir() {
		return fmt.Errorf("%s is in the way of a directory; it is a file or a symbolic link", filepath.Join(t.Name(), name))
	}
	return nil
}

// write keeps the permissions of a file that it replaces, as an upload does.
func (t localTree) write(_ context.Context, name string, from content) error {
	mode := fs.FileMode(0o666)
	if from.executable {
		mode = 0o777
	}
	old, err := t.Lstat(name)
	replaces := err == nil && old.Mode().IsRegular()
	if replaces {
		mode = 0o600
	} else if err == nil && old.IsDir() {
		return fmt.Errorf("the directory %s is in the way of a file", filepath.Join(t.Name(), name))
	}
	draft := path.Join(path.Dir(name), ".hutch-cp-"+rand.Text())
	file, err := t.OpenFile(draft, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return fmt.Errorf("cannot write %s: %w", filepath.Join(t.Name(), name), errors.Unwrap(err))
	}
	_, err = io.Copy(file, from)
	if err == nil && replaces {
		mode = old.Mode().Perm()
		if from.executable {
			mode |= mode & 0o444 >> 2
		}
		err = file.Chmod(mode)
	}
	if err = errors.Join(err, file.Close()); err == nil {
		err = t.Rename(draft, name)
	}
	if err != nil {
		_ = t.Remove(draft)
	}
	return err
}

// streams are a host with one file, which is read from in and written to out.
type streams struct {
	local // for directories, which it never is
	in    io.Reader
	out   io.Writer
}

func (streams) stat(context.Context, string) (entry, error) { return entry{}, nil }

func (s streams) read(context.Context, string) (content, error) {
	return content{ReadCloser: io.NopCloser(s.in)}, nil
}

func (s streams) write(_ context.Context, _ string, from content) error {
	_, err := io.Copy(s.out, from)
	return err
}
