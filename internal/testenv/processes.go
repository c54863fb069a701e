package testenv

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hutch-sandbox/hutch/internal/sys/procfs"
)

// Descendants gives the directory in /proc of every process beneath this one.
func Descendants() (dirs []string) {
	for _, pid := range procfs.Descendants(os.Getpid()) {
		dirs = append(dirs, fmt.Sprint("/proc/", pid))
	}
	return dirs
}

// Descriptors counts those that this process has open.
func Descriptors(t testing.TB) int {
	t.Helper()
	entries, err := os.ReadDir("/dev/fd")
	Check(t, err)
	return len(entries)
}

// Dead reports whether a process is gone, or a zombie.
func Dead(pid int) bool {
	stat, ok := procfs.StatOf(pid)
	return !ok || stat.State == 'Z'
}

// Runs reports whether a process has exactly that command line.
func Runs(pid int, argv ...string) bool {
	line, _ := os.ReadFile(fmt.Sprintf("/proc/%d/cmdline", pid))
	return string(line) == strings.Join(argv, "\x00")+"\x00"
}

// CgroupsOf gives the directories of the cgroups that a host process has made.
func CgroupsOf(pid int) (dirs []string) {
	_ = filepath.WalkDir("/sys/fs/cgroup", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && strings.HasPrefix(entry.Name(), fmt.Sprintf("hutch-%d-", pid)) {
			dirs = append(dirs, name)
		}
		return nil
	})
	return dirs
}
