package testenv

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
)

// Descendants gives the directory in /proc of every process beneath this one.
func Descendants() (dirs []string) {
	for _, pid := range DescendantsOf(os.Getpid()) {
		dirs = append(dirs, fmt.Sprint("/proc/", pid))
	}
	return dirs
}

// DescendantsOf gives the ids of every process beneath one.
func DescendantsOf(pid int) (pids []int) {
	lists, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/children", pid))
	for _, list := range lists {
		children, _ := os.ReadFile(list)
		for text := range strings.FieldsSeq(string(children)) {
			child, _ := strconv.Atoi(text)
			pids = append(append(pids, child), DescendantsOf(child)...)
		}
	}
	return pids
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
