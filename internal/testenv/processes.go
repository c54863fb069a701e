package testenv

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// Descendants gives the directory in /proc of every process beneath this one.
func Descendants() (dirs []string) {
	for queue := []string{"/proc/self"}; len(queue) > 0; queue = queue[1:] {
		lists, _ := filepath.Glob(queue[0] + "/task/*/children")
		for _, list := range lists {
			children, _ := os.ReadFile(list)
			for pid := range strings.FieldsSeq(string(children)) {
				dirs, queue = append(dirs, "/proc/"+pid), append(queue, "/proc/"+pid)
			}
		}
	}
	return dirs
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
