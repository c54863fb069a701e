//go:build linux

package forked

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
// and spares the parent a copy-on-write fault for each page that it touches afterwards. A child needs
// only the binary's image, its state, and the part of the stack that fork brings back.
func (p *child) shed() bool {
	if uintptr(unsafe.Pointer(&imageMark)) >= mappingsFrom {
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

// keepStack sets whether a fork gets the pages around frame, which is on the stack. A child uses
// less than stackRoom of it.
//
//go:nosplit
//go:norace
//go:nocheckptr
func keepStack(frame *forkFrame, advice uintptr) {
	page := frame.pageSize
	if page == 0 {
		return
	}
	try(syscall.SYS_MADVISE, uintptr(unsafe.Pointer(frame))&^(page-1)-page, 3*page, advice, 0)
	if hasCgo { // the kernel writes to glibc's rseq area in the child, and that lies beside the thread's robust list
		try(syscall.SYS_GET_ROBUST_LIST, 0, uintptr(unsafe.Pointer(&frame.thread)), uintptr(unsafe.Pointer(&frame.threadSize)), 0)
		if frame.thread >= mappingsFrom {
			try(syscall.SYS_MADVISE, frame.thread&^(page-1)-page, 3*page, advice, 0)
		}
	}
}
