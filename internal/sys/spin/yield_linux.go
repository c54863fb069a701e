package spin

import "golang.org/x/sys/unix"

// yield lets another thread that waits for this processor have it.
func yield() { _, _, _ = unix.Syscall(unix.SYS_SCHED_YIELD, 0, 0, 0) }
