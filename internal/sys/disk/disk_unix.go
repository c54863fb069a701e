//go:build unix

package disk

import (
	"errors"

	"golang.org/x/sys/unix"
)

// Of gives the space of the file system that holds dir. One that states no size, as ramfs does, is an error.
func Of(dir string) (Space, error) {
	var fs unix.Statfs_t
	if err := unix.Statfs(dir, &fs); err != nil {
		return Space{}, err
	} else if fs.Blocks == 0 {
		return Space{}, errors.ErrUnsupported
	}
	return Space{Size: int64(fs.Blocks) * int64(fs.Bsize), Free: int64(fs.Bavail) * int64(fs.Bsize)}, nil
}
