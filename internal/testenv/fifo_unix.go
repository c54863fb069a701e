//go:build unix

package testenv

import "syscall"

// Mkfifo makes a named pipe.
func Mkfifo(name string) error { return syscall.Mkfifo(name, 0o644) }
