//go:build linux

package stage

import (
	"syscall"
	"unsafe"
)

// Where Linux puts mappings other than the image of an executable that is not position-independent.
const (
	mappingsFrom = 1 << 32
	mappingsTo   = 1<<47 - 1<<16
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
	sys(syscall.SYS_MADVISE, mappingsFrom, mappingsTo-mappingsFrom, syscall.MADV_DONTFORK, 0) // gaps give ENOMEM, and are passed over
	sys(syscall.SYS_MADVISE, uintptr(unsafe.Pointer(p)), unsafe.Sizeof(*p), syscall.MADV_DOFORK, 0)
	return true
}

var imageMark byte

// keepStack sets whether a fork gets the pages around frame, which is on the stack. The linker bounds
// the depth of nosplit calls at well under a page.
//
//go:nosplit
//go:norace
//go:nocheckptr
func keepStack(frame *forkFrame, advice uintptr) {
	page := frame.pageSize
	if page != 0 {
		sys(syscall.SYS_MADVISE, uintptr(unsafe.Pointer(frame))&^(page-1)-page, 3*page, advice, 0)
	}
}
