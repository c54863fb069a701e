//go:build linux

// Package copyup does for a guest what overlayfs cannot do in a user namespace. There it refuses to rename a directory
// that a lower layer has (EXDEV), and to copy up a file whose owner or group is not mapped (EOVERFLOW).
//
// The cure for both is to replace the thing by its like through the merged mount, while the guest's call waits. That
// takes no right which the guest lacks, so it does no harm if the guest changes the tree meanwhile. The caller runs it
// on a thread that has only the guest's ids. That thread is in the host's mount namespace, which has two consequences:
//
//   - It must follow no symbolic link, which would lead into the host's tree.
//   - It must never rename or remove a name that the guest chose. The kernel protects only the mount points of the
//     caller's own namespace, so that could uncover a hidden file. [Guest.Run] makes those calls.
//
// A directory with an unmapped owner cannot be replaced like that, and gets a [Scaffold] before the overlay is mounted.
package copyup

import (
	"fmt"
	"math/rand/v2"
	"os"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/hutch-sandbox/hutch/internal/sandbox/linux/child"
	"github.com/hutch-sandbox/hutch/internal/sys/fds"
)

// Guest is the process whose call waits.
type Guest struct {
	UID, GID int                        // the mapped ids, as the host sees them
	Run      func(*child.Program) error // in a process with the guest's mounts and rights; an error is an errno
	Waiting  func() bool                // false once there is no need to go on
}

// Entry is one name in an open directory. It has no slash, and is not "." or "..".
type Entry struct {
	Dir  int
	Name string
}

// file is an entry that has been opened with O_PATH, with what it was then.
type file struct {
	fd int
	unix.Statx_t
}

func (e Entry) open() (file, error) {
	fd, err := unix.Openat(e.Dir, e.Name, unix.O_PATH|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
	if err != nil {
		return file{fd: -1}, err
	}
	f, err := describe(fd)
	if err != nil {
		f.close()
		f.fd = -1
	}
	return f, err
}

func describe(fd int) (file, error) {
	f := file{fd: fd}
	err := unix.Statx(fd, "", unix.AT_EMPTY_PATH, unix.STATX_BASIC_STATS|unix.STATX_MNT_ID, &f.Statx_t)
	return f, err
}

// beside gives a new name in the same directory, by which a person could tell what it stood in for.
func (e Entry) beside() Entry {
	return Entry{e.Dir, fmt.Sprintf("%s.hutch-%08x", e.Name[:min(len(e.Name), 200)], rand.Uint32())}
}

func (f file) close()              { fds.CloseAll(f.fd) }
func (f file) is(kind uint16) bool { return f.Mode&unix.S_IFMT == kind }
func (f file) permissions() uint32 { return uint32(f.Mode) & 0o7777 }
func (f file) isMounted() bool     { return f.Attributes&unix.STATX_ATTR_MOUNT_ROOT != 0 }

// path leads to the very file, even if that is a symbolic link.
func (f file) path() string { return "/proc/self/fd/" + strconv.Itoa(f.fd) }

func (f file) times() []unix.Timespec {
	return []unix.Timespec{{Sec: f.Atime.Sec, Nsec: int64(f.Atime.Nsec)}, {Sec: f.Mtime.Sec, Nsec: int64(f.Mtime.Nsec)}}
}

// loosen gives a directory's owner every right over it, until restore is called.
func (f file) loosen() (restore func()) {
	if f.Mode&unix.S_IRWXU == unix.S_IRWXU || unix.Chmod(f.path(), f.permissions()|unix.S_IRWXU) != nil {
		return func() {}
	}
	return func() { _ = unix.Chmod(f.path(), f.permissions()) }
}

func (f file) restoreTimes() { _ = unix.UtimesNano(f.path(), f.times()) }

// imitate gives f the attributes, mode and times of model.
func (f file) imitate(model file) error {
	if !f.is(unix.S_IFLNK) {
		f.copyAttributes(model)
		mode := model.permissions()
		if !f.is(unix.S_IFDIR) {
			mode &^= unix.S_ISUID | unix.S_ISGID
		}
		if err := unix.Chmod(f.path(), mode); err != nil {
			return err
		}
	}
	return unix.UtimesNano(f.path(), model.times())
}

// copyAttributes does what it can: some attributes are not a user's to set.
func (f file) copyAttributes(model file) {
	for _, inherited := range []string{"system.posix_acl_access", "system.posix_acl_default"} {
		_ = unix.Removexattr(f.path(), inherited)
	}
	if size, _ := unix.Listxattr(model.path(), nil); size <= 0 {
		return
	}
	buffer := make([]byte, 64<<10) // the kernel's limit for a list, and for a value
	size, _ := unix.Listxattr(model.path(), buffer)
	for name := range strings.SplitSeq(string(buffer[:max(size, 0)]), "\x00") {
		if size, err := unix.Getxattr(model.path(), name, buffer); err == nil {
			_ = unix.Setxattr(f.path(), name, buffer[:size], 0)
		}
	}
}

// names lists a directory: all of it, or with a positive most that many.
func (f file) names(most int) ([]string, error) {
	dir, err := os.OpenFile(f.path(), unix.O_DIRECTORY, 0)
	if err != nil {
		return nil, err
	}
	defer func() { _ = dir.Close() }()
	return dir.Readdirnames(most)
}

// Overlaid says whether an open file lies on a writable overlay.
func Overlaid(fd int) bool {
	var fs unix.Statfs_t
	return unix.Fstatfs(fd, &fs) == nil && fs.Type == unix.OVERLAYFS_SUPER_MAGIC && fs.Flags&unix.ST_RDONLY == 0
}

func (g Guest) rename(from, to Entry, flags int) error {
	program := new(child.Program)
	program.Call(unix.SYS_RENAMEAT2, program.File(from.Dir), from.Name, program.File(to.Dir), to.Name, flags)
	return g.Run(program)
}
