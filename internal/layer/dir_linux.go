package layer

import (
	"io/fs"
	"os"
	"slices"
	"strconv"

	"golang.org/x/sys/unix"
)

// Dir is an open directory of a layer that a guest wrote, and may still be writing. Its methods take one name, and
// follow no link. Where a mode shuts the store's owner out, they widen it for as long as they need.
type Dir struct {
	FD      int
	restore func()
}

// OpenDir opens a directory by a path that no guest has a say in.
func OpenDir(path string) (*Dir, error) { return (&Dir{FD: unix.AT_FDCWD}).Enter(path) }

// Enter opens a directory in d.
func (d *Dir) Enter(name string) (*Dir, error) {
	fd, err := unix.Openat(d.FD, name, unix.O_RDONLY|unix.O_DIRECTORY|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
	if err == nil {
		var stat unix.Stat_t
		if unix.Fstatat(fd, ".", &stat, 0) != unix.EACCES { // it may be readable, and yet not searchable
			return &Dir{FD: fd}, nil
		}
		_ = unix.Close(fd)
	} else if err != unix.EACCES {
		return nil, &fs.PathError{Op: "open", Path: name, Err: err}
	}
	fd, restore, err := d.force(name, unix.S_IFDIR, 0o500)
	if err != nil {
		return nil, &fs.PathError{Op: "open", Path: name, Err: err}
	}
	return &Dir{FD: fd, restore: restore}, nil
}

// Open opens a regular file in d for reading. It never waits for a FIFO's writer.
func (d *Dir) Open(name string) (*os.File, error) {
	file, err := OpenRegular(d.FD, name)
	if !os.IsPermission(err) {
		return file, err
	}
	fd, restore, err := d.force(name, unix.S_IFREG, 0o400)
	if err != nil {
		return nil, &fs.PathError{Op: "open", Path: name, Err: err}
	}
	restore()
	return os.NewFile(uintptr(fd), name), nil
}

// force opens a file of that type once its mode has the owner's bits that this takes.
func (d *Dir) force(name string, kind, bits uint32) (fd int, restore func(), err error) {
	handle, err := unix.Openat(d.FD, name, unix.O_PATH|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
	if err != nil {
		return -1, nil, err
	}
	defer func() { _ = unix.Close(handle) }()
	var before unix.Stat_t
	if err := unix.Fstat(handle, &before); err != nil {
		return -1, nil, err
	} else if before.Mode&unix.S_IFMT != kind {
		return -1, nil, unix.ESTALE
	}
	// The name could become a link at any time, and this one cannot.
	same := "/proc/self/fd/" + strconv.Itoa(handle)
	if err := unix.Chmod(same, before.Mode&0o7777|bits); err != nil {
		return -1, nil, err
	}
	if fd, err = unix.Open(same, unix.O_RDONLY|unix.O_CLOEXEC, 0); err != nil {
		_ = unix.Chmod(same, before.Mode&0o7777)
		return -1, nil, err
	}
	return fd, func() {
		var now unix.Stat_t
		if unix.Fstat(fd, &now) == nil && now.Mode == before.Mode|bits { // or else a guest has chosen another
			_ = unix.Fchmod(fd, before.Mode&0o7777)
		}
	}, nil
}

// Names lists d, sorted. Call it once.
func (d *Dir) Names() ([]string, error) { return Names(d.FD) }

// Close closes d, and gives it its mode back.
func (d *Dir) Close() {
	if d.restore != nil {
		d.restore()
	}
	_ = unix.Close(d.FD)
}

// Names lists a directory that was just opened, sorted.
func Names(dir int) (names []string, err error) {
	buffer := make([]byte, 8<<10)
	for {
		n, err := unix.Getdents(dir, buffer)
		if err != nil {
			return nil, os.NewSyscallError("getdents", err)
		} else if n == 0 {
			slices.Sort(names)
			return names, nil
		}
		_, _, names = unix.ParseDirent(buffer[:n], -1, names)
	}
}

// OpenRegular opens a name in a directory for reading. It fails with ESTALE or ELOOP unless that is a regular file.
func OpenRegular(dir int, name string) (*os.File, error) {
	fd, err := unix.Openat(dir, name, unix.O_RDONLY|unix.O_NOFOLLOW|unix.O_NONBLOCK|unix.O_NOCTTY|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil, &fs.PathError{Op: "open", Path: name, Err: err}
	}
	var stat unix.Stat_t
	if unix.Fstat(fd, &stat) != nil || stat.Mode&unix.S_IFMT != unix.S_IFREG {
		_ = unix.Close(fd)
		return nil, &fs.PathError{Op: "open", Path: name, Err: unix.ESTALE}
	}
	return os.NewFile(uintptr(fd), name), nil
}
