//go:build linux

package notify

import (
	"os"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/hutch-sandbox/hutch/internal/sys/fds"
)

// linger is how long a thread waits for the next call, since calls come in bursts.
const linger = 5 * time.Millisecond

// Listener is the host's end of a filter.
type Listener struct {
	file *os.File
	raw  syscall.RawConn
	// bell is an epoll instance that watches the file between bursts. If the runtime's poller watched the file itself,
	// every call would wake another thread, which takes several times as long as the call.
	bell *os.File
	lost *lostAnswers // nil if no signal can interrupt a call that has been received
}

// Serve takes over a listener's descriptor, and gives handle one call after another, until no process has the
// filter. A handler that may have to wait ends its call from another goroutine. killable says that the filter has
// SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV.
func Serve(fd int, killable bool, handle func(*Call)) *Listener {
	// From Linux 6.6 the two sides then take turns on one processor, and neither waits for another to wake up.
	_ = unix.IoctlSetInt(fd, unix.SECCOMP_IOCTL_NOTIF_SET_FLAGS, unix.SECCOMP_USER_NOTIF_FD_SYNC_WAKE_UP)
	l := &Listener{file: os.NewFile(uintptr(fd), "seccomp")}
	l.raw, _ = l.file.SyscallConn() // fails only for a nil file
	if !killable {
		l.lost = new(lostAnswers)
	}
	bell, err := unix.EpollCreate1(unix.EPOLL_CLOEXEC)
	if err == nil && unix.EpollCtl(bell, unix.EPOLL_CTL_ADD, fd, &unix.EpollEvent{Events: unix.EPOLLONESHOT}) == nil {
		l.bell = fds.Pollable(bell, "seccomp's bell")
	} else { // a thread then lingers for good
		fds.CloseAll(bell)
	}
	go l.serve(handle)
	return l
}

// Close makes every call fail with ENOSYS. It does not wait for a handler that is stuck on a dead file system.
func (l *Listener) Close() { _, _ = l.file.Close(), l.bell.Close() }

func (l *Listener) serve(handle func(*Call)) {
	for wait := time.Duration(0); ; wait = linger {
		ready := []unix.PollFd{{Events: unix.POLLIN}}
		closed := l.raw.Control(func(fd uintptr) {
			ready[0].Fd = int32(fd)
			_, _ = unix.Poll(ready, int(wait.Milliseconds())) // receiving would block, whatever the descriptor's flags
		})
		switch {
		case closed != nil, ready[0].Revents&(unix.POLLIN|unix.POLLHUP) == unix.POLLHUP:
			return
		case ready[0].Revents&unix.POLLIN == 0:
			l.rest()
		default:
			if c, err := l.receive(); err == nil { // else the caller was interrupted
				handle(c)
				c.once.Store(nil) // its restart may be received before a later answer is kept
			}
		}
	}
}

// rest waits, without a thread, until there is a call or the listener is closed.
func (l *Listener) rest() {
	bell, err := l.bell.SyscallConn()
	if err != nil {
		return
	}
	armed := false
	_ = bell.Read(func(epoll uintptr) (done bool) {
		if !armed {
			_ = l.raw.Control(func(fd uintptr) {
				armed = unix.EpollCtl(int(epoll), unix.EPOLL_CTL_MOD, int(fd), &unix.EpollEvent{Events: unix.EPOLLIN | unix.EPOLLONESHOT}) == nil
			})
		}
		n, _ := unix.EpollWait(int(epoll), make([]unix.EpollEvent, 1), 0)
		return n != 0 || !armed
	})
}
