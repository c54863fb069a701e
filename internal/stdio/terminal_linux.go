package stdio

import (
	"fmt"
	"io"
	"os"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/hutch-sandbox/hutch/internal/sys/fds"
)

// terminal joins the guest's pty to the caller's terminal.
//
// When the command has the terminal to itself, the caller's is put in raw mode and the pty does all the
// editing and signalling. In a pipeline others use the terminal too, so it is left alone and whole lines
// are passed on, until the guest asks for more than lines, as a pager or a password prompt does.
type terminal struct {
	shape  Shape
	master *os.File
	slave  int
	file   *os.File // of the slave
	outer  int      // a copy of the caller's descriptor
	probe  int      // the slave again, non-blocking, if stdin is not the terminal
	screen io.Writer
	wake   int
	done   chan struct{}

	mu     sync.Mutex
	alone  bool          // the command had the terminal to itself from the start
	wanted bool          // raw mode, whenever this process is in the foreground
	saved  *unix.Termios // the caller's settings, while in raw mode
	raw    unix.Termios  // what replaced them
	closed bool
	size   unix.Winsize
	typed  time.Time
}

const (
	lineMode = unix.ICANON | unix.ECHO | unix.ISIG
	glance   = 50 // milliseconds between looks at the window's size, the foreground and the guest's mode
)

func isTerminal(stream any) (yes bool) {
	control(stream, func(fd int) {
		_, err := unix.IoctlGetTermios(fd, unix.TCGETS)
		yes = err == nil
	})
	return yes
}

func newTerminal(shape Shape, pty [2]int) (t *terminal, master, slave *os.File) {
	master, slave = fds.Pollable(pty[0], "pty"), os.NewFile(uintptr(pty[1]), "pty")
	return &terminal{shape: shape, master: master, slave: pty[1], file: slave, outer: -1, probe: -1}, master, slave
}

// writer gives where the pty's output goes.
func (t *terminal) writer() io.Writer { return t.screen }

func (t *terminal) attach(s Streams) (err error) {
	t.wake = -1
	for i, stream := range []any{s.Stdin, s.Stdout, s.Stderr} {
		if t.shape.Terminal[i] && t.outer < 0 {
			control(stream, func(fd int) { t.outer, err = unix.FcntlInt(uintptr(fd), unix.F_DUPFD_CLOEXEC, 0) })
		}
		if t.shape.Terminal[i] && (t.screen == nil || i == 1) {
			t.screen = stream.(io.Writer)
		}
	}
	var modes *unix.Termios
	if err == nil {
		t.wake, err = unix.Eventfd(0, unix.EFD_CLOEXEC)
	}
	if err == nil {
		modes, err = unix.IoctlGetTermios(t.outer, unix.TCGETS)
	}
	if err != nil {
		return fmt.Errorf("attach the terminal: %w", err)
	}
	t.wanted = t.shape.Terminal[0] && t.shape.Terminal[1]
	if t.alone = t.wanted && t.foreground(); !t.alone {
		modes.Lflag |= lineMode // whatever the shell or a pager has set just now
		modes.Iflag |= unix.ICRNL
		modes.Oflag &^= unix.OPOST // the caller's terminal does it
	}
	if !t.wanted {
		modes.Lflag |= unix.EXTPROC // it edits and echoes too
	}
	if err := unix.IoctlSetTermios(t.slave, unix.TCSETS, modes); err != nil {
		return fmt.Errorf("set up the pty: %w", err)
	}
	if !t.shape.Terminal[0] {
		control(t.master, func(fd int) {
			const flags = unix.O_RDONLY | unix.O_NONBLOCK | unix.O_NOCTTY | unix.O_CLOEXEC
			if peer, _, errno := unix.Syscall(unix.SYS_IOCTL, uintptr(fd), unix.TIOCGPTPEER, flags); errno == 0 {
				t.probe = int(peer)
			}
		})
	}
	t.adjust()
	return nil
}

// listening says whether lines that are typed are for the guest. If its stdin is elsewhere they may be for
// an earlier command of the pipeline, unless it is waiting to read /dev/tty. The kernel lets only one
// reader wait on a terminal, and turns even an empty read away meanwhile.
func (t *terminal) listening() bool {
	if readable(t.slave) { // one line at a time, since the pty takes Ctrl-D for the end only if it comes alone
		return false
	}
	if t.shape.Terminal[0] {
		return true
	}
	_, err := unix.Read(t.probe, nil)
	return err == unix.EAGAIN
}

// beforeOutput follows a change of mode at once, so that echo is off before a password prompt shows.
func (t *terminal) beforeOutput() {
	if !t.alone {
		t.adjust()
	}
}

