package sidecar

import (
	"sync"

	"github.com/hutch-sandbox/hutch/internal/plan"
	"github.com/hutch-sandbox/hutch/internal/result"
	"github.com/hutch-sandbox/hutch/internal/result/advice"
	"github.com/hutch-sandbox/hutch/internal/sidecar/protocol"
)

// maxWaitingEvents bounds the events of one outbox that a client has not read, where a guest can cause any number.
const maxWaitingEvents = 4096

// An outbox tells a client's listeners of events, in order, without making their source wait for the client.
type outbox struct {
	server *server

	mu      sync.Mutex
	waiting []letter
	sending bool
	dropped int // since the last flush
}

// A letter is an event, or the place that a flush waits for.
type letter struct {
	event   protocol.Invoke
	reached chan struct{}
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
	if listener != 0 && len(o.waiting) >= maxWaitingEvents {
		o.dropped++
		return
	}
	o.queue(int64(listener), event)
}

func (o *outbox) queue(listener int64, event any) {
	if listener == 0 {
		return
	}
	o.waiting = append(o.waiting, letter{event: protocol.Invoke{Func: listener, Argument: event}})
	if !o.sending {
		o.sending = true
		go o.send()
	}
}

func (o *outbox) send() {
	for {
		o.mu.Lock()
		if len(o.waiting) == 0 {
			o.sending, o.waiting = false, nil
			o.mu.Unlock()
			return
		}
		next := o.waiting[0]
		o.waiting[0], o.waiting = letter{}, o.waiting[1:]
		o.mu.Unlock()
		if next.reached != nil {
			close(next.reached)
			continue
		}
		// This fails only once the client has gone.
		_ = o.server.client.Notify(o.server.ctx, protocol.MethodInvoke, next.event)
	}
}

// flush waits until the events so far have their place in the stream, so that an answer comes after them.
// It gives how many were dropped since the last flush.
func (o *outbox) flush() (dropped int) {
	o.mu.Lock()
	dropped, o.dropped = o.dropped, 0
	if !o.sending {
		o.mu.Unlock()
		return dropped
	}
	reached := make(chan struct{})
	o.waiting = append(o.waiting, letter{reached: reached})
	o.mu.Unlock()
	<-reached
	return dropped
}

// flushInto is flush at the end of a run, whose report tells of what was dropped.
func (o *outbox) flushInto(report *result.Report) {
	if dropped := o.flush(); dropped > 0 {
		result.AddNotes(report, advice.Remarkf(plan.Network,
			"observe missed %d decisions: they came while %d others were waiting to be read", dropped, maxWaitingEvents))
	}
}
