package stdio

import (
	"fmt"
	"os"

	"golang.org/x/sys/unix"

	"github.com/hutch-sandbox/hutch/internal/sys/fds"
)

// OpenTerminal makes a pty for a command that runs beside this process, with no sandbox between.
func OpenTerminal(cols, rows uint16) (master, slave *os.File, err error) {
	const flags = unix.O_RDWR | unix.O_NOCTTY | unix.O_CLOEXEC
	fd, err := unix.Open("/dev/ptmx", flags, 0)
	if err != nil {
		return nil, nil, &os.PathError{Op: "open", Path: "/dev/ptmx", Err: err}
	}
	peer, number := -1, uint32(0)
	if err = unix.IoctlSetPointerInt(fd, unix.TIOCSPTLCK, 0); err == nil {
		number, err = unix.IoctlGetUint32(fd, unix.TIOCGPTN)
	}
	if err == nil { // by its name, since not every container's kernel has TIOCGPTPEER
		peer, err = unix.Open(fmt.Sprint("/dev/pts/", number), flags, 0)
	}
	if err == nil {
		err = SetUpTerminal(peer, cols, rows)
	}
	if err != nil {
		fds.CloseAll(fd, peer)
		return nil, nil, fmt.Errorf("open a terminal: %w", err)
	}
	return fds.Pollable(fd, "pty"), os.NewFile(uintptr(peer), "pty"), nil
}

// SetUpTerminal readies a new pty that no terminal of the caller's lends its settings to.
func SetUpTerminal(slave int, cols, rows uint16) error {
	modes, err := unix.IoctlGetTermios(slave, unix.TCGETS)
	if err == nil {
		modes.Iflag |= unix.IUTF8 // so that Backspace takes a whole character
		err = unix.IoctlSetTermios(slave, unix.TCSETS, modes)
	}
	if err == nil {
		err = unix.IoctlSetWinsize(slave, unix.TIOCSWINSZ, &unix.Winsize{Col: cols, Row: rows})
	}
	if err != nil {
		return fmt.Errorf("set up the pty: %w", err)
	}
	return nil
}

// ResizeTerminal changes the size of a pty. Its foreground job gets SIGWINCH.
func ResizeTerminal(master *os.File, cols, rows uint16) error {
	err := os.ErrClosed
	control(master, func(fd int) { err = unix.IoctlSetWinsize(fd, unix.TIOCSWINSZ, &unix.Winsize{Col: cols, Row: rows}) })
	return err
}
