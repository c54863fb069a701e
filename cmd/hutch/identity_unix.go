//go:build unix

package main

import (
	"fmt"
	"os"
	"syscall"
)

// identity is the same for every name of a file.
func identity(_ string, info os.FileInfo) string {
	stat := info.Sys().(*syscall.Stat_t)
	return fmt.Sprintf("%d:%d", stat.Dev, stat.Ino)
}
