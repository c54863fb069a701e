package hutch

import (
	"reflect"
	"slices"
	"sync"

	"github.com/hutch-sandbox/hutch/internal/sandbox"
)

// pool holds sandboxes that nothing has run in.
type pool struct {
	size int

	mu       sync.Mutex
	ready    []*box // the oldest first
	building int
	turn     sync.Mutex // one build at a time, so that refilling leaves processors to the runs
}

// take removes a sandbox of the given kind. A shape holds the identity of each mounted file, so one that
// was built before a granted directory was replaced does not match.
func (p *pool) take(wanted *sandbox.Plan, runtime *runtimeSpec) *box {
	p.mu.Lock()
	defer p.mu.Unlock()
	for i, box := range p.ready {
		if box.plan.Same(wanted) && reflect.DeepEqual(box.runtime, runtime) && box.intact() {
			p.ready = slices.Delete(p.ready, i, i+1)
			return box
		}
	}
	return nil
}

// refill builds a sandbox for req in the background. In a full pool it replaces the oldest, so the pool
// comes to hold what is being asked for.
func (r *Runner) refill(req request) {
	p := &r.pool
	p.mu.Lock()
	defer p.mu.Unlock()
	if req.unpooled || p.building >= p.size || !r.begin() {
		return
	}
	p.building++
	go func() {
		defer r.work.Done()
		var built, evicted *box
		p.turn.Lock()
		if r.life.Err() == nil {
			built = r.prepare(req)
		}
		p.turn.Unlock()
		p.mu.Lock()
		p.building--
		if built != nil {
			p.ready = append(p.ready, built)
		}
		if len(p.ready) > p.size {
			evicted = p.ready[0]
			p.ready = slices.Delete(p.ready, 0, 1)
		}
		p.mu.Unlock()
		if evicted != nil {
			evicted.Close()
		}
	}()
}

// prepare builds a sandbox for the pool, or gives nil. A run will meet the same error, and report it.
func (r *Runner) prepare(req request) *box {
	r.stockPackaged(&req)
	box, _, err := r.obtain(r.life, req, false)
	if err != nil {
		return nil
	}
	if req.runtime == nil { // most runs have the ceiling's limits, and others only lower ones
		if r.provider == nil && box.Limit(r.fixed.Limits) != nil {
			box.Close()
			return nil
		}
		box.StartClock()
		return box
	}
	box.runtime, err = req.runtime, box.Limit(req.policy.Limits)
	if err == nil {
		box.booted, err = box.boot(r.life, 0, req.runtime, req.runtime.ahead)
	}
	if err != nil {
		box.Close()
		return nil
	}
	return box
}

// empty removes every sandbox, once nothing else uses the pool.
func (p *pool) empty() {
	var closing sync.WaitGroup
	for _, box := range p.ready {
		closing.Go(box.Close)
	}
	closing.Wait()
}
