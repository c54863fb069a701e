package layer

import (
	"crypto/rand"
	"errors"
	"io/fs"

	"golang.org/x/sys/unix"
)

// deepestRemoval bounds the descriptors that a removal holds.
const deepestRemoval = 64

// RemoveAll removes a tree of any depth and with any modes, in which nothing else writes. It follows no link at the
// end of path or beneath it. A missing tree is no error.
func RemoveAll(path string) error { return RemoveAt(unix.AT_FDCWD, path) }

// RemoveAt is [RemoveAll] for a name in an open directory.
func RemoveAt(dir int, name string) error {
	if err := remove(dir, name, -1, 0); err != nil {
		return &fs.PathError{Op: "remove", Path: name, Err: err}
	}
	return nil
}

// remove moves what lies too deep up to top, the outermost directory, which is listed again until it is empty.
func remove(parent int, name string, top, depth int) error {
	err := unix.Unlinkat(parent, name, 0)
	if err != unix.EISDIR {
		return unlessMissing(err)
	}
	if err := unix.Fchmodat(parent, name, 0o700, 0); err != nil {
		return unlessMissing(err)
	}
	if depth == deepestRemoval {
		return unix.Renameat(parent, name, top, rand.Text())
	}
	for {
		emptied, err := empty(parent, name, top, depth)
		if err != nil {
			return unlessMissing(err)
		}
		err = unix.Unlinkat(parent, name, unix.AT_REMOVEDIR)
		if err != unix.ENOTEMPTY || emptied == 0 {
			return unlessMissing(err)
		}
	}
}

func empty(parent int, name string, top, depth int) (count int, err error) {
	dir, err := unix.Openat(parent, name, unix.O_RDONLY|unix.O_DIRECTORY|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
	if err != nil {
		return 0, err
	}
	defer func() { _ = unix.Close(dir) }()
	if depth == 0 {
		top = dir
	}
	names, err := Names(dir)
	for i := 0; err == nil && i < len(names); i++ {
		err = remove(dir, names[i], top, depth+1)
	}
	return len(names), err
}

func unlessMissing(err error) error {
	if errors.Is(err, unix.ENOENT) {
		return nil
	}
	return err
}
