package snapshot

import (
	"fmt"
	"os"
	"strconv"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/hutch-sandbox/hutch/internal/layer"
	"github.com/hutch-sandbox/hutch/internal/result/advice"
)

const (
	userXattrs    = "user."
	overlayXattrs = "user.overlay."
)

var errTooDeep = fmt.Errorf("at most %d directories may lie within one another", maxDepth)

// status describes a file, and never what a link leads to.
type status struct{ unix.Statx_t }

// stat takes an empty name for dir itself.
func stat(dir int, name string) (s status, err error) {
	err = unix.Statx(dir, name, unix.AT_SYMLINK_NOFOLLOW|unix.AT_NO_AUTOMOUNT|unix.AT_EMPTY_PATH, unix.STATX_BASIC_STATS, &s.Statx_t)
	return s, err
}

func (s *status) kind() uint16        { return s.Mode & unix.S_IFMT }
func (s *status) permissions() uint32 { return uint32(s.Mode) & 0o7777 }
func (s *status) device() uint64      { return unix.Mkdev(s.Dev_major, s.Dev_minor) }

// boundary tells what lies in a tree without being part of it. A guest cannot rename a mount point, so a name that was
// found to be none stays so.
type boundary struct {
	device uint64
	spool  os.FileInfo
}

func (b boundary) excludes(s *status) bool {
	if b.spool != nil {
		if spool := b.spool.Sys().(*syscall.Stat_t); spool.Ino == s.Ino && spool.Dev == s.device() {
			return true
		}
	}
	if s.Attributes_mask&unix.STATX_ATTR_MOUNT_ROOT == 0 { // gVisor does not say
		return s.device() != b.device
	}
	return s.Attributes&unix.STATX_ATTR_MOUNT_ROOT != 0
}

// openTop opens the top of a tree for listing, whatever its mode. Call done instead of closing it.
func openTop(handle *os.File) (dir *layer.Dir, before status, done func(), err error) {
	fd := int(handle.Fd())
	if before, err = stat(fd, ""); err != nil {
		return nil, before, nil, err
	}
	same := "/proc/self/fd/" + strconv.Itoa(fd)
	widened := before.Mode&0o500 != 0o500 && unix.Chmod(same, before.permissions()|0o500) == nil
	narrow := func() {
		if widened {
			_ = unix.Chmod(same, before.permissions())
		}
	}
	if dir, err = (&layer.Dir{FD: fd}).Enter("."); err != nil {
		narrow()
		return nil, before, nil, err
	}
	return dir, before, func() { dir.Close(); narrow() }, nil
}

// at adds to an error where it happened. names begin with a tree's.
func at(names []string, err error) error {
	top := map[string]string{Home: "~", Temp: "/tmp"}[names[0]]
	return fmt.Errorf("%q: %w", advice.Clip(top+"/"+strings.Join(names[1:], "/"), 200), err)
}
