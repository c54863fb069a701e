package entrypoint

import (
	"runtime"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/hutch-sandbox/hutch/internal/sandbox/linux/seccomp"
)

// ensureFilter installs hutch's seccomp filter if the runtime has installed none. It is the calling
// thread's alone, so the goroutine stays on that thread, for execve.
//
// gVisor ignores the engine's profile by default. A command could then make a user namespace, remount a
// read-only folder there, and write to the host's files.
func ensureFilter() error {
	runtime.LockOSThread()
	mode, err := unix.PrctlRetInt(unix.PR_GET_SECCOMP, 0, 0, 0, 0)
	if err != nil || mode == unix.SECCOMP_MODE_FILTER {
		return err
	}
	filter := seccomp.Build(seccomp.Options{})
	program := unix.SockFprog{Len: uint16(len(filter) / seccomp.InstructionSize), Filter: (*unix.SockFilter)(unsafe.Pointer(&filter[0]))}
	if _, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, 0, uintptr(unsafe.Pointer(&program))); errno != 0 {
		return errno
	}
	return nil
}
