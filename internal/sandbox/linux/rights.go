//go:build linux

package linux

import "golang.org/x/sys/unix"

// Devices are those that every guest has.
const Devices = "/dev/null /dev/zero /dev/full /dev/random /dev/urandom /dev/tty"

// Landlock's rights, in groups.
const (
	MayRead   = unix.LANDLOCK_ACCESS_FS_EXECUTE | unix.LANDLOCK_ACCESS_FS_READ_FILE | unix.LANDLOCK_ACCESS_FS_READ_DIR
	MayWrite  = unix.LANDLOCK_ACCESS_FS_WRITE_FILE | unix.LANDLOCK_ACCESS_FS_TRUNCATE
	MayDevice = MayRead | MayWrite | unix.LANDLOCK_ACCESS_FS_IOCTL_DEV
	MayAll    = ^uint64(unix.LANDLOCK_ACCESS_FS_MAKE_CHAR | unix.LANDLOCK_ACCESS_FS_MAKE_BLOCK)

	FileRights = MayDevice&^unix.LANDLOCK_ACCESS_FS_READ_DIR | unix.LANDLOCK_ACCESS_FS_RESOLVE_UNIX
)

// HandledRights gives the rights that a version of Landlock knows.
func HandledRights(abi int) uint64 {
	rights := uint64(unix.LANDLOCK_ACCESS_FS_REFER - 1)
	for _, added := range [...]struct {
		abi   int
		right uint64
	}{
		{2, unix.LANDLOCK_ACCESS_FS_REFER}, {3, unix.LANDLOCK_ACCESS_FS_TRUNCATE},
		{5, unix.LANDLOCK_ACCESS_FS_IOCTL_DEV}, {9, unix.LANDLOCK_ACCESS_FS_RESOLVE_UNIX},
	} {
		if abi >= added.abi {
			rights |= added.right
		}
	}
	return rights
}
