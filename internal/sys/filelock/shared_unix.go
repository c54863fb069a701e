//go:build unix

package filelock

import "syscall"

func tryShared(fd uintptr) error {
	err := syscall.Flock(int(fd), syscall.LOCK_SH|syscall.LOCK_NB)
	if err == syscall.EWOULDBLOCK {
		return ErrHeld
	}
	return err
}
