//go:build linux

package stage

import (
	"syscall"
	"unsafe"
)

// Where Linux puts mappings other than the image of an executable that is not position-independent.
const (
	mappingsFrom = 1 << 32
	mappingsTo   = 1 << 56 // arm64 has the arguments and the environment just under 1<<48
)

// shed keeps this process's heap, arguments and environment out of its forks. That makes a fork cheap,
// and spares the parent a copy-on-write fault for each page that it touches afterwards. A puppet needs
// only the binary's image, its state, and the part of the stack that fork brings back.
//
// With cgo, the kernel writes to the C library's thread-local storage in the child, so nothing is shed.
func (p *puppet) shed() bool {
	if hasCgo || uintptr(unsafe.Pointer(&imageMark)) >= mappingsFrom {
		return false
	}
	_, errno := sys(syscall.SYS_MADVISE, mappingsFrom, mappingsTo-mappingsFrom, syscall.MADV_DONTFORK, 0)
	if errno != syscall.ENOMEM { // gaps give that, and are passed over; any other error stops short
		try(syscall.SYS_MADVISE, mappingsFrom, mappingsTo-mappingsFrom, syscall.MADV_DOFORK, 0)
		return false
	}
	try(syscall.SYS_MADVISE, uintptr(unsafe.Pointer(p)), unsafe.Sizeof(*p), syscall.MADV_DOFORK, 0)
	return true
}

var imageMark byte

// keepStack sets whether a fork gets the pages around frame, which is on the stack. A puppet uses
// less than stackRoom of it.
//
//go:nosplit
//go:norace
//go:nocheckptr
func keepStack(frame *forkFrame, advice uintptr) {
	page := frame.pageSize
	if page != 0 {
		try(syscall.SYS_MADVISE, uintptr(unsafe.Pointer(frame))&^(page-1)-page, 3*page, advice, 0)
	}
}
