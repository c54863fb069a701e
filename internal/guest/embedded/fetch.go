//go:build (linux || darwin || windows) && (amd64 || arm64)

package embedded

import (
	"bytes"
	"errors"
	"sync"

	qjs "modernc.org/libquickjs"
)

// A mailbox brings events from the fetcher's goroutines to the guest's thread,
// which waits for a line. Its bell rings for as long as there are any.
type mailbox struct {
	bell   *bell
	mu     sync.Mutex
	events []FetchEvent
}

func (m *mailbox) put(event FetchEvent) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.events = append(m.events, event); len(m.events) == 1 {
		m.bell.ring()
	}
}

func (m *mailbox) take() (event FetchEvent, ok bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if len(m.events) == 0 {
		return event, false
	}
	event, m.events[0] = m.events[0], FetchEvent{}
	if m.events = m.events[1:]; len(m.events) == 0 {
		m.bell.silence()
	}
	return event, true
}

// fetchNatives returns the functions of Natives whose names start with "fetch".
func (h *host) fetchNatives() []native {
	var (
		fetcher Fetcher
		box     = mailbox{bell: &h.input.bell}
		lastID  int
	)
	open := func() error {
		compiler() // lets the initialisers run
		if newFetcher == nil {
			return errors.New("this program was built without fetch")
		}
		if err := box.bell.open(); err != nil {
			return err
		}
		fetcher = newFetcher(box.put)
		return nil
	}
	return []native{
		{"fetchStart", func(head, body value) value {
			if fetcher == nil {
				if err := open(); err != nil {
					return h.throw(err)
				}
			}
			lastID++
			fetcher.Start(lastID, h.string(head), bytes.Clone(h.bytes(body)))
			return h.newNumber(float64(lastID))
		}},
		{"fetchSend", func(id, chunk value) value {
			fetcher.Send(int(h.number(id)), bytes.Clone(h.bytes(chunk)))
			return undefined
		}},
		{"fetchResume", func(id, _ value) value {
			fetcher.Resume(int(h.number(id)))
			return undefined
		}},
		{"fetchCancel", func(id, _ value) value {
			fetcher.Cancel(int(h.number(id)))
			return undefined
		}},
		{"fetchEvent", func(_, _ value) value {
			event, ok := box.take()
			if !ok {
				return undefined
			}
			data := qjs.XJS_NewArrayBufferCopy(h.tls, h.ctx, 0, uint64(len(event.Data))) // of zeros
			copy(h.bytes(data), event.Data)
			object := qjs.XJS_NewObject(h.tls, h.ctx)
			h.set(object, "id", h.newNumber(float64(event.ID)))
			h.set(object, "kind", h.newString(event.Kind))
			h.set(object, "json", h.newString(event.JSON))
			h.set(object, "data", data)
			return object
		}},
	}
}
