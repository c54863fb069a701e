//go:build linux

// Package notify serves a seccomp listener. It receives the calls that a filter has suspended, reads what
// they refer to in the caller, and ends each with an error or a descriptor. It judges nothing.
package notify

import (
	"bytes"
	"errors"
	"strconv"
	"sync/atomic"

	"golang.org/x/sys/unix"

	"github.com/hutch-sandbox/hutch/internal/sys/fds"
)

// Call is a suspended system call. What is read of its caller counts only if [Call.Waiting] holds afterwards.
type Call struct {
	Number uint32
	Args   [6]uint64
	Thread int // as the host sees it

	id       uint64
	listener *Listener
	once     atomic.Pointer[callID] // set while a lost answer is to be kept
}

// ErrProceed, as an answer, lets the kernel make the call. The caller can change its memory and its descriptors
// while it waits, so that is safe only if the verdict rests on registers alone, or the kernel would allow no harm anyway.
var ErrProceed = errors.New("proceed")

// Int gives an argument that the kernel takes for an int.
func (c *Call) Int(index int) int { return int(int32(c.Args[index])) }

// Proc gives the name of one of the caller's files in /proc.
func (c *Call) Proc(name string) string { return "/proc/" + strconv.Itoa(c.Thread) + "/" + name }

// Locate gives an O_PATH descriptor for one of the caller's, or with AT_FDCWD for its working directory.
func (c *Call) Locate(fd int) (int, error) {
	link := "cwd"
	if fd != unix.AT_FDCWD {
		link = "fd/" + strconv.Itoa(fd)
	}
	ours, err := unix.Open(c.Proc(link), unix.O_PATH|unix.O_CLOEXEC, 0)
	if err == unix.ENOENT {
		err = unix.EBADF
	}
	return ours, err
}

// ShortName is a quick [Memory.Name]. It fails for a long name, and where root has not CAP_SYS_PTRACE.
func (c *Call) ShortName(address uint64) (string, bool) {
	var data [512]byte
	local := []unix.Iovec{{Base: &data[0], Len: uint64(len(data))}}
	n, _ := unix.ProcessVMReadv(c.Thread, local, []unix.RemoteIovec{{Base: uintptr(address), Len: len(data)}}, 0)
	text, _, ended := bytes.Cut(data[:max(n, 0)], []byte{0})
	return string(text), ended
}

// Memory is a caller's address space.
type Memory struct{ fd int }

// Memory fails if the host may not trace the caller.
func (c *Call) Memory() (Memory, error) {
	fd, err := unix.Open(c.Proc("mem"), unix.O_CLOEXEC, 0)
	return Memory{fd}, err
}

// Close releases it.
func (m Memory) Close() { fds.CloseAll(m.fd) }

// Read gives size bytes, or as many as are mapped.
func (m Memory) Read(address uint64, size int) []byte {
	data := make([]byte, size)
	n, _ := unix.Pread(m.fd, data, int64(address))
	return data[:max(n, 0)]
}

// Name gives a file's name, or the error that the kernel has for one that cannot be read.
func (m Memory) Name(address uint64) (string, error) {
	text, _, ended := bytes.Cut(m.Read(address, unix.PathMax), []byte{0})
	switch {
	case len(text) == unix.PathMax:
		return "", unix.ENAMETOOLONG
	case !ended:
		return "", unix.EFAULT
	}
	return string(text), nil
}
