//go:build unix

package filelock

import "syscall"

func try(fd uintptr) error {
	err := syscall.Flock(int(fd), syscall.LOCK_EX|syscall.LOCK_NB)
	if err == syscall.EWOULDBLOCK {
		return ErrHeld
	}
	return err
}

func release(fd uintptr) { _ = syscall.Flock(int(fd), syscall.LOCK_UN) }
