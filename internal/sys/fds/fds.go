//go:build unix

// Package fds has the little that is needed to work with raw file descriptors.
package fds

import (
	"io"
	"math"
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
func ReadAll(fd int) string { return ReadUpTo(fd, math.MaxInt) }

// ReadUpTo is [ReadAll], but stops once it has limit bytes or a few more.
func ReadUpTo(fd, limit int) string {
	var text strings.Builder
	var buffer [4096]byte
	_, _ = unix.Seek(fd, 0, io.SeekStart)
	for text.Len() < limit {
		n, _ := unix.Read(fd, buffer[:])
		if n <= 0 {
			break
		}
		text.Write(buffer[:n])
	}
	return text.String()
}
