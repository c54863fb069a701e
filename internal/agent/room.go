//go:build linux

package agent

import (
	"strings"
	"sync"
	"syscall"
	"time"
)

// room holds uploads to a limit that their file system does not know.
type room struct {
	measure func() int64

	mu      sync.Mutex
	free    int64 // at the last measure, less all that has been claimed since
	claimed int64 // by uploads in progress, whose files have no name and so are not measured
	stale   time.Time
}

// A claim is what one upload has taken of a room. A nil one has no limit.
type claim struct {
	room           *room
	overhead, size int64
}

// claim begins with a block for each element of name, since the upload may make them all.
func (r *room) claim(name string) (*claim, error) {
	const block = 4096
	c := &claim{room: r, overhead: block * int64(1+strings.Count(name, "/"))}
	return c, r.take(c.overhead)
}

func (r *room) take(bytes int64) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if began := time.Now(); bytes > r.free || began.After(r.stale) {
		r.free = r.measure() - r.claimed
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
	c.room.claimed -= c.overhead + c.size
}
