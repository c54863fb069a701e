package bridge

import (
	"sync"
	"sync/atomic"
	"time"
)

const (
	// quickCall is the most that a request may take for the next to use the shortcut.
	quickCall = 200 * time.Microsecond
	// loneCall takes its place while no other message waits. A call that goes on to
	// another process takes about quickCall, and longer still without the shortcut.
	loneCall = 600 * time.Microsecond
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
	read func()       // continues reading, on the watcher's goroutine
	took atomic.Int64 // the nanoseconds that the last request did; 0 before the first

	mu       sync.Mutex
	latest   int64   // counts the times that reading was left off
	absent   absence // why nobody reads now
	watching bool
}

// An absence is a reason to leave off reading.
type absence int

const (
	present    absence = iota
	forRequest         // the reader is serving one
	forCall            // the next call of a series will read its own answer; see [Direct]
)

// suits reports whether the last request was quick enough, given how many bytes wait behind the next.
func (s *shortcut) suits(waiting int) bool {
	took := time.Duration(s.took.Load())
	return took > 0 && (took <= quickCall || took <= loneCall && waiting == 0)
}

// timed serves a request, and notes how long that took.
func (s *shortcut) timed(serve func()) {
	start := time.Now()
	serve()
	s.took.Store(int64(max(time.Since(start), 1)))
}

// take serves a request, and reports whether the caller is still the reader.
func (s *shortcut) take(serve func()) bool {
	mine := s.leave(forRequest)
	s.timed(serve)

	s.mu.Lock()
	defer s.mu.Unlock()
	if s.latest != mine || s.absent == present {
		return false
	}
	s.absent = present
	return true
}

// leave leaves off reading, until somebody claims it or the watcher takes over.
func (s *shortcut) leave(why absence) (number int64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.latest++
	s.absent = why
	if !s.watching {
		s.watch()
	}
	return s.latest
}

// claim makes the caller the reader, if nobody is.
func (s *shortcut) claim() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	vacant := s.absent != present
	s.absent = present
	return vacant
}

// endSeries goes on reading, if that was left to the next call.
func (s *shortcut) endSeries() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.absent == forCall {
		s.absent = present
		go s.read()
	}
}

// watch looks again after a while. The caller holds the lock.
func (s *shortcut) watch() {
	s.watching = true
	seen := s.latest
	time.AfterFunc(watchEvery, func() {
		s.mu.Lock()
		stuck := s.latest == seen && s.absent != present
		if s.latest == seen {
			s.watching, s.absent = false, present
		} else {
			s.watch()
		}
		s.mu.Unlock()
		if stuck {
			s.read()
		}
	})
}
