package entrypoint

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// Enter executes this binary again with args, once all of e holds. It returns only if it fails.
func (e Entry) Enter(args []string) error {
	for _, marker := range e.Markers {
		if err := checkMarker(marker); err != nil {
			return fmt.Errorf("%s is not the folder that the host prepared: %w", path.Dir(marker), err)
		}
	}
	if err := errors.Join(lower(unix.RLIMIT_NOFILE, e.OpenFiles), lower(unix.RLIMIT_FSIZE, e.FileSize),
		unix.Setrlimit(unix.RLIMIT_CORE, &unix.Rlimit{})); err != nil {
		return fmt.Errorf("set limits: %w", err)
	}
	if e.Gate != "" {
		if err := awaitGate(e.Gate); err != nil {
			return fmt.Errorf("wait for the network: %w", err)
		}
	}
	if e.Seccomp {
		if err := ensureFilter(); err != nil {
			return fmt.Errorf("install a seccomp filter: %w", err)
		}
	}
	self, err := os.Executable()
	if err != nil {
		return err
	}
	return unix.Exec(self, append([]string{self}, args...), os.Environ())
}

func lower(resource int, to int64) error {
	var limit unix.Rlimit
	if err := unix.Getrlimit(resource, &limit); err != nil || to <= 0 {
		return err
	}
	value := min(limit.Max, uint64(to))
	return unix.Setrlimit(resource, &unix.Rlimit{Cur: value, Max: value})
}

// checkMarker walks by descriptors, since another machine may be renaming things meanwhile.
func checkMarker(marker string) error {
	const flags = unix.O_PATH | unix.O_DIRECTORY | unix.O_NOFOLLOW | unix.O_CLOEXEC
	dir, err := unix.Open("/", flags, 0)
	if err != nil {
		return err
	}
	defer func() { _ = unix.Close(dir) }()
	var outer string
	for name := range strings.SplitSeq(path.Dir(marker)[1:], "/") {
		if outer, err = mountID(dir); err != nil {
			return err
		}
		next, err := unix.Openat(dir, name, flags, 0)
		if err != nil {
			return fmt.Errorf("open %s: %w", name, err)
		}
		_ = unix.Close(dir)
		dir = next
	}
	if inner, err := mountID(dir); err != nil {
		return err
	} else if inner == outer {
		return errors.New("nothing is mounted there")
	}
	if err := unix.Fstatat(dir, path.Base(marker), new(unix.Stat_t), unix.AT_SYMLINK_NOFOLLOW); err != nil {
		return fmt.Errorf("look for %s: %w", path.Base(marker), err)
	}
	return nil
}

func mountID(fd int) (string, error) {
	info, err := os.ReadFile(fmt.Sprintf("/proc/self/fdinfo/%d", fd))
	if err != nil {
		return "", err
	}
	for line := range strings.Lines(string(info)) {
		if strings.HasPrefix(line, "mnt_id:") {
			return line, nil
		}
	}
	var stat unix.Stat_t // gVisor may not say, but gives each mount a device of its own
	err = unix.Fstat(fd, &stat)
	return fmt.Sprint(stat.Dev), err
}

// awaitGate takes on the variables that the gate writes. The host decides how long is too long.
func awaitGate(dir string) error {
	text, err := os.ReadFile(path.Join(dir, readyFile))
	for errors.Is(err, fs.ErrNotExist) {
		time.Sleep(10 * time.Millisecond)
		text, err = os.ReadFile(path.Join(dir, readyFile))
	}
	for entry := range strings.FieldsSeq(string(text)) {
		name, value, _ := strings.Cut(entry, "=")
		err = errors.Join(err, os.Setenv(name, value))
	}
	return err
}
