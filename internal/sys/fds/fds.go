//go:build unix

// Package fds has the little that is needed to work with raw file descriptors.
package fds

import (
	"os"

	"golang.org/x/sys/unix"
)

// Pollable wraps a descriptor that nobody else uses, so that waiting on it holds no thread.
func Pollable(fd int, name string) *os.File {
	_, _ = unix.FcntlInt(uintptr(fd), unix.F_SETFL, unix.O_NONBLOCK) // at worst, reads hold a thread
	return os.NewFile(uintptr(fd), name)
}

// CloseAll closes descriptors, passing over negative ones.
func CloseAll(fds ...int) {
	for _, fd := range fds {
		if fd >= 0 {
			_ = unix.Close(fd)
		}
	}
}
