package hutch

import (
	"context"
	"errors"

	"github.com/hutch-sandbox/hutch/internal/plan"
	"github.com/hutch-sandbox/hutch/internal/sandbox"
	"github.com/hutch-sandbox/hutch/policy"
)

// request is all that decides what a sandbox is like.
type request struct {
	policy  policy.Policy
	facts   plan.Facts
	runtime *runtimeSpec // to boot ahead, or nil

	unpooled bool // the pool is not to hold one of its kind
	stock    bool // it fills the pool before any run has shown what is needed
}

// box is a sandbox with what it was built from, and what was made ready in it.
type box struct {
	sandbox.Sandbox
	plan *sandbox.Plan

	runtime *runtimeSpec     // that was booted ahead, or nil
	booted  *sandbox.Started // until a command takes it
}

// obtain gives a sandbox for req, from the pool if warm is set and one fits. Building may show that the
// host lacks something; then the plan is made again, and either does without or refuses.
func (r *Runner) obtain(ctx context.Context, req request, warm bool) (*box, *sandbox.Plan, error) {
	for attempts := 8 + len(req.facts.Read) + len(req.facts.Write); ; attempts-- {
		p, err := r.backends.Plan(req.policy, req.facts)
		if err != nil {
			return nil, nil, err
		}
		if warm && r.pool.size > 0 && !req.unpooled {
			if b := r.pool.take(p, req.runtime); b != nil {
				return b, p, nil
			}
			p.Note(plan.Resources, "started cold: the pool had no sandbox of this kind ready")
		}
		built, err := p.Recipe.Build(ctx, p.Shape)
		if err == nil {
			return &box{Sandbox: built, plan: p}, p, nil
		}
		if !errors.Is(err, plan.ErrReplan) || attempts == 0 {
			return nil, p, err
		}
	}
}

// intact says whether a sandbox that waited in the pool is still as it was left.
func (b *box) intact() bool { return b.Intact() && (b.booted == nil || b.booted.Running()) }

// Close removes the sandbox.
func (b *box) Close() {
	if b.booted != nil {
		b.booted.Discard()
	}
	b.Sandbox.Close()
}
