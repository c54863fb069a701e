package sidecar

import (
	"sync"

	"github.com/hutch-sandbox/hutch/internal/sidecar/protocol"
)

// maxWaitingEvents bounds the events of one outbox that a client has not read, where a guest can cause any number.
const maxWaitingEvents = 4096

// An outbox tells a client's listeners of events, in order, without making their source wait for the client.
type outbox struct {
	server *server

	mu      sync.Mutex
	waiting []protocol.Invoke
	sent    chan struct{} // closed when nothing waits; nil while nothing is being sent
	dropped int
}

func (s *server) newOutbox() *outbox { return &outbox{server: s} }

// post queues an event whose number something else bounds. It does nothing if there is no listener.
func post[Event any](o *outbox, listener protocol.Listener[Event], event Event) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.queue(int64(listener), event)
}

// offer is like post, and drops the event if too many wait.
func offer[Event any](o *outbox, listener protocol.Listener[Event], event Event) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if len(o.waiting) >= maxWaitingEvents {
		o.dropped++
		return
	}
	o.queue(int64(listener), event)
}

func (o *outbox) queue(listener int64, event any) {
	if listener == 0 {
		return
	}
	o.waiting = append(o.waiting, protocol.Invoke{Func: listener, Argument: event})
	if o.sent == nil {
		o.sent = make(chan struct{})
		go o.send()
	}
}

func (o *outbox) send() {
	for {
		o.mu.Lock()
		if len(o.waiting) == 0 {
			close(o.sent)
			o.sent, o.waiting = nil, nil
			o.mu.Unlock()
			return
		}
		event := o.waiting[0]
		o.waiting[0], o.waiting = protocol.Invoke{}, o.waiting[1:]
		o.mu.Unlock()
		// This fails only once the client has gone.
		_ = o.server.client.Notify(o.server.ctx, protocol.MethodInvoke, event)
	}
}

// flush waits until the events so far have their place in the stream, so that an answer comes after them.
// It gives how many were dropped.
func (o *outbox) flush() (dropped int) {
	o.mu.Lock()
	sent, dropped := o.sent, o.dropped
	o.mu.Unlock()
	if sent != nil {
		<-sent
	}
	return dropped
}
