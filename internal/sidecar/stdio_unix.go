//go:build unix

package sidecar

import (
	"errors"
	"io"
	"os"

	"golang.org/x/sys/unix"

	"github.com/hutch-sandbox/hutch/internal/sys/fds"
)

// TakeStdio makes this process's stdin and stdout the way to its client. Nothing else can then write to them or
// inherit them: descriptor 0 becomes the null device, and 1 a copy of stderr.
//
// It also leaves the parent's process group. Ctrl-Z would otherwise stop the clock of every limit, and not the guests.
func TakeStdio() (io.ReadWriteCloser, error) {
	_, _ = unix.Setsid() // it fails if this process has a group of its own already
	in, errIn := unix.FcntlInt(0, unix.F_DUPFD_CLOEXEC, 3)
	out, errOut := unix.FcntlInt(1, unix.F_DUPFD_CLOEXEC, 3)
	null, errNull := unix.Open(os.DevNull, unix.O_RDONLY|unix.O_CLOEXEC, 0)
	defer fds.CloseAll(null)
	if err := errors.Join(errIn, errOut, errNull, unix.Dup2(null, 0), unix.Dup2(2, 1)); err != nil {
		return nil, err
	}
	_, _ = unix.SetNonblock(in, false), unix.SetNonblock(out, false) // or os.NewFile gives them to the poller
	return streamOver(os.NewFile(uintptr(in), "stdin"), os.NewFile(uintptr(out), "stdout")), nil
}
