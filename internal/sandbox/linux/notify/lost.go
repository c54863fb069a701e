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
	thread  int
	number  uint32
	args    [6]uint64
	subject string
}

type answer struct {
	value       int
	fd          int // that is yet to be given, or -1
	closeOnExec bool
}

const (
	// maxLost bounds them for a guest that sets out to lose answers.
	maxLost = 64
	// lostFor is how long one is kept. A caller may have taken EINTR for an answer.
	lostFor = 250 * time.Millisecond
)

// keep takes over the answer's descriptor.
func (l *lostAnswers) keep(c *Call, a *answer) {
	key := c.once.Load()
	if key == nil {
		fds.CloseAll(a.fd)
		return
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	id := *key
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

// Repeated ends a call with the answer that its first try has missed, and says whether there is one. If not, an answer
// that the handler gives before it returns is kept for a second try. subject is what the arguments point to.
func (c *Call) Repeated(subject string) bool {
	l := c.listener.lost
	if l == nil {
		return false
	}
	id := callID{c.Thread, c.Number, c.Args, subject}
	c.once.Store(&id)
	l.mu.Lock()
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
