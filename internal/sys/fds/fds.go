//go:build unix

// Package fds has the little that is needed to work with raw file descriptors.
package fds

import (
	"io"
	"os"
	"strings"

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

// ReadAll gives the whole text of a file in /proc, up to any error.
func ReadAll(fd int) string {
	var text strings.Builder
	var buffer [4096]byte
	_, _ = unix.Seek(fd, 0, io.SeekStart)
	for {
		n, _ := unix.Read(fd, buffer[:])
		if n <= 0 {
			return text.String()
		}
		text.Write(buffer[:n])
	}
}
