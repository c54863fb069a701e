package stdio

import (
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// Suspend sends SIGTSTP to pid, which is this process or 0 for its group, and returns once this process
// has been continued. Package os/signal cannot give the signal its default action back, so this does.
func Suspend(pid int) {
	var standard, handler [4]uint64 // struct sigaction; all zero is SIG_DFL
	set := func(action, old *[4]uint64) {
		_, _, _ = unix.RawSyscall6(unix.SYS_RT_SIGACTION, uintptr(unix.SIGTSTP), uintptr(unsafe.Pointer(action)), uintptr(unsafe.Pointer(old)), 8, 0, 0)
	}
	set(&standard, &handler)
	_ = unix.Kill(pid, unix.SIGTSTP)
	time.Sleep(50 * time.Millisecond) // another thread may be the one that takes the signal
	set(&handler, nil)
}
