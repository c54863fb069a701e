package bridge

import (
	"sync"
	"sync/atomic"
	"time"
)

const (
	// quickCall is the most that a request may take for the next to use the shortcut.
	quickCall = 200 * time.Microsecond
	// watchEvery is how often the shortcut is checked. A request that turns out
	// to be slow holds up reading for at most twice this.
	watchEvery = time.Millisecond
)

// A shortcut lets the reader serve a request itself. Waking another thread
// costs more than a quick handler does, and a guest that awaits one call after
// another would pay that every time. If the handler is slow after all, a watcher
// takes over the reading. Its timer isn't set for each request, because that
// wakes a thread too.
type shortcut struct {
	read  func()      // continues reading, on the watcher's goroutine
	quick atomic.Bool // the last request was

	mu       sync.Mutex
	latest   int64 // counts the requests that took the shortcut
	busy     bool  // the latest still holds up reading
	watching bool
}

// timed serves a request, and notes whether that was quick.
func (s *shortcut) timed(serve func()) {
	start := time.Now()
	serve()
	s.quick.Store(time.Since(start) <= quickCall)
}

// take serves a request, and reports whether the caller is still the reader.
func (s *shortcut) take(serve func()) bool {
	s.mu.Lock()
	s.latest++
	mine := s.latest
	s.busy = true
	if !s.watching {
		s.watch()
	}
	s.mu.Unlock()

	s.timed(serve)

	s.mu.Lock()
	defer s.mu.Unlock()
	if s.latest != mine || !s.busy {
		return false
	}
	s.busy = false
	return true
}

// watch looks again after a while. The caller holds the lock.
func (s *shortcut) watch() {
	s.watching = true
	seen := s.latest
	time.AfterFunc(watchEvery, func() {
		s.mu.Lock()
		stuck := s.latest == seen && s.busy
		if s.latest == seen {
			s.watching, s.busy = false, false
		} else {
			s.watch()
		}
		s.mu.Unlock()
		if stuck {
			s.read()
		}
	})
}
