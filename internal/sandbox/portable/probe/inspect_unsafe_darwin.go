package probe

import (
	"syscall"
	"unsafe"
)

// inspect reads a process's arguments and environment. The sysctl has a number, and no name.
func inspect(pid int) error {
	const kern, procargs2, argMax = 1, 49, 256 << 10
	name, buffer, size := [3]int32{kern, procargs2, int32(pid)}, make([]byte, argMax), uintptr(argMax)
	_, _, errno := syscall.Syscall6(syscall.SYS___SYSCTL, uintptr(unsafe.Pointer(&name)), uintptr(len(name)), uintptr(unsafe.Pointer(&buffer[0])), uintptr(unsafe.Pointer(&size)), 0, 0)
	if errno != 0 {
		return errno
	}
	return nil
}
