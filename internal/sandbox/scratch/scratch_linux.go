package scratch

import (
	"io/fs"
	"os"
	"strconv"

	"golang.org/x/sys/unix"

	"github.com/hutch-sandbox/hutch/internal/sys/fds"
)

func openLock(dir string) (*os.File, error) {
	return os.OpenFile(dir, unix.O_DIRECTORY|unix.O_NOFOLLOW, 0)
}

// holdDir gives a way to change the mode of a directory, whatever takes its name meanwhile.
func holdDir(parent *os.Root, name string) (chmod func(fs.FileMode), done func()) {
	fd := -1
	if dir, err := parent.Open("."); err == nil {
		fd, _ = unix.Openat(int(dir.Fd()), name, unix.O_PATH|unix.O_DIRECTORY|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
		_ = dir.Close()
	}
	return func(mode fs.FileMode) { _ = os.Chmod("/proc/self/fd/"+strconv.Itoa(fd), mode) }, func() { fds.CloseAll(fd) }
}
