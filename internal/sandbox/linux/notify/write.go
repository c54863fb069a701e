//go:build linux

package notify

import "golang.org/x/sys/unix"

// WritableMemory is [Call.Memory], for a call that has results to store. It fails if the caller has gone, whose id
// may then be another's.
func (c *Call) WritableMemory() (Memory, error) {
	fd, err := unix.Open(c.Proc("mem"), unix.O_RDWR|unix.O_CLOEXEC, 0)
	if err == nil && !c.Waiting() {
		Memory{fd}.Close()
		return Memory{-1}, unix.ESRCH
	}
	return Memory{fd}, err
}

// Write stores data, or fails as the kernel would.
func (m Memory) Write(address uint64, data []byte) error {
	if len(data) == 0 {
		return nil
	}
	if n, _ := unix.Pwrite(m.fd, data, int64(address)); n != len(data) {
		return unix.EFAULT
	}
	return nil
}

// ReadAll is [Memory.Read], but fails as the kernel would unless all of it is mapped.
func (m Memory) ReadAll(address uint64, size int) ([]byte, error) {
	data := m.Read(address, size)
	if len(data) != size {
		return nil, unix.EFAULT
	}
	return data, nil
}
