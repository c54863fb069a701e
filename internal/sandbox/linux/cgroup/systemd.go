//go:build linux

package cgroup

import (
	"os"
	"strings"

	"golang.org/x/sys/unix"
)

func underSystemd() bool { return unix.Access("/run/systemd/system", unix.F_OK) == nil }

// delegated says whether systemd will leave dir alone. In a cgroup that it still manages, it may switch
// our controllers off at any time.
func delegated(dir string) bool {
	if !underSystemd() {
		return true
	}
	for _, name := range []string{"user.delegate", "trusted.delegate"} {
		if _, err := unix.Getxattr(dir, name, nil); err == nil {
			return true
		}
	}
	return os.Geteuid() != 0 // older versions mark nothing, but hand the directory over
}

// restartsIn says whether systemd may start a process in dir again. The kernel refuses that while the cgroup has
// controllers switched on, and systemd removes the cgroup only once it is empty. A scope is never started
// again. A service that has a cgroup namespace does not see its own name.
func restartsIn(dir string) bool {
	return strings.HasSuffix(dir, ".service") || underSystemd() && !strings.HasSuffix(dir, ".scope")
}
