//go:build linux

package draft

import (
	"fmt"
	"io/fs"
	"os"
	"path"
	"syscall"

	"golang.org/x/sys/unix"
)

const aclAttribute = "system.posix_acl_access"

// access is who may use a file. It has no set-id bits, which new content must not inherit.
type access struct {
	mode         fs.FileMode
	owner, group int
	acl          []byte // with one, the mode's group bits are its mask
}

// accessOf describes the regular file to which name leads within root, or gives nil.
func accessOf(root *os.Root, name string) *access {
	info, err := root.Stat(name)
	if err != nil || !info.Mode().IsRegular() {
		return nil
	}
	stat := info.Sys().(*syscall.Stat_t)
	found := &access{mode: info.Mode().Perm(), owner: int(stat.Uid), group: int(stat.Gid)}
	_ = inDir(root, name, func(dir int) error {
		acl := make([]byte, 64<<10) // the most that an attribute holds
		n, err := unix.Getxattr(fmt.Sprint("/proc/self/fd/", dir, "/", path.Base(name)), aclAttribute, acl)
		if err == nil {
			found.acl = append([]byte(nil), acl[:n]...)
		}
		return err
	})
	return found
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
