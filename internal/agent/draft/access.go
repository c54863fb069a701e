//go:build linux

package draft

import (
	"io/fs"
	"os"

	"golang.org/x/sys/unix"

	"github.com/hutch-sandbox/hutch/internal/sys/fds"
)

const aclAttribute = "system.posix_acl_access"

// access is who may use a file. It has no set-id bits, which new content must not inherit.
type access struct {
	mode         fs.FileMode
	owner, group int
	acl          []byte // with one, the mode's group bits are its mask
}

// accessAt is accessOf for an entry of dir.
func accessAt(dir int, name string) *access {
	fd, err := unix.Openat(dir, name, unix.O_PATH|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil
	}
	defer fds.CloseAll(fd)
	return accessOf(fd)
}

// accessOf describes a regular file, and gives nil for any other.
func accessOf(fd int) *access {
	var stat unix.Stat_t
	if unix.Fstat(fd, &stat) != nil || stat.Mode&unix.S_IFMT != unix.S_IFREG {
		return nil
	}
	found := &access{mode: fs.FileMode(stat.Mode).Perm(), owner: int(stat.Uid), group: int(stat.Gid)}
	acl := make([]byte, 64<<10) // the most that an attribute holds
	if n, err := unix.Getxattr(handle(fd), aclAttribute, acl); err == nil {
		found.acl = append([]byte(nil), acl[:n]...)
	}
	return found
}

// owns says whether file has that owner already.
func (a *access) owns(file *os.File) bool {
	var stat unix.Stat_t
	return unix.Fstat(int(file.Fd()), &stat) == nil && int(stat.Uid) == a.owner
}

// grant gives file all of like but its owner. With a nil like, the file keeps what it has.
func grant(file *os.File, like *access, executable bool) error {
	kept := like == nil || like.copyGroups(file)
	info, err := file.Stat()
	if err != nil {
		return err
	}
	mode := info.Mode().Perm()
	if like != nil {
		mode = like.mode
	}
	if !kept { // the bits would apply to other people now, so they get only what both classes had
		both := mode >> 3 & mode & 0o7
		mode = mode&0o700 | both<<3 | both
	}
	if executable {
		mode |= mode & 0o444 >> 2
	}
	if mode == info.Mode().Perm() { // some file systems refuse every chmod
		return nil
	}
	return file.Chmod(mode)
}

// copyGroups gives file the group and the ACL, and reports whether it could.
func (a *access) copyGroups(file *os.File) bool {
	var stat unix.Stat_t
	fd := int(file.Fd())
	_ = unix.Fremovexattr(fd, aclAttribute) // one that it has inherited from its directory
	if unix.Fstat(fd, &stat) != nil || int(stat.Gid) != a.group && file.Chown(-1, a.group) != nil {
		return false
	}
	return a.acl == nil || unix.Fsetxattr(fd, aclAttribute, a.acl, 0) == nil
}
