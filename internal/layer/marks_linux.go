package layer

import (
	"io/fs"
	"syscall"

	"golang.org/x/sys/unix"
)

const (
	opaque = "user.overlay.opaque"
	origin = "user.overlay.origin"
)

// IsWhiteout says whether a file stands for the removal of its name.
func IsWhiteout(info fs.FileInfo) bool {
	stat, ok := info.Sys().(*syscall.Stat_t)
	return ok && info.Mode()&fs.ModeCharDevice != 0 && stat.Rdev == 0
}

// MakeWhiteout marks a name in an open directory as removed.
func MakeWhiteout(dir int, name string) error { return unix.Mknodat(dir, name, unix.S_IFCHR, 0) }

// IsOpaque says whether an open directory hides all that the layers beneath it have under its name.
func IsOpaque(dir int) bool {
	var value [2]byte
	n, err := unix.Fgetxattr(dir, opaque, value[:])
	return err == nil && n == 1 && value[0] == 'y'
}

// MakeOpaque makes it so.
func MakeOpaque(dir int) error { return unix.Fsetxattr(dir, opaque, []byte("y"), 0) }

// ClearOpaque undoes that.
func ClearOpaque(dir int) error { return unix.Fremovexattr(dir, opaque) }

// IsCopy says whether an open file began as overlayfs's copy of a lower one, under this name or another.
func IsCopy(file int) bool {
	_, err := unix.Fgetxattr(file, origin, nil)
	return err == nil
}
