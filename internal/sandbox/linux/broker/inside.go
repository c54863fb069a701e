//go:build linux

package broker

import (
	"os"
	"path"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/hutch-sandbox/hutch/internal/sandbox/linux/copyup"
	"github.com/hutch-sandbox/hutch/internal/sys/fds"
)

// named is a file as a caller with a root of its own names it.
type named struct {
	dir     int
	name    string // or "" for dir itself
	follows bool   // a symbolic link at its end
}

// lookUp opens a file with O_PATH, and never leaves the caller's root. Of magic links it knows only a leading
// /proc/self/fd/N, by which C libraries name a descriptor.
func (c call) lookUp(n named) (int, error) {
	if rest, ok := strings.CutPrefix(n.name, "/proc/self/fd/"); ok {
		number, rest, more := strings.Cut(rest, "/")
		if fd, err := strconv.ParseUint(number, 10, 31); err == nil && (more || n.follows) {
			n.dir, n.name = int(fd), strings.TrimLeft(rest, "/")
		}
	}
	how := unix.OpenHow{Flags: unix.O_PATH | unix.O_CLOEXEC, Resolve: unix.RESOLVE_BENEATH | unix.RESOLVE_NO_MAGICLINKS}
	if !n.follows {
		how.Flags |= unix.O_NOFOLLOW
	}
	if !path.IsAbs(n.name) {
		dir, err := c.Locate(n.dir)
		if err != nil || n.name == "" {
			return dir, err
		}
		defer fds.CloseAll(dir)
		if fd, err := unix.Openat2(dir, n.name, &how); err != unix.EXDEV && err != unix.EAGAIN {
			return fd, err
		}
		start, err := os.Readlink(handle(dir))
		if err != nil {
			return -1, err
		}
		n.name = start + "/" + n.name
	}
	root, err := unix.Open(c.Proc("root"), unix.O_PATH|unix.O_CLOEXEC, 0)
	if err != nil {
		return -1, err
	}
	defer fds.CloseAll(root)
	how.Resolve = unix.RESOLVE_IN_ROOT | unix.RESOLVE_NO_MAGICLINKS
	for tries := 1; ; tries++ { // a rename anywhere on the host makes the kernel doubt a ".."
		if fd, err := unix.Openat2(root, n.name, &how); err != unix.EAGAIN || tries == 64 {
			return fd, err
		}
	}
}

// entryInside opens the directory that holds a file. The caller closes it.
func (c call) entryInside(n named) (copyup.Entry, error) {
	none := copyup.Entry{Dir: -1}
	if n.follows || n.name == "" {
		fd, err := c.lookUp(n)
		if err != nil {
			return none, err
		}
		defer fds.CloseAll(fd)
		if n.name, err = os.Readlink(handle(fd)); err != nil {
			return none, err
		}
	}
	parent, base := path.Split(strings.TrimRight(n.name, "/"))
	if base == "" || base == "." || base == ".." {
		return none, unix.EEXIST
	}
	dir, err := c.lookUp(named{n.dir, parent + ".", true})
	return copyup.Entry{Dir: dir, Name: base}, err
}
