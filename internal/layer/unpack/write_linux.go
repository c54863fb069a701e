package unpack

import (
	"archive/tar"
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"

	"golang.org/x/sys/unix"

	"github.com/hutch-sandbox/hutch/internal/layer"
	"github.com/hutch-sandbox/hutch/internal/result/advice"
	"github.com/hutch-sandbox/hutch/internal/sys/fds"
)

// enter opens d in the new layer, and first makes it there if only the lower ones have it. The descriptor is good until
// the next call.
func (u *unpacker) enter(d *directory) (int, error) {
	if d == u.current {
		return u.currentFD, nil
	}
	if !d.made {
		parent, err := u.enter(d.parent)
		if err != nil {
			return -1, err
		}
		if err := unix.Mkdirat(parent, d.name, 0o700); err != nil {
			return -1, err
		}
		d.made = true
	}
	var fd int
	var err error
	if d.parent != nil && d.parent == u.current {
		fd, err = unix.Openat(u.currentFD, d.name, directoryFlags, 0)
	} else {
		fd, err = openIn(u.upper, d)
	}
	if err != nil {
		return -1, err
	}
	fds.CloseAll(u.currentFD)
	u.current, u.currentFD = d, fd
	return fd, nil
}

// vacate frees a name for a new file, since the last entry of a name stands. It gives the open directory.
func (u *unpacker) vacate(d *directory, name string) (int, error) {
	fd, err := u.enter(d)
	if err != nil {
		return -1, err
	}
	delete(d.children, name)
	delete(d.omitted, name)
	switch err := unix.Unlinkat(fd, name, 0); err {
	case nil, unix.ENOENT:
		return fd, nil
	case unix.EISDIR:
		root, err := os.OpenRoot(u.dir)
		if err != nil {
			return -1, err
		}
		return fd, errors.Join(root.RemoveAll(d.path(name)), root.Close())
	default:
		return -1, err
	}
}

// newDirectory makes one where the view has none.
func (u *unpacker) newDirectory(parent *directory, name string) (*directory, error) {
	if parent.depth >= maxDepth || len(parent.path(name)) > maxPath {
		return nil, errTooDeep()
	}
	if _, err := u.vacate(parent, name); err != nil {
		return nil, err
	}
	// A directory beneath may have been removed, or replaced by a file, earlier in this layer.
	hidden, err := parent.beneath(name)
	if err != nil {
		return nil, err
	}
	d := &directory{parent: parent, name: name, depth: parent.depth + 1, mode: 0o755, opaque: hidden.dir != nil}
	parent.adopt(d)
	_, err = u.enter(d)
	return d, err
}

func (u *unpacker) directory(parent *directory, name string, header *tar.Header) error {
	found, err := u.lookup(parent, name)
	if err != nil {
		return err
	}
	d := found.dir
	if d == nil {
		if d, err = u.newDirectory(parent, name); err != nil {
			return err
		}
	}
	d.mode, d.modified = uint32(header.Mode)&(unix.S_ISVTX|0o777)|0o700, timeOf(header)
	_, err = u.enter(d)
	return err
}

func (u *unpacker) regular(parent *directory, name string, header *tar.Header, content io.Reader) error {
	dir, err := u.vacate(parent, name)
	if err != nil {
		return err
	}
	fd, err := unix.Openat(dir, name, unix.O_WRONLY|unix.O_CREAT|unix.O_EXCL|unix.O_CLOEXEC, 0o600)
	if err != nil {
		return err
	}
	mode := uint32(header.Mode)&0o777 | 0o600
	if mode&0o011 != 0 {
		mode |= 0o100
	}
	out := os.NewFile(uintptr(fd), "the store")
	if err := errors.Join(u.fill(out, content, header.Size), unix.Fchmod(fd, mode), out.Close()); err != nil {
		return err
	}
	return setTime(dir, name, timeOf(header))
}

// fill copies a file's content, and leaves holes for long runs of zeros.
func (u *unpacker) fill(out *os.File, content io.Reader, size int64) error {
	for offset := int64(0); offset < size; {
		block := u.buffer[:min(int64(len(u.buffer)), size-offset)]
		if _, err := io.ReadFull(content, block); err != nil {
			return err
		}
		isLast := offset+int64(len(block)) == size
		if isLast || block[0] != 0 || !bytes.Equal(block[1:], block[:len(block)-1]) {
			if _, err := out.WriteAt(block, offset); err != nil {
				return err
			}
		}
		offset += int64(len(block))
	}
	return nil
}

