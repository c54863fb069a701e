//go:build linux

package jail

import (
	"os"
	"strings"

	"golang.org/x/sys/unix"
)

// OpenRoot gives the guest's root directory, with the guest's mounts beneath it.
func (j *Jail) OpenRoot() (*os.File, error) {
	from, name := unix.AT_FDCWD, "/"
	if j.shape.Namespaces {
		from, name = j.held[heldScratch], strings.Repeat("../", strings.Count(j.shape.Home, "/"))
	}
	fd, err := unix.Openat(from, name, unix.O_PATH|unix.O_DIRECTORY|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil, &os.PathError{Op: "open", Path: "the sandbox's root", Err: err}
	}
	return os.NewFile(uintptr(fd), "/"), nil
}

// Dead says whether init has ended, and with it the sandbox.
func (j *Jail) Dead() bool { return j.init.Exited() }
