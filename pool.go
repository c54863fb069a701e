package hutch

import (
	"errors"
	"reflect"
	"slices"
	"sync"

	"github.com/hutch-sandbox/hutch/internal/advice"
	"github.com/hutch-sandbox/hutch/internal/plan"
	"github.com/hutch-sandbox/hutch/internal/sandbox/jail"
	"github.com/hutch-sandbox/hutch/policy"
)

// request is all that decides what a sandbox is like.
type request struct {
	policy  policy.Policy
	facts   plan.Facts
	options jail.Options
	runtime *runtimeSpec // to boot ahead, or nil

	unpooled bool // the pool is not to hold one of its kind
}

// pool holds sandboxes that nothing has run in.
type pool struct {
	size int

	mu       sync.Mutex
	ready    []*sandbox // the oldest first
	building int
	turn     sync.Mutex // one build at a time, so that refilling leaves processors to the runs
}

// obtain gives a sandbox for req, from the pool if warm is set and one fits. Building may show that the
// host lacks something; then the plan is made again, and either does without or refuses.
func (r *Runner) obtain(req request, warm bool) (*sandbox, *plan.Plan, error) {
	for attempts := 8 + len(req.facts.Read) + len(req.facts.Write); ; attempts-- {
		p, err := r.makePlan(req)
		if err != nil {
			return nil, nil, err
		}
		if warm && r.pool.size > 0 && !req.unpooled {
			if box := r.pool.take(p.Shape, req); box != nil {
				return box, p, nil
			}
			p.Notes = append(p.Notes, advice.Remark{Layer: plan.Resources, Text: "started cold: the pool had no sandbox of this kind ready"})
		}
		box, err := r.build(p.Shape, req.options)
		if err == nil {
			return box, p, nil
		}
		if !errors.Is(err, jail.ErrReplan) || attempts == 0 {
			return nil, p, err
		}
	}
}

// take removes a sandbox of the given kind. A shape holds the identity of each mounted file, so one that
// was built before a granted directory was replaced does not match.
func (p *pool) take(shape plan.Shape, req request) *sandbox {
	p.mu.Lock()
	defer p.mu.Unlock()
	for i, box := range p.ready {
		if box.options == req.options && reflect.DeepEqual(box.runtime, req.runtime) && reflect.DeepEqual(box.shape, shape) && box.intact() {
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
		var box, evicted *sandbox
		p.turn.Lock()
		if r.life.Err() == nil {
			box = r.prepare(req)
		}
		p.turn.Unlock()
		p.mu.Lock()
		p.building--
		if box != nil {
			p.ready = append(p.ready, box)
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
func (r *Runner) prepare(req request) *sandbox {
	box, _, err := r.obtain(req, false)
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
		box.booted, err = box.boot(req.runtime, req.runtime.ahead)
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
