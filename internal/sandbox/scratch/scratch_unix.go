//go:build unix

package scratch

import (
	"io/fs"
	"os"
	"syscall"
)

func owned(info fs.FileInfo) bool { return int(info.Sys().(*syscall.Stat_t).Uid) == os.Geteuid() }

// footprint gives the bytes that a file takes on disk, and its inode if it may be met again.
func footprint(info fs.FileInfo) (bytes int64, inode uint64) {
	stat := info.Sys().(*syscall.Stat_t)
	if stat.Nlink != 1 {
		inode = stat.Ino
	}
	return stat.Blocks * 512, inode
}
