//go:build unix

package engine

import (
	"io/fs"
	"syscall"

	"github.com/hutch-sandbox/hutch/policy"
)

// access gives the three bits of a file's mode that apply to user.
func access(info fs.FileInfo, user policy.User) fs.FileMode {
	switch stat := info.Sys().(*syscall.Stat_t); {
	case int(stat.Uid) == user.UID:
		return info.Mode() >> 6 & 0o7
	case int(stat.Gid) == user.GID:
		return info.Mode() >> 3 & 0o7
	}
	return info.Mode() & 0o7
}
