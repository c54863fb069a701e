package transaction

import (
	"errors"
	"io/fs"
	"os"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// tree is a directory beneath which paths of any length are opened, and never by way of a link.
type tree struct {
	name string
	fd   int // or -1, if the directory has gone
	stat unix.Stat_t

	last     int // the directory that was asked for last, or -1
	lastPath string
}

func openTree(dir string) (*tree, error) {
	fd, err := unix.Openat2(unix.AT_FDCWD, dir, &unix.OpenHow{Flags: unix.O_PATH | unix.O_DIRECTORY | unix.O_CLOEXEC, Resolve: unix.RESOLVE_NO_SYMLINKS})
	if err != nil {
		return nil, &fs.PathError{Op: "open", Path: dir, Err: err}
	}
	t := &tree{name: dir, fd: fd, last: -1}
	if err := unix.Fstat(fd, &t.stat); err != nil {
		t.close()
		return nil, &fs.PathError{Op: "stat", Path: dir, Err: err}
	}
	return t, nil
}

func (t *tree) open(path string, flags int) (int, error) {
	if t.fd < 0 {
		return -1, unix.ENOENT
	}
	return openBeneath(t.fd, path, flags)
}

func openBeneath(dir int, path string, flags int) (int, error) {
	if len(path) >= unix.PathMax {
		cut := strings.LastIndexByte(path[:unix.PathMax], '/')
		if cut < 0 {
			return -1, unix.ENAMETOOLONG
		}
		middle, err := openBeneath(dir, path[:cut], unix.O_PATH|unix.O_DIRECTORY)
		if err != nil {
			return -1, err
		}
		defer closeFD(middle)
		return openBeneath(middle, path[cut+1:], flags)
	}
	for {
		fd, err := unix.Openat2(dir, path, &unix.OpenHow{Flags: uint64(flags | unix.O_CLOEXEC), Resolve: unix.RESOLVE_BENEATH | unix.RESOLVE_NO_SYMLINKS})
		if !errors.Is(err, unix.EINTR) {
			return fd, err
		}
	}
}

// dir gives a descriptor that lasts until the next call.
func (t *tree) dir(path string) (int, error) {
	if t.last >= 0 && t.lastPath == path {
		return t.last, nil
	}
	t.forget()
	fd, err := t.open(path, unix.O_PATH|unix.O_DIRECTORY)
	if err == nil {
		t.last, t.lastPath = fd, path
	}
	return fd, err
}

// forget makes dir look its path up again.
func (t *tree) forget() {
	closeFD(t.last)
	t.last = -1
}

func (t *tree) close() {
	t.forget()
	closeFD(t.fd)
}

func closeFD(fd int) {
	if fd >= 0 {
		_ = unix.Close(fd)
	}
}

// gone says whether a path no longer leads where it did.
func gone(err error) bool {
	return errors.Is(err, unix.ENOENT) || errors.Is(err, unix.ENOTDIR) || errors.Is(err, unix.ELOOP) || errors.Is(err, ErrChanged)
}

// look gives a zero stamp for a name that is free.
func look(dir int, base string) (Stamp, unix.Stat_t, error) {
	var stat unix.Stat_t
	err := unix.Fstatat(dir, base, &stat, unix.AT_SYMLINK_NOFOLLOW)
	if errors.Is(err, unix.ENOENT) {
		return Stamp{}, stat, nil
	}
	return StampOf(&stat), stat, err
}

// byDescriptor gives a name for calls that refuse a descriptor of O_PATH.
func byDescriptor(fd int) string { return "/proc/self/fd/" + strconv.Itoa(fd) }

// chmod fails on a link, as fchmodat can only from Linux 6.6.
func chmod(dir int, base string, mode uint32) error {
	fd, err := openBeneath(dir, base, unix.O_PATH)
	if err != nil {
		return err
	}
	defer closeFD(fd)
	return unix.Chmod(byDescriptor(fd), mode)
}

// inEach calls visit for each name in a directory. It enters no other mount.
func inEach(parent int, base string, visit func(dir int, base string) error) error {
	fd, err := unix.Openat2(parent, base, &unix.OpenHow{
		Flags: unix.O_RDONLY | unix.O_DIRECTORY | unix.O_CLOEXEC, Resolve: unix.RESOLVE_BENEATH | unix.RESOLVE_NO_SYMLINKS | unix.RESOLVE_NO_XDEV,
	})
	if errors.Is(err, unix.EXDEV) {
		return unix.EBUSY
	} else if err != nil {
		return err
	}
	dir := os.NewFile(uintptr(fd), base)
	defer func() { _ = dir.Close() }()
	names, err := dir.Readdirnames(0)
	for i := 0; err == nil && i < len(names); i++ {
		err = visit(fd, names[i])
	}
	return err
}

func onOverlay(dir int) bool {
	var system unix.Statfs_t
	return unix.Fstatfs(dir, &system) == nil && system.Type == unix.OVERLAYFS_SUPER_MAGIC
}

func canWriteIn(dir int) bool {
	return unix.Faccessat(dir, ".", unix.W_OK|unix.X_OK, unix.AT_EACCESS) == nil
}
