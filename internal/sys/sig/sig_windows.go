package sig

import "syscall"

// The signals.
const (
	USR1  syscall.Signal = 10
	USR2  syscall.Signal = 12
	CONT  syscall.Signal = 18
	STOP  syscall.Signal = 19
	TSTP  syscall.Signal = 20
	XFSZ  syscall.Signal = 25
	WINCH syscall.Signal = 28
	SYS   syscall.Signal = 31
)

// Named gives the signal with a name such as SIGTERM, or 0.
func Named(name string) syscall.Signal {
	return map[string]syscall.Signal{
		"SIGHUP": syscall.SIGHUP, "SIGINT": syscall.SIGINT, "SIGQUIT": syscall.SIGQUIT, "SIGKILL": syscall.SIGKILL, "SIGTERM": syscall.SIGTERM,
	}[name]
}