func (u *unpacker) symlink(parent *directory, name string, header *tar.Header) error {
	if header.Linkname == "" {
		return errors.New("it is a link to no name")
	}
	dir, err := u.vacate(parent, name)
	if err != nil {
		return err
	}
	if err := unix.Symlinkat(header.Linkname, dir, name); err != nil {
		return err
	}
	return setTime(dir, name, timeOf(header))
}

// link gives another name to a file of the view. One of a lower layer is shared with it, as no layer ever changes.
func (u *unpacker) link(parent *directory, name, target string) error {
	bad := fmt.Errorf("it is a hard link to %q, which is no file of the image", advice.Clip(target, 200))
	dir, oldName, err := split(target)
	if err != nil || oldName == "." {
		return bad
	}
	from, err := u.resolve(dir, toRead)
	if from == nil {
		return errors.Join(bad, err)
	}
	old, err := u.lookup(from, oldName)
	switch {
	case err != nil:
		return err
	case from.omitted[oldName]:
		return u.omit(parent, name)
	case old.kind == 0 || old.dir != nil:
		return bad
	case from == parent && oldName == name && old.root == u.upper:
		return nil
	}
	oldDir, err := openIn(old.root, from)
	if err != nil {
		return err
	}
	defer fds.CloseAll(oldDir)
	newDir, err := u.vacate(parent, name)
	if err != nil {
		return err
	}
	return unix.Linkat(oldDir, oldName, newDir, name, 0)
}

// omit leaves a special file out. It still replaces what had its name.
func (u *unpacker) omit(parent *directory, name string) error {
	if _, err := u.vacate(parent, name); err != nil {
		return err
	}
	parent.remove(name)
	if parent.omitted == nil {
		parent.omitted = map[string]bool{}
	}
	parent.omitted[name] = true
	return nil
}

// end completes the layer. Only now does it make a directory for its marks alone, since a later one could have removed it.
func (u *unpacker) end() error {
	for d := range u.marked {
		if !d.isShown() {
			continue
		}
		if _, err := u.enter(d); err != nil {
			return err
		}
	}
	return u.finish(u.root, u.upper)
}

// finish gives d, which is open as fd, and the directories in it their marks, modes and times.
func (u *unpacker) finish(d *directory, fd int) error {
	for name, child := range d.children {
		if !child.made {
			continue
		}
		childFD, err := unix.Openat(fd, name, directoryFlags, 0)
		if err != nil {
			return err
		}
		if err := errors.Join(u.finish(child, childFD), unix.Close(childFD)); err != nil {
			return err
		}
	}
	for name := range d.removed {
		// A whiteout that hides nothing would be listed in a directory that only one layer has.
		hidden, err := d.beneath(name)
		if err != nil {
			return err
		}
		if hidden.kind == 0 {
			continue
		}
		if err := layer.MakeWhiteout(fd, name); err != nil && err != unix.EEXIST {
			return unmarkable(err)
		}
	}
	if d.opaque && d.parent != nil {
		if err := layer.MakeOpaque(fd); err != nil {
			return unmarkable(err)
		}
	}
	return errors.Join(unix.Fchmod(fd, d.mode), setTime(fd, ".", d.modified))
}

func unmarkable(err error) error {
	if err != unix.EPERM && err != unix.ENOTSUP {
		return err
	}
	return advice.Remarkf("", "the store's file system cannot mark a file as removed: %w", err).
		With(advice.Do("set " + layer.Variable + " to a folder on ext4, XFS or Btrfs"))
}

func timeOf(header *tar.Header) unix.Timespec {
	stamp, _ := unix.TimeToTimespec(header.ModTime) // zero, if it is out of range
	return stamp
}

func setTime(dir int, name string, stamp unix.Timespec) error {
	return unix.UtimesNanoAt(dir, name, []unix.Timespec{stamp, stamp}, unix.AT_SYMLINK_NOFOLLOW)
}
