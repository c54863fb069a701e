//go:build linux

package copyup

import (
	"context"
	"fmt"
	"os"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/hutch-sandbox/hutch/internal/layer"
	"github.com/hutch-sandbox/hutch/internal/plan"
	"github.com/hutch-sandbox/hutch/internal/sys/fds"
)

const (
	// maxWalked bounds the directories that are looked at beneath one grant. In the others a write may fail.
	maxWalked = 200_000
	// bare marks a directory of a scaffold. A guest can neither see nor set an attribute in overlayfs's own namespace.
	bare = "user.overlay.hutch-bare"
)

// Scaffold is a tree of empty directories in an upper layer. They stand for those of the host's that the kernel could
// not copy up, and for those above them.
type Scaffold struct {
	upper string
	top   *frame
}

// frame is a directory of the host's.
type frame struct {
	name  string
	host  file // closed
	inner []*frame
}

// Erect walks the host's side of a layer, apart from the hidden names, and makes its scaffold. The overlay must not be
// mounted yet. The caller calls [Scaffold.Dismantle], also after an error.
func Erect(ctx context.Context, l plan.Layer, hidden []string) (Scaffold, error) {
	lower, err := unix.Openat2(unix.AT_FDCWD, l.Name, &unix.OpenHow{Flags: unix.O_PATH | unix.O_CLOEXEC, Resolve: unix.RESOLVE_NO_SYMLINKS})
	if err != nil {
		return Scaffold{}, &os.PathError{Op: "open", Path: l.Name, Err: err}
	}
	defer fds.CloseAll(lower)
	top, err := describe(lower)
	if err != nil {
		return Scaffold{}, &os.PathError{Op: "stat", Path: l.Name, Err: err}
	}
	w := walk{ctx: ctx, hidden: hidden, mapped: Guest{UID: os.Geteuid(), GID: os.Getegid()}}
	if w.mapped.UID == 0 { // an idmapped mount gives root's guest the ids of the grant
		w.mapped.UID, w.mapped.GID = int(top.Uid), int(top.Gid)
	}
	s := Scaffold{upper: l.Upper, top: &frame{inner: w.beneath(top, l.Name, 0)}}
	if err := ctx.Err(); err != nil {
		return Scaffold{}, err
	}
	upper, err := Entry{unix.AT_FDCWD, l.Upper}.open()
	defer upper.close()
	if err == nil {
		err = s.top.erectInner(upper, top)
	}
	if err != nil {
		return s, fmt.Errorf("prepare the draft for the directories of another owner or group in %s: %w", l.Name, err)
	}
	return s, nil
}

type walk struct {
	ctx    context.Context
	hidden []string
	mapped Guest
	count  int
}

// beneath gives the directories in dir that need a frame.
func (w *walk) beneath(dir file, name string, depth int) (frames []*frame) {
	entries, _ := os.ReadDir(dir.path()) // the guest cannot read what the host cannot
	for _, entry := range entries {
		if !entry.IsDir() || slices.Contains(w.hidden, name+"/"+entry.Name()) {
			continue
		}
		if w.count++; w.count > maxWalked || depth == maxDepth || w.ctx.Err() != nil {
			break
		}
		f, _ := Entry{dir.fd, entry.Name()}.open()
		if f.is(unix.S_IFDIR) && !f.isMounted() && w.mayEnter(f) {
			inner := w.beneath(f, name+"/"+entry.Name(), depth+1)
			if len(inner) > 0 || w.mapped.unmapped(f) && w.may(f, unix.W_OK) || w.holdsOwn(f) {
				frames = append(frames, &frame{entry.Name(), f, inner})
			}
		}
		f.close()
	}
	return frames
}

func (w *walk) mayEnter(dir file) bool { return w.may(dir, unix.R_OK|unix.X_OK) }

// may says whether the guest has some rights over a directory, or could give itself them.
func (w *walk) may(dir file, rights uint16) bool {
	switch {
	case int(dir.Uid) == w.mapped.UID:
		return true
	case os.Geteuid() != 0:
		return unix.Access(dir.path(), uint32(rights)) == nil
	case int(dir.Gid) == w.mapped.GID:
		rights <<= 3
	}
	return dir.Mode&rights == rights
}

// holdsOwn says whether a stranger's directory has something of the guest's in it, whose copy would need a place.
func (w *walk) holdsOwn(dir file) bool {
	if !w.mapped.unmapped(dir) {
		return false
	}
	names, _ := dir.names(0)
	return slices.ContainsFunc(names, func(name string) bool {
		var stat unix.Stat_t
		return unix.Fstatat(dir.fd, name, &stat, unix.AT_SYMLINK_NOFOLLOW) == nil && int(stat.Uid) == w.mapped.UID
	})
}

// erectInner makes the frames in a directory of the upper layer's, which earlier runs may have filled with anything.
func (f *frame) erectInner(upper, lower file) error {
	if len(f.inner) == 0 {
		return nil
	}
	defer upper.restoreTimes()
	defer upper.loosen()()
	if upper.isOpaque() {
		return nil
	}
	for _, inner := range f.inner {
		if err := inner.erect(upper, lower); err != nil {
			return err
		}
	}
	return nil
}

func (f *frame) erect(upper, lower file) error {
	model, _ := Entry{lower.fd, f.name}.open()
	defer model.close()
	if !model.is(unix.S_IFDIR) {
		return nil
	}
	model.Statx_t = f.host.Statx_t // the walk may have changed its time of access
	existed := unix.Mkdirat(upper.fd, f.name, 0o700)
	if existed != nil && existed != unix.EEXIST {
		return existed
	}
	dir, err := Entry{upper.fd, f.name}.open()
	defer dir.close()
	if err != nil || !dir.is(unix.S_IFDIR) {
		return err
	}
	if existed == nil {
		_ = unix.Setxattr(dir.path(), bare, nil, 0) // without it the directory only stays
		if err := dir.imitate(model); err != nil {
			return err
		}
		if dir, err = describe(dir.fd); err != nil {
			return err
		}
	}
	return f.erectInner(dir, model)
}

func (f file) isOpaque() bool {
	fd, err := unix.Open(f.path(), unix.O_DIRECTORY|unix.O_CLOEXEC, 0)
	defer fds.CloseAll(fd)
	return err != nil || layer.IsOpaque(fd)
}

// Dismantle removes the directories that the guest has had no use for, once it is dead. They would slow every later
// look at the draft, and would bring back a directory that the host has removed.
func (s Scaffold) Dismantle() {
	if s.top == nil {
		return
	}
	upper, err := Entry{unix.AT_FDCWD, s.upper}.open()
	defer upper.close()
	if err == nil {
		s.top.dismantleInner(upper)
	}
}

func (f *frame) dismantleInner(upper file) {
	if len(f.inner) == 0 {
		return
	}
	defer upper.restoreTimes()
	defer upper.loosen()()
	for _, inner := range f.inner {
		dir, _ := Entry{upper.fd, inner.name}.open()
		if dir.is(unix.S_IFDIR) {
			inner.dismantleInner(dir)
			if _, err := unix.Getxattr(dir.path(), bare, nil); err == nil && dir.Mode == inner.host.Mode {
				_ = unix.Unlinkat(upper.fd, inner.name, unix.AT_REMOVEDIR) // unless something is in it
			}
		}
		dir.close()
	}
}
