//go:build linux

package notify

import (
	"sync"
	"time"

	"github.com/hutch-sandbox/hutch/internal/sys/fds"
)

// lostAnswers are the results of calls that succeeded while a signal took their callers away, as it can before
// Linux 5.19. Such a call starts again, and if it were made twice, mkdir would find its own directory.
type lostAnswers struct {
	mu      sync.Mutex
	answers map[callID]*answer
}

// callID is what a call that starts again has in common with its first try.
type callID struct {
	thread int
	number uint32
	args   [6]uint64
}

type answer struct {
	value       int
	fd          int // that is yet to be given, or -1
	closeOnExec bool
}

const (
	// maxLost bounds them for a guest that sets out to lose answers.
	maxLost = 64
	// lostFor is how long one is kept. A caller that took EINTR for an answer may later mean another name by the same address.
	lostFor = 250 * time.Millisecond
)

// keep takes over the answer's descriptor.
func (l *lostAnswers) keep(c *Call, a *answer) {
	if l == nil {
		fds.CloseAll(a.fd)
		return
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	id := callID{c.Thread, c.Number, c.Args}
	if len(l.answers) >= maxLost || l.answers[id] != nil {
		fds.CloseAll(a.fd)
		return
	}
	if l.answers == nil {
		l.answers = map[callID]*answer{}
	}
	l.answers[id] = a
	time.AfterFunc(lostFor, func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		if l.answers[id] == a {
			delete(l.answers, id)
			fds.CloseAll(a.fd)
		}
	})
}

// repeat ends a call with the answer that it has missed, and says whether there is one.
func (l *lostAnswers) repeat(c *Call) bool {
	if l == nil {
		return false
	}
	l.mu.Lock()
	id := callID{c.Thread, c.Number, c.Args}
	a := l.answers[id]
	delete(l.answers, id)
	l.mu.Unlock()
	switch {
	case a == nil:
	case a.fd >= 0:
		c.Give(a.fd, a.closeOnExec)
	default:
		c.Return(a.value)
	}
	return a != nil
}
