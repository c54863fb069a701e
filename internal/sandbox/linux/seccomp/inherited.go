//go:build linux

package seccomp

import (
	"errors"

	"golang.org/x/sys/unix"

	"github.com/hutch-sandbox/hutch/internal/sys/fds"
)

// Only openat2 opens a name and follows no symbolic link in any part of it. A filter cannot see its mode, so
// one that guards the set-uid bit has to refuse the whole call.
var errNoOpenat2 = errors.New("a seccomp filter refuses openat2, without which hutch cannot open grants safely; " +
	"systemd's RestrictSUIDSGID=yes does so, and DynamicUser=yes implies it: use User= and NoNewPrivileges=yes in their place. " +
	"Under another filter, allow openat2. hutch cannot run inside one of its own sandboxes")

// Explain gives the cause and its cure if err comes of a filter that this process inherited, and otherwise nil.
func Explain(err error) error {
	if !errors.Is(err, unix.ENOSYS) {
		return nil
	}
	mode, _ := unix.PrctlRetInt(unix.PR_GET_SECCOMP, 0, 0, 0, 0)
	fd, err := unix.Openat2(unix.AT_FDCWD, "/dev/null", &unix.OpenHow{Flags: unix.O_PATH | unix.O_CLOEXEC}) // which hutch's broker cannot give
	fds.CloseAll(fd)
	if mode == unix.SECCOMP_MODE_FILTER && err == unix.ENOSYS {
		return errNoOpenat2
	}
	return nil
}
