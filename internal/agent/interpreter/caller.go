package interpreter

import (
	"bytes"
	"encoding/json"
	"net"
	"sync"
	"time"
)

// A caller is whoever sent a cell. Nothing is queued for it: a kernel that prints faster than it reads has to wait.
type caller struct {
	conn        net.Conn
	interrupted chan struct{}
	count       int // the cell's, once it has a kernel

	mu   sync.Mutex
	gone bool
}

func newCaller(conn net.Conn) *caller {
	c := &caller{conn: conn, interrupted: make(chan struct{})}
	go func() { // ends when the agent closes the connection
		var sent [1]byte
		if n, _ := conn.Read(sent[:]); n == 1 && sent[0] == Interrupt {
			close(c.interrupted)
		}
	}()
	return c
}

// send writes events at once, so that they wake the caller only once.
func (c *caller) send(events ...Event) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.gone || len(events) == 0 {
		return
	}
	var lines bytes.Buffer
	encoder := json.NewEncoder(&lines)
	encoder.SetEscapeHTML(false)
	for _, event := range events {
		_ = encoder.Encode(event) // its raw parts were decoded, and so are valid
	}
	_, err := c.conn.Write(lines.Bytes())
	c.gone = err != nil
}

// hurry gives the caller a short while to read the rest.
func (c *caller) hurry() { _ = c.conn.SetWriteDeadline(time.Now().Add(2 * time.Second)) }

// finish sends the last events.
func (c *caller) finish(failed *Failure) {
	_ = c.conn.SetWriteDeadline(time.Time{}) // a kernel may be slow to die, and nothing waits for the caller now
	var events []Event
	if failed != nil {
		events = append(events, Event{Type: "error", Failure: failed})
	}
	if c.count > 0 {
		events = append(events, Event{Type: "number_of_executions", Count: c.count})
	}
	c.send(append(events, Event{Type: "end_of_execution"})...)
}