// foreground says whether this process may read the terminal and change its mode.
func (t *terminal) foreground() bool {
	group, err := unix.IoctlGetUint32(t.outer, unix.TIOCGPGRP)
	return err != nil || int(group) == unix.Getpgrp() // an error means that it is not our controlling terminal
}

// adjust brings both terminals up to date, and says whether to read the caller's.
func (t *terminal) adjust() (read bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.closed {
		return false
	}
	if size, err := unix.IoctlGetWinsize(t.outer, unix.TIOCGWINSZ); err == nil && *size != t.size {
		t.size = *size
		_ = unix.IoctlSetWinsize(t.slave, unix.TIOCSWINSZ, size)
	}
	if inner, err := unix.IoctlGetTermios(t.slave, unix.TCGETS); err == nil {
		if t.wanted = t.wanted || inner.Lflag&lineMode != lineMode; t.wanted && inner.Lflag&unix.EXTPROC != 0 {
			inner.Lflag &^= unix.EXTPROC
			_ = unix.IoctlSetTermios(t.slave, unix.TCSETS, inner)
		}
	}
	modes, err := unix.IoctlGetTermios(t.outer, unix.TCGETS)
	switch {
	case err != nil || !t.foreground():
		return false
	case !t.wanted:
		return modes.Lflag&unix.ICANON != 0 && t.listening() // otherwise the keys are a pager's
	case t.saved == nil || modes.Lflag&lineMode != 0:
		raw := *modes
		raw.Iflag &^= unix.BRKINT | unix.ICRNL | unix.IGNCR | unix.INLCR | unix.ISTRIP | unix.IXON
		raw.Lflag &^= lineMode | unix.ECHONL | unix.IEXTEN
		raw.Cc[unix.VMIN], raw.Cc[unix.VTIME] = 1, 0
		if t.alone {
			raw.Oflag &^= unix.OPOST
		}
		t.saved, t.raw = modes, raw
		_ = unix.IoctlSetTermios(t.outer, unix.TCSETS, &raw)
	}
	return true
}

// restore undoes raw mode. A terminal that was raw already is another command's to restore.
func (t *terminal) restore() {
	if t.saved != nil && *t.saved != t.raw && t.foreground() {
		_ = unix.IoctlSetTermios(t.outer, unix.TCSETS, t.saved)
	}
	t.saved = nil
}

func (t *terminal) start() {
	t.done = make(chan struct{})
	go func() {
		defer close(t.done)
		buffer := make([]byte, 4096)
		for {
			fds := []unix.PollFd{{Fd: int32(t.wake), Events: unix.POLLIN}, {Fd: -1, Events: unix.POLLIN}}
			wait := glance
			if t.adjust() {
				fds[1].Fd = int32(t.outer)
			} else if time.Since(t.typed) < glance*time.Millisecond {
				wait = 1 // more lines of a paste may be waiting
			}
			_, _ = unix.Poll(fds, wait)
			if fds[0].Revents != 0 || fds[1].Revents&(unix.POLLHUP|unix.POLLERR) != 0 {
				return
			}
			if fds[1].Revents != 0 && t.adjust() && !t.forward(buffer) {
				return
			}
		}
	}()
}

func readable(fd int) bool {
	ready, _ := unix.Poll([]unix.PollFd{{Fd: int32(fd), Events: unix.POLLIN}}, 0)
	return ready > 0
}

// forward passes on what was typed.
func (t *terminal) forward(buffer []byte) bool {
	if !readable(t.outer) {
		return true // another process has taken it
	}
	n, err := unix.Read(t.outer, buffer)
	if err != nil {
		return err == unix.EAGAIN || err == unix.EINTR
	}
	if n == 0 { // Ctrl-D on an empty line
		const endOfFile = 4
		buffer[0], n = endOfFile, 1
	}
	t.mu.Lock()
	t.typed = time.Now()
	t.mu.Unlock()
	_, err = t.master.Write(buffer[:n])
	return err == nil
}

// stopped passes Ctrl-Z on to the caller's shell. While this process is stopped it enforces no limit, so
// a guest that stops with no key pressed is simply continued.
func (t *terminal) stopped() (resume bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.saved == nil {
		return false
	}
	if time.Since(t.typed) < time.Second {
		t.restore()
		Suspend(0)
	}
	return true
}

func (t *terminal) close() {
	_ = t.master.SetWriteDeadline(time.Unix(1, 0))
	if t.done != nil {
		_, _ = unix.Write(t.wake, []byte{1, 0, 0, 0, 0, 0, 0, 0})
		<-t.done
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.closed = true
	if t.outer >= 0 {
		t.restore()
		fds.CloseAll(t.outer, t.wake, t.probe)
	}
	_ = t.file.Close()
}
