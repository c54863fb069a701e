package stdio

import (
	"io"
	"os"

	"golang.org/x/sys/unix"

	"github.com/hutch-sandbox/hutch/internal/sys/fds"
)

// pipe makes the pipe for one of the guest's descriptors.
func (g Guest) pipe(descriptor int) (ours, theirs *os.File, err error) {
	var ends [2]int
	if err := unix.Pipe2(ends[:], unix.O_CLOEXEC); err != nil {
		return nil, nil, err
	}
	if g.UID != os.Geteuid() {
		_ = unix.Fchown(ends[0], g.UID, g.GID) // without it, only reopening fails
	}
	if descriptor == 0 {
		return fds.Pollable(ends[1], "stdin"), os.NewFile(uintptr(ends[0]), "stdin"), nil
	}
	return fds.Pollable(ends[0], "output"), os.NewFile(uintptr(ends[1]), "output"), nil
}

func isNull(stream any) (null bool) {
	control(stream, func(fd int) {
		var stat unix.Stat_t
		null = unix.Fstat(fd, &stat) == nil && stat.Mode&unix.S_IFMT == unix.S_IFCHR && stat.Rdev == unix.Mkdev(1, 3)
	})
	return null
}

func canSplice(stream any) (pipe bool) {
	control(stream, func(fd int) {
		var stat unix.Stat_t
		pipe = unix.Fstat(fd, &stat) == nil && stat.Mode&unix.S_IFMT == unix.S_IFIFO
	})
	return pipe
}

// Enlarge grows a pipe, if its user may have that much.
func Enlarge(pipe any, size int) {
	control(pipe, func(fd int) {
		if now, _ := unix.FcntlInt(uintptr(fd), unix.F_GETPIPE_SZ, 0); now < size {
			_, _ = unix.FcntlInt(uintptr(fd), unix.F_SETPIPE_SZ, size)
		}
	})
}

// splice moves the bulk of what the pipe holds to another pipe, without a copy. The end is left to be read,
// as the tail, and so is whatever is over the limit or cannot be moved.
func (o *output) splice(r *Relay, to io.Writer) {
	for moved := int64(1); moved > 0 && !r.abandoned.Load(); {
		moved = 0
		control(o.from, func(from int) {
			held, _ := unix.IoctlGetInt(from, unix.TIOCINQ)
			n := int64(held - tailSize)
			if n <= 0 {
				return
			}
			if r.remaining.Add(-n) >= 0 {
				control(to, func(fd int) { moved, _ = unix.Splice(from, nil, fd, nil, int(n), unix.SPLICE_F_NONBLOCK) })
			}
			r.remaining.Add(n - max(moved, 0))
		})
	}
}
