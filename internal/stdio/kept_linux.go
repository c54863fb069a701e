package stdio

import "golang.org/x/sys/unix"

// newBlock maps a block outside Go's heap, which would give it back to the system only later.
func newBlock() block {
	memory, err := unix.Mmap(-1, 0, blockSize, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_ANON|unix.MAP_PRIVATE|unix.MAP_POPULATE)
	if err != nil {
		return heapBlock()
	}
	_ = unix.Madvise(memory, unix.MADV_DONTFORK) // another sandbox's init would hold on to it
	return block{memory[:0], func() { _ = unix.Munmap(memory) }}
}
