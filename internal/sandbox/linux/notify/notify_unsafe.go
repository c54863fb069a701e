//go:build linux

package notify

import (
	"errors"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/hutch-sandbox/hutch/internal/sys/fds"
)

func (c *Call) ioctl(request uintptr, argument unsafe.Pointer) (int, error) {
	var result uintptr
	errno := unix.EINTR
	err := c.listener.raw.Control(func(fd uintptr) {
		for errno == unix.EINTR {
			result, _, errno = unix.Syscall(unix.SYS_IOCTL, fd, request, uintptr(argument))
		}
	})
	if err == nil && errno != 0 {
		err = errno
	}
	return int(result), err
}

func (l *Listener) receive() (*Call, error) {
	var notification struct { // seccomp_notif
		id          uint64
		thread, _   uint32
		number, _   uint32
		instruction uint64
		args        [6]uint64
	}
	c := &Call{listener: l}
	_, err := c.ioctl(unix.SECCOMP_IOCTL_NOTIF_RECV, unsafe.Pointer(&notification))
	c.id, c.Thread, c.Number, c.Args = notification.id, int(notification.thread), notification.number, notification.args
	return c, err
}

// Waiting says whether the caller is still suspended, and so whether its id was still its own in /proc.
func (c *Call) Waiting() bool {
	_, err := c.ioctl(unix.SECCOMP_IOCTL_NOTIF_ID_VALID, unsafe.Pointer(&c.id))
	return err == nil
}

// Answer ends the call with verdict as its error. One that holds no errno counts as EPERM.
func (c *Call) Answer(verdict error) { c.respond(0, verdict) }

// Return ends the call with a result.
func (c *Call) Return(value int) { c.respond(value, nil) }

// Give moves a descriptor to the caller, and ends the call with its number there. The kernel refuses one that
// was opened with O_PATH.
func (c *Call) Give(fd int, closeOnExec bool) {
	request := struct { // seccomp_notif_addfd
		id                           uint64
		_, source, _, descriptorFlag uint32
	}{id: c.id, source: uint32(fd)}
	if closeOnExec {
		request.descriptorFlag = unix.O_CLOEXEC
	}
	theirs, err := c.ioctl(unix.SECCOMP_IOCTL_NOTIF_ADDFD, unsafe.Pointer(&request))
	if err == unix.ENOENT || err == unix.ESRCH { // the caller has been interrupted
		c.listener.lost.keep(c, &answer{fd: fd, closeOnExec: closeOnExec})
		return
	}
	fds.CloseAll(fd) // before the caller goes on: a file that is open for writing cannot be executed
	awaitForks()
	c.respond(theirs, err)
}

// awaitForks waits until the children that the host's program is starting have reached their exec. Up to then each has
// a copy of every descriptor that the host had.
func awaitForks() {
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
}

func (c *Call) respond(value int, verdict error) {
	response := struct { // seccomp_notif_resp
		id    uint64
		value int64
		errno int32
		flags uint32
	}{id: c.id}
	switch verdict {
	case nil:
		response.value = int64(value)
	case ErrProceed:
		response.flags = unix.SECCOMP_USER_NOTIF_FLAG_CONTINUE
	default:
		errno := unix.EPERM
		errors.As(verdict, &errno)
		response.errno = -int32(errno)
	}
	if _, err := c.ioctl(unix.SECCOMP_IOCTL_NOTIF_SEND, unsafe.Pointer(&response)); err == unix.ENOENT && verdict == nil {
		c.listener.lost.keep(c, &answer{value: value, fd: -1})
	}
}
