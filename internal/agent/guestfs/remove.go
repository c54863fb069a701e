//go:build linux

package guestfs

import (
	"context"
	"crypto/rand"
	"errors"
	"io/fs"
	"path"

	"golang.org/x/sys/unix"

	"github.com/hutch-sandbox/hutch/internal/agent/rpc"
)

// spareName gives a name for something on its way.
func spareName() string { return ".hutch-" + rand.Text() }

func (f *FS) remove(ctx context.Context, in RemoveRequest) (rpc.None, error) {
	at, err := f.FindEntry(in.Path)
	if err != nil {
		return rpc.None{}, err
	}
	defer at.Close()
	if in.Recursive && at.dir != nil {
		return rpc.None{}, (&removal{fs: f}).remove(ctx, at.dir, at.base, 0)
	}
	return rpc.None{}, at.Unlink()
}

// Unlink removes a file or an empty directory.
func (p *Place) Unlink() error {
	if p.dir == nil {
		return errPinned
	}
	return p.fs.unlink(p.dir, p.base)
}

func (f *FS) unlink(dir *node, base string) error {
	defer f.loosen(dir, mayChange)()
	if err := f.checkUnpinned(dir, base); err != nil {
		return err
	}
	err := unix.Unlinkat(dir.fd(), base, 0)
	if err == unix.EISDIR {
		err = unix.Unlinkat(dir.fd(), base, unix.AT_REMOVEDIR)
	}
	return err
}

// removal is that of one tree. What lies deeper than maxElements is first moved up to the top, so any depth takes
// a bounded number of descriptors.
type removal struct {
	fs  *FS
	own bool // the tree is a copy that has just been made, so its modes are no obstacle
	top *node
}

// remove empties a directory only once the kernel has said that nothing else stands in the way of its removal.
func (r *removal) remove(ctx context.Context, dir *node, base string, depth int) error {
	for ctx.Err() == nil {
		err := r.fs.unlink(dir, base)
		if err != unix.ENOTEMPTY {
			return err
		}
		if depth == maxElements {
			return r.fs.rename(&Place{fs: r.fs, dir: dir, base: base}, &Place{fs: r.fs, dir: r.top, base: spareName()})
		}
		if err := r.empty(ctx, dir, base, depth); err != nil {
			return err
		}
	}
	return ctx.Err()
}

func (r *removal) empty(ctx context.Context, parent *node, base string, depth int) error {
	dir, err := r.fs.child(parent, base)
	if err != nil {
		return err
	}
	defer dir.close()
	if !dir.info.IsDir() { // it has been replaced, and the next attempt will do
		return nil
	}
	if depth == 0 {
		r.top = dir
	}
	if r.own {
		_ = unix.Chmod(dir.handle(), 0o700)
	}
	return r.fs.eachName(dir, func(base string) error {
		if !r.fs.shows(path.Join(dir.name, base)) {
			return errClosed
		}
		if err := r.remove(ctx, dir, base, depth+1); !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		return nil
	})
}
