//go:build linux

package guestfs

import (
	"cmp"
	"context"
	"io"
	"io/fs"
	"net/http"
	"os"
	"path"
	"time"

	"golang.org/x/sys/unix"

	"github.com/hutch-sandbox/hutch/internal/agent/rpc"
	"github.com/hutch-sandbox/hutch/internal/plan"
)

func (f *FS) move(ctx context.Context, in MoveRequest) (Entry, error) {
	from, err := f.FindEntry(in.From)
	if err != nil {
		return Entry{}, err
	}
	defer from.Close()
	to, err := f.resolve(in.To, lookup{create: true})
	if err != nil {
		return Entry{}, err
	}
	defer to.Close()
	if err = f.rename(from, to); err == unix.EXDEV {
		err = f.moveByCopy(ctx, from, to)
	}
	if err != nil {
		return Entry{}, err
	}
	return f.describeAt(to, in.To)
}

func (f *FS) rename(from, to *Place) error {
	if err := cmp.Or(from.checkUnpinned(), to.checkUnpinned()); err != nil {
		return err
	}
	defer f.loosen(from.dir, mayChange)()
	defer f.loosen(to.dir, mayChange)()
	if from.node != nil && from.node.info.IsDir() { // its entry ".." changes
		defer f.loosen(from.node, mayChange)()
	}
	return unix.Renameat(from.dir.fd(), from.base, to.dir.fd(), to.base)
}

// moveByCopy does as mv does where the kernel will not rename: between mounts, and for a directory that an image's
// layers have. The copy appears whole or not at all, and then the original is removed.
func (f *FS) moveByCopy(ctx context.Context, from, to *Place) error {
	if plan.Within(to.dir.name, from.node.name) {
		return unix.EINVAL
	}
	if err := f.rename(from, from); err != nil && err != unix.EXDEV { // it changes nothing, but fails in a read-only place
		return err
	}
	spare := &Place{fs: f, dir: to.dir, base: spareName()}
	err := f.copy(ctx, from.node, spare.dir, spare.base, 0)
	if err == nil {
		err = f.rename(spare, to)
	}
	if err != nil {
		tidying, stop := context.WithTimeout(context.WithoutCancel(ctx), time.Minute) // the guest could fill it for ever
		defer stop()
		_ = (&removal{fs: f, own: true}).remove(tidying, spare.dir, spare.base, 0)
		return err
	}
	if err := (&removal{fs: f}).remove(ctx, from.dir, from.base, 0); err != nil {
		return rpc.Refuse(statusOf(err), "it has been copied, but the original could not be removed: %s", cause(err))
	}
	return nil
}

// copy makes the like of model in dir, with its permissions, its time and its user's attributes.
func (f *FS) copy(ctx context.Context, model, dir *node, base string, depth int) error {
	switch model.info.Mode().Type() {
	case 0:
		return f.copyRegular(ctx, model, dir, base)
	case fs.ModeDir:
		return f.copyDir(ctx, model, dir, base, depth)
	case fs.ModeSymlink:
		target, err := model.readlink()
		if err != nil {
			return err
		}
		return f.create(dir, func() error { return unix.Symlinkat(target, dir.fd(), base) })
	case fs.ModeNamedPipe:
		return f.create(dir, func() error { return unix.Mkfifoat(dir.fd(), base, uint32(model.info.Mode().Perm())) })
	}
	return rpc.Refuse(http.StatusBadRequest, "it would have to be copied, and %.200s is a socket or a device", path.Base(model.name))
}

func (f *FS) copyDir(ctx context.Context, model, dir *node, base string, depth int) error {
	if depth == maxElements {
		return errTooDeep
	}
	if err := f.mkdir(dir, base, 0o700); err != nil {
		return err
	}
	made, err := f.child(dir, base)
	if err != nil {
		return err
	}
	defer made.close()
	if !made.info.IsDir() {
		return unix.ENOTDIR
	}
	err = f.eachName(model, func(base string) error {
		n, err := f.child(model, base)
		if err != nil {
			return err
		}
		defer n.close()
		if !f.shows(n.name) {
			return errClosed
		}
		if err := cmp.Or(ctx.Err(), f.checkUnpinned(model, base)); err != nil {
			return err
		}
		return f.copy(ctx, n, made, base, depth+1)
	})
	if err != nil {
		return err
	}
	return imitate(made, model)
}

func (f *FS) copyRegular(ctx context.Context, model, dir *node, base string) error {
	const step = 16 << 20
	source, err := f.open(model)
	if err != nil {
		return err
	}
	defer func() { _ = source.Close() }()
	claim, err := f.claim(dir)
	defer claim.release()
	if err := cmp.Or(err, claim.grow(model.info.Size())); err != nil {
		return err
	}
	restore := f.loosen(dir, mayChange)
	fd, err := unix.Openat(dir.fd(), base, os.O_WRONLY|os.O_CREATE|os.O_EXCL|unix.O_CLOEXEC, 0o600)
	restore()
	if err != nil {
		return err
	}
	made, err := newNode(fd, path.Join(dir.name, base))
	if err != nil {
		return err
	}
	defer made.close()
	for left := model.info.Size(); left > 0; left -= step {
		_, err := io.Copy(made.file, io.LimitReader(source, min(left, step)))
		if err := cmp.Or(err, ctx.Err()); err != nil {
			return err
		}
	}
	return imitate(made, model)
}

func imitate(made, model *node) error {
	const prefix, most = "user.", 64 << 10
	for name, value := range attributes(model, prefix, most) {
		_ = unix.Setxattr(made.handle(), prefix+name, []byte(value), 0) // as with mv, the new file system may have none
	}
	if err := os.Chmod(made.handle(), model.info.Mode()&(fs.ModePerm|fs.ModeSticky)); err != nil {
		return err
	}
	return os.Chtimes(made.handle(), model.info.ModTime(), model.info.ModTime())
}
