package server

import (
	"bytes"
	"context"
	"io"
	"os"
	"sync"

	"github.com/hutch-sandbox/hutch/internal/sys/budget"
	"github.com/hutch-sandbox/hutch/internal/sys/disk"
)

// consoleFloor is what consoles leave free on their disk, or half of one that is small.
const consoleFloor = 256 << 20

// console keeps one of a script's streams until the answer is sent. All but its end is in a file without a name,
// so that scripts that print much need not wait for each other. What the disk cannot spare room for stays in
// memory, and the script then waits while its tenant's budget is spent.
type console struct {
	ctx context.Context
	dir string

	mu     sync.Mutex // a run gives up on a write that waits, and may end before it
	file   *os.File
	stored int64
	tail   []byte
	cut    bool // a write was given up on
}

func (c *console) Write(data []byte) (int, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(c.tail)+len(data) > piece && c.store(c.tail) {
		if c.tail = c.tail[:0]; c.store(data) {
			return len(data), nil
		}
	}
	if size := len(c.tail) + len(data); size > cap(c.tail) {
		room := size + size/2
		if err := budget.Of(c.ctx).Take(c.ctx, int64(room-cap(c.tail))); err != nil {
			c.cut = true
			return 0, err
		}
		c.tail = append(make([]byte, 0, room), c.tail...)
	}
	c.tail = append(c.tail, data...)
	return len(data), nil
}

// store adds all of data to the file, or none, and says which.
func (c *console) store(data []byte) bool {
	space, err := disk.Of(c.dir)
	if err != nil || c.ctx.Err() != nil || space.Free-int64(len(data)) < min(consoleFloor, space.Size/2) {
		return false
	}
	if c.file == nil {
		if c.file, err = os.CreateTemp(c.dir, ".console-"); err != nil {
			return false
		}
		_ = os.Remove(c.file.Name())
	}
	if _, err := c.file.WriteAt(data, c.stored); err != nil {
		return false
	}
	c.stored += int64(len(data))
	return true
}

// end gives what was kept, and whether that is less than was written.
func (c *console) end() (text io.Reader, cut bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return io.MultiReader(io.NewSectionReader(c.file, 0, c.stored), bytes.NewReader(c.tail)), c.cut
}

func (c *console) close() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.file != nil {
		_ = c.file.Close()
		_ = os.Remove(c.file.Name()) // which Windows allows only now
	}
}
