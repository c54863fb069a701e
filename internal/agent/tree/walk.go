//go:build linux

// Package tree observes, from outside a workload, which files it reads, writes and deletes. It has two
// layers: inotify, and scans that are compared. It follows no symbolic link beneath a root.
package tree

import (
	"context"
	"os"
	"path"

	"golang.org/x/sys/unix"
)

// The bounds of one walk.
const (
	maxEntries = 100_000
	maxDepth   = 64
	maxNames   = 16 << 20 // bytes of all paths together
	maxDirName = 2048     // bytes of one directory's path, which a watch keeps
)

// stamp changes whenever a file does, but within one tick of the file system's clock.
type stamp struct {
	inode    uint64
	size     int64
	modified unix.Timespec
}

// walker visits a tree by descriptors, so that a workload cannot redirect it.
type walker struct {
	dir      func(fd int, name string) bool // before the directory is read; false skips it
	file     func(name string, now stamp)   // may be nil
	only     func(base string) bool         // if not nil, the files that matter
	entries  int
	names    int
	overflow bool // a bound was hit
	closed   bool // a directory could not be read
}

// walk closes fd.
func (w *walker) walk(fd int, name string, depth int) {
	dir := os.NewFile(uintptr(fd), name)
	defer func() { _ = dir.Close() }()
	if len(name) > maxDirName {
		w.overflow = true
		return
	}
	if name == "/proc" || name == "/sys" || name == "/dev" || w.dir != nil && !w.dir(fd, name) {
		return
	}
	for {
		entries, _ := dir.ReadDir(1024)
		if len(entries) == 0 {
			return
		}
		for _, entry := range entries {
			w.entries++
			w.names += len(name) + len(entry.Name())
			if w.entries > maxEntries || w.names > maxNames {
				w.overflow = true
				return
			}
			w.visit(fd, entry, path.Join(name, entry.Name()), depth)
		}
	}
}

func (w *walker) visit(parent int, entry os.DirEntry, name string, depth int) {
	var stat unix.Stat_t
	switch {
	case entry.IsDir() && depth == maxDepth:
		w.overflow = true
	case entry.IsDir():
		fd, err := unix.Openat(parent, entry.Name(), openDir|unix.O_NOFOLLOW, 0)
		if err == nil {
			w.walk(fd, name, depth+1)
		} else if err != unix.ENOENT {
			w.closed = true
		}
	case w.only != nil && !w.only(entry.Name()):
	case w.file != nil && unix.Fstatat(parent, entry.Name(), &stat, unix.AT_SYMLINK_NOFOLLOW) == nil:
		w.file(name, stamp{stat.Ino, stat.Size, stat.Mtim})
	}
}

// Find gives the files beneath top whose last element matches, within the bounds of one walk or until ctx is
// done.
func Find(ctx context.Context, open Opener, top string, matches func(base string) bool) (names []string) {
	walk := walker{
		dir: func(int, string) bool { return ctx.Err() == nil }, only: matches,
		file: func(name string, _ stamp) { names = append(names, name) },
	}
	if fd, err := open(top); err == nil {
		walk.walk(fd, top, 0)
	}
	return names
}

// ReadOnly says whether a directory is on a read-only mount.
func ReadOnly(open Opener, name string) bool {
	fd, err := open(name)
	if err != nil {
		return false
	}
	defer func() { _ = unix.Close(fd) }()
	var fs unix.Statfs_t
	return unix.Fstatfs(fd, &fs) == nil && fs.Flags&unix.ST_RDONLY != 0
}

// absent says whether there is no directory of that name. One that cannot be read is there.
func absent(open Opener, name string) bool {
	fd, err := open(name)
	if err == nil {
		_ = unix.Close(fd)
	}
	return err == unix.ENOENT || err == unix.ENOTDIR
}

const openDir = unix.O_RDONLY | unix.O_DIRECTORY | unix.O_CLOEXEC

// An Opener opens a directory of the workload's for reading, by name. Its error is a bare errno.
type Opener func(name string) (fd int, err error)

// OpenDir is the [Opener] for a workload that has this process's files.
func OpenDir(name string) (int, error) { return unix.Open(name, openDir, 0) }

// OpenDirIn is [OpenDir] for a workload whose root directory is root.
func OpenDirIn(root *os.File, name string) (int, error) {
	how := unix.OpenHow{Flags: openDir, Resolve: unix.RESOLVE_IN_ROOT | unix.RESOLVE_NO_MAGICLINKS}
	for range 16 {
		if fd, err := unix.Openat2(int(root.Fd()), name, &how); err != unix.EAGAIN && err != unix.EINTR { // a rename raced with it
			return fd, err
		}
	}
	return -1, unix.EAGAIN
}
