package transaction

import (
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"path"
	"slices"
	"strings"

	"golang.org/x/sys/unix"
)

// staged is a new file under its temporary path.
type staged struct {
	Change
	at   place // where it will be
	tree *tree
	path string
}

// stage builds what is new.
func (t *transaction) stage(ctx context.Context) error {
	var dirs []staged
	linked := map[uint64]staged{}
	for i := range t.Steps {
		s := &t.Steps[i]
		if s.tied {
			t.untie(s)
		}
		if s.Overwrite {
			if err := t.stageContents(ctx, s); err != nil {
				return t.failure(s.place, err)
			}
			continue
		}
		top := path.Join(s.dir(), t.temporary(s))
		for j, c := range s.files {
			f := staged{c, place{s.Root, name(c.Path)}, t.trees[s.Root], top + c.Path[len(s.Path):]}
			if err := cmp.Or(ctx.Err(), t.interrupt()); err != nil {
				return err
			}
			dir, err := f.tree.dir(path.Dir(f.path))
			if err == nil {
				err = t.make(ctx, dir, f, linked)
			}
			var built Stamp
			if err == nil {
				built, _, err = look(dir, path.Base(f.path))
			}
			if err != nil {
				return t.failure(f.at, err)
			}
			if j == 0 {
				s.New = built
			} else {
				s.Built = append(s.Built, built)
			}
			if isDir(c.New.Mode) {
				dirs = append(dirs, f)
			}
		}
	}
	for _, f := range slices.Backward(dirs) { // until now they had to be writable
		if err := t.finishDir(f); err != nil {
			return t.failure(f.at, err)
		}
	}
	t.Staged = true
	return nil
}

// untie makes overlayfs copy a step's old file up. That gives one with other names a new inode, which after the
// rename would pass for somebody's change. If it fails, so does the step.
func (t *transaction) untie(s *step) {
	dir, err := t.trees[s.Root].dir(s.dir())
	if err != nil || s.expects(dir, s.base()) != nil {
		return
	}
	_ = unix.UtimesNanoAt(dir, s.base(), []unix.Timespec{{Nsec: unix.UTIME_NOW}, {Nsec: unix.UTIME_OMIT}}, unix.AT_SYMLINK_NOFOLLOW)
	if now, _, _ := look(dir, s.base()); now != (Stamp{}) {
		s.Old.Inode = now.Inode
	}
}

func (t *transaction) make(ctx context.Context, dir int, f staged, linked map[uint64]staged) error {
	base, mode := path.Base(f.path), f.New.Mode
	if f.New.Inode != 0 && !isDir(mode) {
		if first, ok := linked[f.New.Inode]; ok && link(first, dir, base) == nil {
			return nil
		}
		linked[f.New.Inode] = f // it is the first, or lies on another file system
	}
	var err error
	switch mode & unix.S_IFMT {
	case unix.S_IFREG:
		return t.makeRegular(ctx, dir, f)
	case unix.S_IFDIR:
		err = unix.Mkdirat(dir, base, mode&plainBits|unix.S_IRWXU)
	case unix.S_IFLNK:
		err = unix.Symlinkat(f.New.Target, dir, base)
	default:
		if err = unix.Mknodat(dir, base, mode&unix.S_IFMT, 0); err == nil {
			err = chmod(dir, base, mode&plainBits)
		}
	}
	if err == nil && os.Geteuid() == 0 {
		uid, gid := f.tree.newOwner(dir)
		err = unlessRefused(unix.Fchownat(dir, base, uid, gid, unix.AT_SYMLINK_NOFOLLOW))
	}
	if err != nil || isDir(mode) {
		return err
	}
	return setTime(dir, base, f.New)
}

func link(first staged, dir int, base string) error {
	from, err := first.tree.open(path.Dir(first.path), unix.O_PATH|unix.O_DIRECTORY)
	if err != nil {
		return err
	}
	defer closeFD(from)
	return unix.Linkat(from, path.Base(first.path), dir, base, 0)
}

func (t *transaction) makeRegular(ctx context.Context, dir int, f staged) error {
	from, err := f.New.Open()
	if err != nil {
		return err
	}
	defer func() { _ = from.Close() }()
	base := path.Base(f.path)
	fd, err := unix.Openat(dir, base, unix.O_WRONLY|unix.O_CREAT|unix.O_EXCL|unix.O_CLOEXEC, 0o600)
	if err != nil {
		return err
	}
	to := os.NewFile(uintptr(fd), base)
	err = inTurn(
		func() error { return copySparse(ctx, to, from) },
		func() error { return adopt(fd, dir, f) },
		func() error { return unix.Fchmod(fd, f.New.Mode&plainBits) },
		func() error { return setTime(dir, base, f.New) },
	)
	if err == nil && !t.many {
		err = to.Sync()
	}
	return cmp.Or(err, to.Close())
}

