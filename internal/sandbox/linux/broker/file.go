//go:build linux

package broker

import (
	"encoding/binary"
	"os"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/hutch-sandbox/hutch/internal/plan"
	"github.com/hutch-sandbox/hutch/internal/sandbox/linux/notify"
	"github.com/hutch-sandbox/hutch/internal/sys/fds"
)

// change is a call on a file, in the form of its most general variant.
type change struct {
	what   attribute
	dir    int
	byName bool   // else dir is the file
	name   uint64 // an address in the caller
	flags  int
	values []uint64 // a mode; a user and a group; or the address of two times
}

type attribute int

const (
	mode attribute = iota
	owner
	times
)

func (c call) change() (change, bool) {
	a := c.Args[:]
	switch c.Number {
	case unix.SYS_FCHMOD:
		return change{what: mode, dir: c.Int(0), values: a[1:]}, true
	case unix.SYS_FCHMODAT:
		return change{mode, c.Int(0), true, a[1], 0, a[2:]}, true
	case unix.SYS_FCHMODAT2:
		return change{mode, c.Int(0), true, a[1], c.Int(3), a[2:]}, true
	case unix.SYS_FCHOWN:
		return change{what: owner, dir: c.Int(0), values: a[1:]}, true
	case unix.SYS_FCHOWNAT:
		return change{owner, c.Int(0), true, a[1], c.Int(4), a[2:]}, true
	case unix.SYS_UTIMENSAT:
		return change{times, c.Int(0), a[1] != 0, a[1], c.Int(3), a[2:]}, true
	}
	return c.olderChange()
}

// apply makes a change if its file is in a writable place. The guest cannot move or link a file into such
// a place from outside, so the name of the open file settles that.
func (b *Broker) apply(c call, ch change) error {
	if ch.flags&^(unix.AT_SYMLINK_NOFOLLOW|unix.AT_EMPTY_PATH) != 0 {
		return unix.EINVAL
	}
	memory, _ := c.Memory() // if the host may not read it, only a call that needs it fails
	defer memory.Close()
	fd, err := c.find(ch, memory)
	if err != nil {
		return err
	}
	defer fds.CloseAll(fd)
	var when []unix.Timespec
	if ch.what == times && ch.values[0] != 0 {
		when = make([]unix.Timespec, 2)
		if _, err := binary.Decode(memory.Read(ch.values[0], binary.Size(when)), binary.NativeEndian, when); err != nil {
			return unix.EFAULT
		}
	}
	var stat unix.Stat_t
	name, err := os.Readlink(handle(fd))
	if err != nil || unix.Fstat(fd, &stat) != nil || !c.Waiting() || !b.scope.mayChange(name, &stat) {
		return unix.EPERM
	}
	if b.scope.Access.Guards() && !b.verdictOnFile(fd).MayWrite() {
		return unix.EPERM
	}
	switch ch.what {
	case mode:
		if stat.Mode&unix.S_IFMT == unix.S_IFLNK {
			return unix.EOPNOTSUPP
		}
		return unix.Chmod(handle(fd), uint32(ch.values[0])&0o7777&^unix.S_ISUID)
	case times:
		return unix.UtimesNanoAt(unix.AT_FDCWD, handle(fd), when, 0)
	}
	for i, now := range []uint32{stat.Uid, stat.Gid} { // as in a user namespace, there is nobody to give it to
		if wanted := uint32(ch.values[i]); wanted != now && int32(wanted) != -1 {
			return unix.EPERM
		}
	}
	return nil
}

func (s *Scope) mayChange(name string, stat *unix.Stat_t) bool {
	if kind := stat.Mode & unix.S_IFMT; kind == unix.S_IFCHR || kind == unix.S_IFBLK {
		return false
	}
	return slices.ContainsFunc(s.Writable, func(place plan.Path) bool {
		// Without root's powers the kernel checks the owner. With them, the guest stands in for the grant's.
		return plan.Within(name, place.Name) && (!s.User.Powerful || int(stat.Uid) == s.User.UID || int(stat.Uid) == place.UID)
	})
}

// find opens the file that the caller means.
func (c call) find(ch change, memory notify.Memory) (_ int, err error) {
	var name string
	if ch.byName {
		switch name, err = memory.Name(ch.name); {
		case err == unix.EFAULT: // also if the host may not read the caller's memory
			return -1, unix.EPERM
		case err != nil:
			return -1, err
		case name == "" && ch.flags&unix.AT_EMPTY_PATH == 0:
			return -1, unix.ENOENT
		}
	}
	// C libraries name a descriptor in this way, and here it would be one of the host's.
	if number, ok := strings.CutPrefix(name, "/proc/self/fd/"); ok && ch.flags&unix.AT_SYMLINK_NOFOLLOW == 0 {
		if fd, err := strconv.ParseUint(number, 10, 31); err == nil {
			ch.dir, name = int(fd), ""
		}
	}
	from := unix.AT_FDCWD
	if !strings.HasPrefix(name, "/") {
		if ch.dir == unix.AT_FDCWD && !ch.byName {
			return -1, unix.EBADF
		}
		if from, err = c.Locate(ch.dir); err != nil || name == "" {
			return from, err
		}
		defer fds.CloseAll(from)
	}
	how := unix.OpenHow{Flags: unix.O_PATH | unix.O_CLOEXEC, Resolve: unix.RESOLVE_NO_MAGICLINKS}
	if ch.flags&unix.AT_SYMLINK_NOFOLLOW != 0 {
		how.Flags |= unix.O_NOFOLLOW
	}
	return unix.Openat2(from, name, &how)
}
