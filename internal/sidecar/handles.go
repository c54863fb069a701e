package sidecar

import (
	"context"
	"maps"
	"slices"
	"sync"

	"github.com/hutch-sandbox/hutch/internal/sidecar/protocol"
)

// handles are the things that a client can name. No number is used twice.
type handles struct {
	mu     sync.Mutex
	last   protocol.Handle
	held   map[protocol.Handle]held
	closed bool
}

type held struct {
	thing any
	close func() // a second call waits for the first
}

// add holds thing until its handle is closed, and then calls release, unless that is nil.
func (h *handles) add(thing any, release func()) protocol.Handle {
	if release == nil {
		release = func() {}
	}
	h.mu.Lock()
	if h.closed {
		h.mu.Unlock()
		release()
		return 0
	}
	defer h.mu.Unlock()
	if h.held == nil {
		h.held = map[protocol.Handle]held{}
	}
	h.last++
	h.held[h.last] = held{thing, sync.OnceFunc(release)}
	return h.last
}

// close releases what handle names, if anything, and waits for that.
func (h *handles) close(handle protocol.Handle) {
	h.mu.Lock()
	entry, ok := h.held[handle]
	h.mu.Unlock()
	if !ok {
		return
	}
	entry.close()
	h.mu.Lock()
	defer h.mu.Unlock()
	delete(h.held, handle)
}

func (h *handles) closeAll() {
	h.mu.Lock()
	h.closed = true
	all := slices.Collect(maps.Values(h.held))
	h.mu.Unlock()
	var closing sync.WaitGroup
	for _, entry := range all {
		closing.Go(entry.close)
	}
	closing.Wait()
}

// lookUp gives the T that handle names. kind is what an error calls it.
func lookUp[T any](h *handles, handle protocol.Handle, kind string) (thing T, err error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	entry, open := h.held[handle]
	if !open && handle > 0 && handle <= h.last {
		return thing, errClosed(kind)
	}
	thing, ok := entry.thing.(T)
	if !ok {
		return thing, invalid("handle %d names no %s", handle, kind)
	}
	return thing, nil
}

func (s *server) close(_ context.Context, params protocol.Held) (protocol.None, error) {
	s.handles.close(params.Handle)
	return protocol.None{}, nil
}
