package hutch

import (
	"cmp"
	"sync"
	"time"

	"github.com/hutch-sandbox/hutch/internal/result/advice"
	"github.com/hutch-sandbox/hutch/internal/sandbox"
	"github.com/hutch-sandbox/hutch/internal/sys/disk"
	"github.com/hutch-sandbox/hutch/policy"
)

const defaultDraftSize = 8 << 30

// gauge holds a draft to its cap. Measuring walks the draft, so it is done seldom, unless the disk has lost as much
// space as the draft had left. A nil gauge, and one without a cap, do nothing.
type gauge struct {
	dir    string
	limit  policy.Size
	size   func() int64
	passed func()

	mu      sync.Mutex
	ceiling int64 // the cap, or the size of a draft that is over it, which a command may then shrink
	used    int64 // these two are of the last measurement
	free    int64
	due     time.Time
	stopped bool
}

// newGauge begins to measure the session's draft, beside the building of its sandbox.
func (s *Session) newGauge(limit policy.Size) *gauge {
	g := &gauge{dir: s.draft.Dir, limit: cmp.Or(limit, defaultDraftSize)}
	g.size = func() int64 {
		size := s.draft.Size()
		if holder, ok := s.box.Sandbox.(sandbox.Drafting); ok {
			size += holder.Nameless()
		}
		return size
	}
	g.passed = func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		verdict := overLimit(DraftLimit, advice.DraftSize, "put more than %v in the draft %s%s", g.limit, s.draft.Name, s.company())
		for _, c := range s.running {
			c.end(verdict)
		}
	}
	if g.limit != policy.Unlimited {
		g.mu.Lock()
		go func() {
			defer g.mu.Unlock()
			g.read(s.draft.Size)
		}()
	}
	return g
}

// calibrate waits for the first measurement, before anything has run.
func (g *gauge) calibrate() {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.limit != policy.Unlimited && g.used > int64(g.limit) { // what mounting has added must not count as growth
		g.read(g.size)
	}
}

// glance begins a measurement if one is due. It does not wait, since the other limits need their readings.
func (g *gauge) glance() {
	if g == nil || g.limit == policy.Unlimited || !g.mu.TryLock() {
		return
	}
	defer g.mu.Unlock()
	const noise = 1 << 20 // others write to the disk too
	if time.Now().After(g.due) || g.free-g.freeNow() > max(g.ceiling-g.used, noise) {
		g.due = time.Now().Add(time.Hour) // until that one has begun
		go g.measure()
	}
}

// measure ends the running commands if the draft has grown beyond its cap.
func (g *gauge) measure() {
	if g == nil || g.limit == policy.Unlimited {
		return
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.stopped {
		return
	}
	allowed := g.ceiling
	g.read(g.size)
	if g.used > allowed {
		g.passed()
	}
}

func (g *gauge) read(size func() int64) {
	const soonest, share = 250 * time.Millisecond, 25 // walking takes at most that part of the time
	began := time.Now()
	g.free = g.freeNow()
	g.used = size()
	g.ceiling = max(int64(g.limit), g.used)
	g.due = time.Now().Add(max(soonest, share*time.Since(began)))
}

func (g *gauge) freeNow() int64 {
	space, _ := disk.Of(g.dir) // after an error, the clock alone decides
	return space.Free
}

// stop waits for a measurement that is under way, and prevents any further one.
func (g *gauge) stop() {
	if g == nil {
		return
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	g.stopped = true
}
