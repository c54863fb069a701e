//go:build linux

package fds

import (
	"errors"
	"io"
	"os"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/hutch-sandbox/hutch/internal/sys/spin"
)

// A Stream is one end of a stream socket. Closing it interrupts its Read and Write.
type Stream interface {
	io.ReadWriteCloser
	syscall.Conn
}

// Unpolled takes over a blocking stream socket, and keeps it out of Go's poller. A reader then holds a
// thread, but each message wakes only that one: the poller is also woken whenever the peer has read, and
// passes a message from thread to thread.
func Unpolled(fd int, name string) Stream {
	d := &unpolled{File: os.NewFile(uintptr(fd), name)}
	d.raw, _ = d.SyscallConn() // it fails only for a nil file
	return d
}

type unpolled struct {
	*os.File
	raw     syscall.RawConn
	spinner spin.Spinner
}

func (d *unpolled) Read(p []byte) (int, error) {
	// A thread that waits in read is woken when there is room to write, too.
	_ = d.raw.Control(func(fd uintptr) { // if it is closed, Read says so
		if d.spinner.Ready(int(fd)) {
			return
		}
		for {
			if _, err := unix.Poll([]unix.PollFd{{Fd: int32(fd), Events: unix.POLLIN}}, -1); !errors.Is(err, unix.EINTR) {
				return
			}
		}
	})
	return d.File.Read(p)
}

func (d *unpolled) Close() error {
	_ = d.raw.Control(func(fd uintptr) { _ = unix.Shutdown(int(fd), unix.SHUT_RDWR) })
	return d.File.Close()
}
