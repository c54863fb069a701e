//go:build linux

package local

import (
	"fmt"
	"io/fs"
	"os"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/hutch-sandbox/hutch/internal/sys/fds"
	"github.com/hutch-sandbox/hutch/internal/sys/procfs"
)

// pins are the mount points of a sandbox, which its commands cannot rename, replace or remove. The kernel would let
// the keeper, which is in another namespace. Most that guard a hidden or read-only path lie beneath another mount, so
// only the table tells of them.
type pins struct {
	names map[string]bool
	files map[[2]uint64]bool // by device and inode, for the other names that they may have
}

// readPins takes the table of the sandbox's first process.
func readPins(root *os.File) (pins, error) {
	fd, err := openExactly(root, "/proc/1/mountinfo", unix.O_RDONLY)
	if err != nil {
		return pins{}, fmt.Errorf("cannot read the sandbox's mounts: %w; do not hide /proc from a machine", err)
	}
	defer fds.CloseAll(fd)
	p := pins{map[string]bool{}, map[[2]uint64]bool{}}
	for _, name := range procfs.MountPointsIn(fds.ReadAll(fd)) {
		p.add(root, name)
	}
	return p, nil
}

func (p pins) add(root *os.File, name string) {
	p.names[name] = true
	fd, err := openExactly(root, name, unix.O_PATH|unix.O_NOFOLLOW)
	if err != nil {
		return
	}
	defer fds.CloseAll(fd)
	var stat unix.Stat_t
	if unix.Fstat(fd, &stat) == nil {
		p.files[[2]uint64{stat.Dev, stat.Ino}] = true
	}
}

func (p pins) has(name string, info fs.FileInfo) bool {
	stat := info.Sys().(*syscall.Stat_t)
	return p.names[name] || p.files[[2]uint64{stat.Dev, stat.Ino}]
}

// openExactly opens a name in a sandbox, by no link.
func openExactly(root *os.File, name string, flags uint64) (int, error) {
	how := unix.OpenHow{Flags: flags | unix.O_CLOEXEC, Resolve: unix.RESOLVE_IN_ROOT | unix.RESOLVE_NO_SYMLINKS}
	return unix.Openat2(int(root.Fd()), name, &how)
}
