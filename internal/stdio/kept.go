package stdio

import (
	"strings"
	"sync"
)

const (
	// headSize is how much output is kept in a buffer that grows. Most commands print less.
	headSize  = 256 << 10
	blockSize = 1 << 20
)

// Kept collects output for a string, in little more memory than the string takes. A buffer that grew to that
// size would leave several times as much to the collector. Its zero value is ready, and it is safe for
// concurrent use. Once it has been added to, [Kept.Take] must be called.
type Kept struct {
	mu     sync.Mutex
	head   strings.Builder
	blocks []block
	taken  bool
}

// block is a part of the output, in memory that can be given back at once.
type block struct {
	data []byte
	free func()
}

func heapBlock() block { return block{make([]byte, 0, blockSize), func() {}} }

// Add appends data. After Take it does nothing.
func (k *Kept) Add(data []byte) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.taken {
		return
	}
	n := min(len(data), headSize-k.head.Len())
	k.head.Write(data[:n])
	for data = data[n:]; len(data) > 0; data = data[n:] {
		if len(k.blocks) == 0 || len(k.blocks[len(k.blocks)-1].data) == blockSize {
			k.blocks = append(k.blocks, newBlock())
		}
		last := &k.blocks[len(k.blocks)-1]
		n = min(len(data), blockSize-len(last.data))
		last.data = append(last.data, data[:n]...)
	}
}

// Take gives all that was added, and lets go of it.
func (k *Kept) Take() string {
	k.mu.Lock()
	defer k.mu.Unlock()
	head, blocks := k.head.String(), k.blocks
	k.head.Reset()
	k.blocks, k.taken = nil, true
	if len(blocks) == 0 {
		return head
	}
	var all strings.Builder // its pages are not touched until they are written, by when as many have been freed
	all.Grow(len(head) + (len(blocks)-1)*blockSize + len(blocks[len(blocks)-1].data))
	all.WriteString(head)
	for _, b := range blocks {
		all.Write(b.data)
		b.free()
	}
	return all.String()
}
