//go:build linux

package guestfs

import (
	"sync"
	"syscall"
	"time"
)

const block = 4096

// room holds new files to a limit that their file system does not know.
type room struct {
	measure func() int64

	mu      sync.Mutex
	free    int64 // at the last measure, less all that has been claimed since
	claimed int64 // by files in the making, which may have no name and so are not measured
	stale   time.Time
}

// A claim is what one new file has taken of a room. A nil one has no limit.
type claim struct {
	room *room
	size int64
}

// claim begins with one block, which even an empty file or a directory costs.
func (r *room) claim() (*claim, error) {
	if err := r.take(block); err != nil {
		return nil, err
	}
	return &claim{room: r}, nil
}

func (r *room) take(bytes int64) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if began := time.Now(); bytes > r.free || began.After(r.stale) {
		measured := make(chan int64)
		go func() { measured <- r.measure() }() // it may change its thread's user, and this one must keep the commands'
		r.free = <-measured - r.claimed
		r.stale = time.Now().Add(max(100*time.Millisecond, 10*time.Since(began)))
	}
	if bytes > r.free {
		return syscall.ENOSPC
	}
	r.free, r.claimed = r.free-bytes, r.claimed+bytes
	return nil
}

// grow makes room for a file of that size.
func (c *claim) grow(size int64) error {
	if c == nil || size <= c.size {
		return nil
	}
	err := c.room.take(size - c.size)
	if err == nil {
		c.size = size
	}
	return err
}

// release leaves it to the next measure to find whether the file was kept.
func (c *claim) release() {
	if c == nil {
		return
	}
	c.room.mu.Lock()
	defer c.room.mu.Unlock()
	c.room.claimed -= block + c.size
}
