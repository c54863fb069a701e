//go:build linux

package broker

import (
	"golang.org/x/sys/unix"

	"github.com/hutch-sandbox/hutch/internal/sys/fds"
)

// create has makeFile make an entry, with the mode that the caller's umask leaves. A thread cannot have a umask of
// its own in a container, so what the host's has taken is put back afterwards.
func (c call) create(e entry, mode uint32, makeFile func(mode uint32) error) error {
	status := readTable(c.Proc("status"))
	if status == "" {
		return unix.EACCES
	}
	inherits := hasDefaultACL(e.dir) // which takes the place of any umask
	if mode &= 0o1777; !inherits {
		mode &^= uint32(status.number("Umask", 8))
	}
	if err := makeFile(mode); err != nil || inherits {
		return err
	}
	var stat unix.Stat_t
	if unix.Fstatat(e.dir, e.name, &stat, unix.AT_SYMLINK_NOFOLLOW) != nil || stat.Mode&0o777 == mode&0o777 {
		return nil
	}
	// By now the name may be another file's, but only one's that the guest could move there, and so may change.
	fd, err := unix.Openat(e.dir, e.name, unix.O_PATH|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
	defer fds.CloseAll(fd)
	if err == nil && isFile(fd, &stat) && isPlain(&stat) {
		_ = unix.Chmod(handle(fd), mode|stat.Mode&unix.S_ISGID) // some file systems have no modes
	}
	return nil
}

func isPlain(file *unix.Stat_t) bool {
	kind := file.Mode & unix.S_IFMT
	return kind == unix.S_IFREG || kind == unix.S_IFDIR || kind == unix.S_IFIFO
}

func hasDefaultACL(dir int) bool {
	size, err := unix.Getxattr(handle(dir), "system.posix_acl_default", nil)
	return err == nil && size > 0
}
