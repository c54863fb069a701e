//go:build linux

package copyup

import (
	"golang.org/x/sys/unix"

	"github.com/hutch-sandbox/hutch/internal/sys/fds"
)

// Use is what a guest is about to do with a file, which decides the right that it needs.
type Use int

// The uses.
const (
	Write Use = iota // it may write the file
	Touch            // it owns the file, or may write it
	Own              // it owns the file
	Move             // it may change the directory
)

func (g Guest) unmapped(f file) bool { return int(f.Uid) != g.UID || int(f.Gid) != g.GID }

// Adopt replaces a file whose owner or group is not mapped by a copy that is the guest's own, if the guest has the
// right to use it so. It leaves any other file, and every directory, as it is.
func (g Guest) Adopt(e Entry, use Use) error {
	f, err := e.open()
	defer f.close()
	if err != nil || !g.unmapped(f) || f.is(unix.S_IFDIR) || f.isMounted() || !g.may(e, f, use) {
		return err
	}
	dir, err := describe(e.Dir)
	if err != nil {
		return err
	}
	defer dir.restoreTimes()
	defer dir.loosen()()
	spare := e.beside()
	if err = g.duplicate(f, spare); err == nil {
		err = g.rename(spare, e, 0)
	}
	if err != nil && err != unix.EEXIST {
		_ = unix.Unlinkat(spare.Dir, spare.Name, 0)
	}
	return err
}

func (g Guest) may(e Entry, f file, use Use) bool {
	writable := func(fd int) bool {
		return unix.Faccessat2(fd, "", unix.W_OK, unix.AT_EMPTY_PATH|unix.AT_EACCESS) == nil
	}
	owned := int(f.Uid) == g.UID
	switch use {
	case Write:
		return f.is(unix.S_IFREG) && writable(f.fd)
	case Touch:
		return owned || f.is(unix.S_IFREG) && writable(f.fd)
	case Move:
		return writable(e.Dir)
	}
	return owned
}

func (g Guest) duplicate(f file, to Entry) (err error) {
	switch {
	case f.is(unix.S_IFREG):
		return g.duplicateRegular(f, to)
	case f.is(unix.S_IFLNK):
		target := make([]byte, unix.PathMax)
		var size int
		if size, err = unix.Readlinkat(f.fd, "", target); err == nil {
			err = unix.Symlinkat(string(target[:size]), to.Dir, to.Name)
		}
	case f.is(unix.S_IFIFO):
		err = unix.Mkfifoat(to.Dir, to.Name, 0o600)
	default:
		err = unix.EOVERFLOW
	}
	if err != nil {
		return err
	}
	made, err := to.open()
	defer made.close()
	if err != nil || !made.is(f.Mode&unix.S_IFMT) {
		return unix.EOVERFLOW
	}
	return made.imitate(f)
}

func (g Guest) duplicateRegular(f file, to Entry) error {
	from, err := unix.Open(f.path(), unix.O_NONBLOCK|unix.O_CLOEXEC, 0) // or it would wait for a lease
	if err != nil {
		return unix.EOVERFLOW
	}
	defer fds.CloseAll(from)
	fd, err := unix.Openat(to.Dir, to.Name, unix.O_WRONLY|unix.O_CREAT|unix.O_EXCL|unix.O_CLOEXEC, 0o600)
	if err != nil {
		return err
	}
	defer fds.CloseAll(fd)
	if err := g.copyData(from, fd, int64(f.Size)); err != nil {
		return err
	}
	made, err := describe(fd)
	if err != nil {
		return err
	}
	return made.imitate(f)
}

// copyData keeps holes.
func (g Guest) copyData(from, to int, size int64) error {
	buffer := make([]byte, min(size, 1<<20))
	for at := int64(0); at < size; {
		if !g.Waiting() {
			return unix.ESRCH
		}
		if data, err := unix.Seek(from, at, unix.SEEK_DATA); err == nil {
			at = data
		} else if err == unix.ENXIO {
			break
		}
		n, err := unix.Pread(from, buffer, at)
		if err != nil {
			return err
		} else if n == 0 {
			break
		}
		if n, err = unix.Pwrite(to, buffer[:n], at); err != nil {
			return err
		}
		at += int64(n)
	}
	return unix.Ftruncate(to, size)
}
