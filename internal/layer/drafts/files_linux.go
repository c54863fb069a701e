package drafts

import (
	"errors"
	"io/fs"
	"os"
	"path"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/hutch-sandbox/hutch/internal/layer"
	"github.com/hutch-sandbox/hutch/internal/sys/fds"
)

// stateAt describes a name in an open directory. A missing one is no error.
func stateAt(dir int, name string) (State, error) {
	var stat unix.Stat_t
	if err := unix.Fstatat(dir, name, &stat, unix.AT_SYMLINK_NOFOLLOW); err != nil {
		return State{}, unlessGone(&fs.PathError{Op: "stat", Path: name, Err: err})
	}
	s := State{Exists: true, Mode: modeOf(stat.Mode), Size: stat.Size, Inode: stat.Ino, Links: uint64(stat.Nlink), Mtime: stat.Mtim.Nano(), Ctime: stat.Ctim.Nano()}
	if s.Mode&fs.ModeDevice != 0 {
		s.Size = int64(stat.Rdev)
	} else if s.IsLink() {
		target := make([]byte, unix.PathMax)
		n, err := unix.Readlinkat(dir, name, target)
		if err != nil && err != unix.EINVAL { // which says that it is a link no more
			return State{}, unlessGone(&fs.PathError{Op: "readlink", Path: name, Err: err})
		}
		s.Target = string(target[:max(n, 0)])
	}
	return s, nil
}

func isWhiteout(s State) bool { return s.Mode&fs.ModeCharDevice != 0 && s.Size == 0 }

func modeOf(raw uint32) fs.FileMode {
	mode := fs.FileMode(raw & 0o777)
	switch raw & unix.S_IFMT {
	case unix.S_IFDIR:
		mode |= fs.ModeDir
	case unix.S_IFLNK:
		mode |= fs.ModeSymlink
	case unix.S_IFIFO:
		mode |= fs.ModeNamedPipe
	case unix.S_IFSOCK:
		mode |= fs.ModeSocket
	case unix.S_IFCHR:
		mode |= fs.ModeDevice | fs.ModeCharDevice
	case unix.S_IFBLK:
		mode |= fs.ModeDevice
	}
	for i, special := range []fs.FileMode{fs.ModeSticky, fs.ModeSetgid, fs.ModeSetuid} {
		if raw&(unix.S_ISVTX<<i) != 0 {
			mode |= special
		}
	}
	return mode
}

// isGone says whether an error means that a file is no longer what it was a moment ago.
func isGone(err error) bool {
	var errno unix.Errno
	return errors.As(err, &errno) && (errno == unix.ENOENT || errno == unix.ENOTDIR || errno == unix.ELOOP || errno == unix.ESTALE)
}

func unlessGone(err error) error {
	if isGone(err) {
		return nil
	}
	return err
}

// openHostDir opens a directory by its real name, for looking names up. It gives -1 with an error.
func openHostDir(name string) (int, error) {
	dir, err := unix.Openat2(unix.AT_FDCWD, name, &unix.OpenHow{Flags: unix.O_PATH | unix.O_DIRECTORY | unix.O_CLOEXEC, Resolve: unix.RESOLVE_NO_SYMLINKS})
	if err != nil {
		return -1, &fs.PathError{Op: "open", Path: name, Err: err}
	}
	return dir, nil
}

// OpenOld opens the host's regular file of a change, following no link.
func (d *Draft) OpenOld(c Change) (*os.File, error) {
	dir, err := openHostDir(path.Dir(c.Path))
	if err != nil {
		return nil, err
	}
	defer fds.CloseAll(dir)
	return layer.OpenRegular(dir, path.Base(c.Path))
}

// OpenNew opens the draft's regular file of a change, following no link, whatever the modes on the way.
func (d *Draft) OpenNew(c Change) (*os.File, error) {
	dir, name := &layer.Dir{FD: unix.AT_FDCWD}, d.Layers()[c.Layer].Upper
	if c.Rel == "." {
		return dir.Open(name)
	}
	for next := range strings.SplitSeq(c.Rel, "/") {
		inner, err := dir.Enter(name)
		if err != nil {
			return nil, err
		}
		defer inner.Close()
		dir, name = inner, next
	}
	return dir.Open(name)
}
