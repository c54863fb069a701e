//go:build linux

package broker

import (
	"unsafe"

	"golang.org/x/sys/unix"
)

// parentDeathSignal gives the thread's setting of PR_SET_PDEATHSIG.
func parentDeathSignal() uintptr {
	var signal int32
	_, _, _ = unix.Syscall(unix.SYS_PRCTL, unix.PR_GET_PDEATHSIG, uintptr(unsafe.Pointer(&signal)), 0)
	return uintptr(signal)
}
