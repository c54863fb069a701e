// Package tail keeps the end of what a child process prints, to explain its failure.
package tail

import "sync"

// size is more than is ever shown, so that a secret is seen whole, and can be masked.
const size = 32 << 10

// A Buffer keeps the end of what is written to it. It is safe for concurrent use.
type Buffer struct {
	mu   sync.Mutex
	data []byte
}

func (b *Buffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.data = append(b.data, p[max(0, len(p)-size):]...)
	b.data = b.data[max(0, len(b.data)-size):]
	return len(p), nil
}

func (b *Buffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return string(b.data)
}
