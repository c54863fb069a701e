//go:build linux

package child

import (
	"syscall"

	"golang.org/x/sys/unix"
)

// PreferAsVictim has the OOM killer take the child, and its descendants, before other processes. It leaves the
// child dumpable. A /proc that does not allow this is no failure, and nor is any of refusals.
func (p *Program) PreferAsVictim(refusals ...syscall.Errno) {
	const highest = "1000"
	p.Step("set", "oom_score_adj")
	p.Call(unix.SYS_PRCTL, unix.PR_SET_DUMPABLE, 1) // until then its files in /proc are root's
	p.Tolerate(refusals...)
	file := p.Call(unix.SYS_OPENAT, unix.AT_FDCWD, "/proc/self/oom_score_adj", unix.O_WRONLY|unix.O_CLOEXEC)
	p.Tolerate(refusals...)
	p.Optional(func() {
		p.Call(unix.SYS_WRITE, file, highest, len(highest))
		p.Tolerate(unix.EACCES, unix.EPERM, unix.EINVAL)
		p.Tolerate(refusals...)
	}, unix.EACCES, unix.EPERM, unix.EROFS, unix.ENOENT)
}
