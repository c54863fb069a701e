//go:build unix

package survey

import (
	"golang.org/x/sys/unix"

	"github.com/hutch-sandbox/hutch/internal/plan"
)

// makeDirs makes a chain of private directories in top. A guest may be at work there, so it follows no link.
func makeDirs(top plan.Path, names []string) error {
	const flags = unix.O_DIRECTORY | unix.O_NOFOLLOW | unix.O_CLOEXEC
	fd, err := unix.Open(top.Name, flags, 0)
	if err != nil {
		return err
	}
	defer func() { _ = unix.Close(fd) }()
	var stat unix.Stat_t
	if unix.Fstat(fd, &stat) != nil || describe(top.Name, &stat, nil).ID != top.ID {
		return errReplaced
	}
	for _, name := range names {
		if err := unix.Mkdirat(fd, name, 0o700); err != nil && err != unix.EEXIST { // another run may be first
			return err
		}
		next, err := unix.Openat(fd, name, flags, 0)
		if err != nil {
			return err
		}
		_ = unix.Close(fd)
		fd = next
	}
	return nil
}
