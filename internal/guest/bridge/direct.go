package bridge

import (
	"bytes"
	"time"
)

// briskGap is the longest time from one call's answer to the next call for which the two count as a series.
const briskGap = time.Millisecond

// A Direct stream lets a caller write its request and read its answer itself. A series of calls then wakes no other
// thread, where each would wake several. Between two calls of a series nobody reads, so anything else that the peer
// sends may wait for twice watchEvery.
type Direct interface {
	// TryWrite writes as much as it can without waiting.
	TryWrite(data []byte) int
	// Await waits a moment on the caller's thread, and reports whether a Read would now return at once.
	Await() bool
}

// A call is one of this end's requests that has no answer yet.
type call struct {
	answer chan message
	brisk  bool // it is part of a series
}

// readOwn reads the answer to a call that has been sent, if nobody else is reading and it comes next, soon and whole.
// Otherwise it sees to it that somebody reads.
func (c *Conn) readOwn(id string, brisk bool) {
	c.mu.Lock()
	_, unanswered := c.calls[id]
	claimed := unanswered && c.shortcut.claim()
	c.mu.Unlock()
	if !claimed {
		return
	}
	if brisk && c.reader.in.Buffered() == 0 && c.direct.Await() {
		if m, ok := c.reader.takeAnswer(id); ok && !c.deliver(m) {
			return
		}
	}
	go c.read()
}

// deliver passes an answer to its call, and reports whether the caller is still the reader.
func (c *Conn) deliver(m message) (reading bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	awaited, ok := c.calls[string(m.id)]
	if !ok { // it was canceled
		return true
	}
	delete(c.calls, string(m.id))
	awaited.answer <- m
	if c.direct == nil {
		return true
	}
	c.answered = time.Now()
	if !awaited.brisk || len(c.calls) > 0 || c.reader.in.Buffered() > 0 {
		return true
	}
	c.shortcut.leave(forCall)
	return false
}

// takeAnswer reads once, and consumes the first line only if that is the answer to id.
func (r *reader) takeAnswer(id string) (m message, ok bool) {
	_, _ = r.in.Peek(1) // the next read meets the same error
	buffered, _ := r.in.Peek(r.in.Buffered())
	line, _, whole := bytes.Cut(buffered, []byte("\n"))
	if !whole || len(line) > r.limits.Message || !new(nesting).within(line, r.limits.Depth) {
		return m, false
	}
	m, err := decodeMessage(bytes.Clone(line))
	if err != nil || m.method != "" || string(m.id) != id {
		return m, false
	}
	_, _ = r.in.Discard(len(line) + 1)
	return m, true
}
