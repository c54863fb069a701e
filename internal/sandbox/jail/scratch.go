//go:build linux

package jail

import (
	"fmt"
	"os"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/hutch-sandbox/hutch/internal/plan"
	"github.com/hutch-sandbox/hutch/internal/sys/fds"
	"github.com/hutch-sandbox/hutch/policy"
)

// overScratch samples the scratch space of a sandbox without namespaces, if that is due, and says whether it
// has grown past its cap. The caller holds the meter's lock.
func (j *Jail) overScratch() bool {
	m, began := &j.meter, time.Now()
	if j.temp == nil || j.shape.Scratch == policy.Unlimited || began.Before(m.scratchDue) {
		return false
	}
	usage := diskUsage{seen: map[uint64]bool{}}
	usage.walk(j.temp.lock, "home", 0)
	usage.walk(j.temp.lock, "tmp", 0)
	proc, pids := j.processes()
	for _, pid := range pids { // a temporary file often has no name
		for _, fd := range proc.list(pid + "/fd") {
			link := proc.prefix + pid + "/fd/" + fd
			var stat unix.Stat_t
			if name, _ := os.Readlink(link); strings.HasSuffix(name, " (deleted)") && plan.Within(name, j.temp.name) && unix.Stat(link, &stat) == nil {
				usage.count(&stat)
			}
		}
	}
	// What a session holds already does not end the command that would remove it.
	over := usage.bytes > max(int64(j.shape.Scratch), m.scratch)
	m.scratch, m.scratchDue = usage.bytes, time.Now().Add(max(100*time.Millisecond, 10*time.Since(began)))
	return over
}

type diskUsage struct {
	bytes int64
	seen  map[uint64]bool // inodes that may have another name
}

func (u *diskUsage) count(stat *unix.Stat_t) {
	if stat.Nlink != 1 {
		if u.seen[stat.Ino] {
			return
		}
		u.seen[stat.Ino] = true
	}
	const least = 2048 // an empty file takes an inode
	u.bytes += max(stat.Blocks*512, least)
}

// walk counts what is in a directory. It follows no link, since the guest is at work in it.
func (u *diskUsage) walk(parent int, name string, depth int) {
	const deepest, beyondAnyCap = 256, 1 << 50
	if depth > deepest {
		u.bytes = max(u.bytes, beyondAnyCap)
		return
	}
	at, err := unix.Openat(parent, name, unix.O_PATH|unix.O_DIRECTORY|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
	if err != nil {
		return
	}
	defer fds.CloseAll(at)
	var stat unix.Stat_t
	handle := fmt.Sprintf("/proc/self/fd/%d", at)
	if unix.Fstat(at, &stat) == nil && stat.Mode&0o500 != 0o500 && unix.Chmod(handle, ownerMay(at)) == nil {
		defer func(mode uint32) { _ = unix.Chmod(handle, mode) }(stat.Mode & 0o7777)
	}
	dir, err := os.Open(handle)
	if err != nil {
		return
	}
	names, _ := dir.Readdirnames(0)
	_ = dir.Close()
	for _, entry := range names {
		if unix.Fstatat(at, entry, &stat, unix.AT_SYMLINK_NOFOLLOW) != nil {
			continue
		}
		u.count(&stat)
		if stat.Mode&unix.S_IFMT == unix.S_IFDIR {
			u.walk(at, entry, depth+1)
		}
	}
}