func (t *transaction) finishDir(f staged) error {
	fd, err := f.tree.open(f.path, unix.O_RDONLY|unix.O_DIRECTORY)
	if err != nil {
		return err
	}
	defer closeFD(fd)
	var stat unix.Stat_t
	err = cmp.Or(unix.Fstat(fd, &stat), setTime(fd, ".", f.New), t.interrupt())
	if err == nil && stat.Mode&plainBits != f.New.Mode&plainBits {
		err = unix.Fchmod(fd, f.New.Mode&plainBits|stat.Mode&unix.S_ISGID) // which only its parent can have given it
	}
	if err == nil && !t.many {
		err = unlessRefused(unix.Fsync(fd))
	}
	return err
}

func setTime(dir int, base string, file *File) error {
	modified, err := unix.TimeToTimespec(file.Modified)
	if err != nil {
		return nil // this system cannot hold such a time
	}
	return unix.UtimesNanoAt(dir, base, []unix.Timespec{{Nsec: unix.UTIME_OMIT}, modified}, unix.AT_SYMLINK_NOFOLLOW)
}

// newOwner gives the ids that root gives a new file in dir: those of the tree's owner, as if that user had made it.
func (t *tree) newOwner(dir int) (uid, gid int) {
	var parent unix.Stat_t
	if unix.Fstat(dir, &parent) == nil && parent.Mode&unix.S_ISGID != 0 {
		return int(t.stat.Uid), int(parent.Gid)
	}
	return int(t.stat.Uid), int(t.stat.Gid)
}

// adopt gives a new regular file its owner, and what it keeps of the one that it replaces.
func adopt(fd, dir int, f staged) error {
	uid, gid, writer := -1, -1, os.Geteuid()
	if writer == 0 {
		uid, gid = f.tree.newOwner(dir)
		writer = uid
	}
	if isRegular(f.Old.Mode) {
		old, err := openBeneath(dir, f.at.base(), unix.O_PATH)
		if err != nil {
			return err
		}
		defer closeFD(old)
		var stat unix.Stat_t
		if err := unix.Fstat(old, &stat); err != nil {
			return err
		}
		if err := copyAttributes(fd, byDescriptor(old)); err != nil {
			return err
		}
		// A file that only another user could write has been replaced, and must not pass for that user's work.
		if int(stat.Uid) == writer || stat.Mode&0o022 != 0 {
			gid = int(stat.Gid)
			if uid >= 0 {
				uid = int(stat.Uid)
			}
		}
	}
	if uid < 0 && gid < 0 {
		return nil
	}
	return unlessRefused(unix.Fchown(fd, uid, gid))
}

// copyAttributes copies the access list, the label and the user's own attributes of one of the host's files. Those
// that give rights to its content, or vouch for it, are left behind.
func copyAttributes(to int, from string) error {
	const accessList, most = "system.posix_acl_access", 64 << 10
	_ = unix.Fremovexattr(to, accessList) // the directory's default
	if size, err := unix.Listxattr(from, nil); err != nil || size == 0 {
		return unlessRefused(err)
	}
	buffer := make([]byte, most)
	size, err := unix.Listxattr(from, buffer)
	if err != nil {
		return err
	}
	attributes := strings.Split(string(buffer[:size]), "\x00")
	slices.Sort(attributes)
	for _, attribute := range slices.Backward(attributes) { // the access list may take away the right to set the user's
		if attribute != accessList && attribute != "security.selinux" && !strings.HasPrefix(attribute, "user.") {
			continue
		}
		if size, err = unix.Getxattr(from, attribute, buffer); err == nil {
			err = unix.Fsetxattr(to, attribute, buffer[:size], 0)
		}
		if unlessRefused(err) != nil {
			return err
		}
	}
	return nil
}

// unlessRefused drops the error of what this user, or this file system, cannot do at all.
func unlessRefused(err error) error {
	if errors.Is(err, os.ErrPermission) || errors.Is(err, unix.EINVAL) || errors.Is(err, errors.ErrUnsupported) {
		return nil
	}
	return err
}

// copySparse leaves holes where from has them, since a small draft can hold a file of terabytes.
func copySparse(ctx context.Context, to, from *os.File) error {
	const piece = 64 << 20
	size, err := from.Seek(0, io.SeekEnd)
	for at := int64(0); err == nil && at < size; {
		var end int64
		if at, err = from.Seek(at, unix.SEEK_DATA); errors.Is(err, unix.ENXIO) {
			return to.Truncate(size)
		} else if err == nil {
			end, err = from.Seek(at, unix.SEEK_HOLE)
		}
		if err != nil {
			return err
		}
		end = min(end, at+piece)
		_, fromErr := from.Seek(at, io.SeekStart)
		_, toErr := to.Seek(at, io.SeekStart)
		if err = cmp.Or(fromErr, toErr, ctx.Err()); err == nil {
			_, err = io.CopyN(to, from, end-at)
		}
		at = end
	}
	return err
}
