//go:build unix

package sig

import "syscall"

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
