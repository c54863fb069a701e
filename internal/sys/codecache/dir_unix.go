//go:build unix

package codecache

import (
	"os"
	"strconv"
	"syscall"
)

// defaultDir is not under the home. People grant ~/.cache for writing, and every process of the user's must
// agree on what to guard, whatever its environment.
func defaultDir() string { return "/var/tmp/hutch-cache-" + strconv.Itoa(os.Geteuid()) }

// isPrivate reports whether dir is a directory that only this user can change.
func isPrivate(dir string) bool {
	var stat syscall.Stat_t
	return syscall.Lstat(dir, &stat) == nil && stat.Mode&syscall.S_IFMT == syscall.S_IFDIR &&
		int(stat.Uid) == os.Geteuid() && stat.Mode&0o022 == 0
}
