//go:build linux

package linux

import (
	"fmt"
	"time"

	"golang.org/x/sys/unix"

	"github.com/hutch-sandbox/hutch/internal/plan"
	"github.com/hutch-sandbox/hutch/internal/result"
	"github.com/hutch-sandbox/hutch/internal/sandbox"
	"github.com/hutch-sandbox/hutch/internal/sys/fds"
)

// Audit renames any commondir file that has appeared in a guarded repository. Git would follow it to hooks and
// configuration of the guest's choosing. A file that does not exist cannot be made read-only, so it is caught
// afterwards.
func (s *Sandbox) Audit() (audit sandbox.Audit) {
	for _, dir := range s.Shape.GitDirs {
		if s.Shape.At(dir+"/config").Kind == plan.Guard && disarm(dir) {
			name := dir + "/commondir"
			reason := name + " was made during the run, and has been renamed: it would send git to other hooks"
			audit.Denials = append(audit.Denials, result.Denial{Layer: plan.Filesystem, Target: name, Reason: reason})
		}
	}
	return audit
}

func disarm(dir string) (renamed bool) {
	fd, err := OpenExactly(dir)
	if err != nil {
		return false
	}
	defer fds.CloseAll(fd)
	var stat unix.Stat_t
	if unix.Fstatat(fd, "commondir", &stat, unix.AT_SYMLINK_NOFOLLOW) == unix.ENOENT {
		return false
	}
	_ = unix.Fstat(fd, &stat)
	_ = unix.Chmod(fmt.Sprintf("/proc/self/fd/%d", fd), stat.Mode&0o7777|0o700) // a guest may have taken the owner's rights away
	return unix.Renameat(fd, "commondir", fd, fmt.Sprintf("commondir.refused-%d", time.Now().UnixNano())) == nil
}
