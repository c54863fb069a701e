//go:build linux

package broker

import (
	"errors"
	"unsafe"

	"golang.org/x/sys/unix"
)

// call is a suspended system call.
type call struct {
	notification
	listener uintptr
}

// notification is a struct seccomp_notif.
type notification struct {
	id          uint64
	thread      uint32
	_           uint32
	number      uint32
	_           uint32
	instruction uint64
	args        [6]uint64
}

func ioctl(fd, request uintptr, argument unsafe.Pointer) error {
	for {
		switch _, _, errno := unix.Syscall(unix.SYS_IOCTL, fd, request, uintptr(argument)); errno {
		case 0:
			return nil
		case unix.EINTR:
		default:
			return errno
		}
	}
}

func receive(listener uintptr) (*call, error) {
	c := &call{listener: listener}
	return c, ioctl(listener, unix.SECCOMP_IOCTL_NOTIF_RECV, unsafe.Pointer(&c.notification))
}

// waiting says whether the caller is still suspended, and so whether its id was still its own in /proc.
func (c *call) waiting() bool {
	return ioctl(c.listener, unix.SECCOMP_IOCTL_NOTIF_ID_VALID, unsafe.Pointer(&c.id)) == nil
}

// answer ends the call with verdict as its error.
func (c *call) answer(verdict error) {
	response := struct {
		id    uint64
		value int64
		errno int32
		flags uint32
	}{id: c.id}
	if verdict == errProceed {
		response.flags = unix.SECCOMP_USER_NOTIF_FLAG_CONTINUE
	} else if verdict != nil {
		errno := unix.EPERM
		errors.As(verdict, &errno)
		response.errno = -int32(errno)
	}
	_ = ioctl(c.listener, unix.SECCOMP_IOCTL_NOTIF_SEND, unsafe.Pointer(&response)) // fails if the caller has died
}

// int gives an argument that the kernel takes for an int.
func (c *call) int(index int) int { return int(int32(c.args[index])) }

// parentDeathSignal gives the thread's setting of PR_SET_PDEATHSIG.
func parentDeathSignal() uintptr {
	var signal int32
	_, _, _ = unix.Syscall(unix.SYS_PRCTL, unix.PR_GET_PDEATHSIG, uintptr(unsafe.Pointer(&signal)), 0)
	return uintptr(signal)
}
