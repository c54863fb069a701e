//go:build unix

package sig

import (
	"syscall"

	"golang.org/x/sys/unix"
)

// The signals.
const (
	USR1  = syscall.SIGUSR1
	USR2  = syscall.SIGUSR2
	CONT  = syscall.SIGCONT
	STOP  = syscall.SIGSTOP
	TSTP  = syscall.SIGTSTP
	XFSZ  = syscall.SIGXFSZ
	WINCH = syscall.SIGWINCH
	SYS   = syscall.SIGSYS
)

// Named gives the signal with a name such as SIGTERM, or 0.
func Named(name string) syscall.Signal { return unix.SignalNum(name) }
