package hutch

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/hutch-sandbox/hutch/internal/plan"
	"github.com/hutch-sandbox/hutch/internal/plan/survey"
	"github.com/hutch-sandbox/hutch/internal/reexec/helper"
	"github.com/hutch-sandbox/hutch/internal/result/advice"
	"github.com/hutch-sandbox/hutch/internal/sandbox"
	"github.com/hutch-sandbox/hutch/internal/sandbox/backends"
	"github.com/hutch-sandbox/hutch/policy"
)

// Runner makes sandboxes under one policy, or one provider of policies. It is safe for concurrent use.
// A program needs only one.
type Runner struct {
	fixed    policy.Policy
	provider Provider
	secrets  SecretResolver
	helper   string
	backends sandbox.Backends
	system   plan.Facts
	packages packages
	pool     pool

	live, maxQueued int
	slots           chan struct{}
	queued          atomic.Int64

	life    context.Context
	end     context.CancelCauseFunc
	mu      sync.Mutex // orders additions to work before the end of life
	work    sync.WaitGroup
	closing sync.Once
}

// Provider gives the policy for a run from the run's context, so that it can differ by tenant. If it
// fails or panics, or its policy is not valid, the run gets [policy.Default], which is the strictest, and
// the report says so.
type Provider func(ctx context.Context) (policy.Policy, error)

// Option sets up a [Runner].
type Option func(*Runner)

// WithPool keeps up to n sandboxes built ahead. Each is used once. A run takes one that has the very
// mounts it needs; otherwise it starts cold, and the pool then builds one of its kind. The default is 0.
func WithPool(n int) Option { return func(r *Runner) { r.pool.size = n } }

// WithCapacity allows live sandboxes to be in use at once, and queued more runs to wait for one. Further
// runs fail with [Overloaded]. The defaults are 512 and 1,024. The pool is not counted.
func WithCapacity(live, queued int) Option {
	return func(r *Runner) { r.live, r.maxQueued = live, queued }
}

// WithHelper names a hutch binary to execute for the Runner's helper processes and for the embedded runtime,
// in place of the program's own. It is for a program whose initialisers cannot run in a sandbox.
func WithHelper(path string) Option { return func(r *Runner) { r.helper = path } }

// New makes a Runner. The policy is a ceiling: a run may narrow it, and can never widen it. Relative
// paths in it are taken from the working directory now, and every path but the kept home must exist.
// Patterns are matched anew for each sandbox.
func New(ceiling policy.Policy, options ...Option) (*Runner, error) {
	ceiling = ceiling.WithDefaults()
	if err := ceiling.Validate(); err != nil {
		return nil, err
	}
	if err := survey.Anchor(&ceiling.Files); err != nil {
		return nil, err
	}
	grants, err := survey.ResolveGrants(ceiling)
	if err == nil {
		err = grants.CheckHome()
	}
	if err != nil {
		return nil, err
	}
	r, err := newRunner(options)
	if err != nil {
		return nil, err
	}
	r.fixed = ceiling
	if r.pool.size > 0 && grants.Prepare(r.life, r.system) == nil { // a run will meet the same error, and report it
		first := request{policy: grants.Real, facts: grants.Facts(r.system), stock: true}
		for range r.pool.size {
			r.refill(first)
		}
	}
	return r, nil
}

// NewWithProvider makes a Runner that asks provide for the ceiling of each run.
func NewWithProvider(provide Provider, options ...Option) (*Runner, error) {
	if provide == nil {
		return nil, errors.New("the policy provider is nil")
	}
	r, err := newRunner(options)
	if err == nil {
		r.provider = provide
	}
	return r, err
}

func newRunner(options []Option) (*Runner, error) {
	r := &Runner{live: 512, maxQueued: 1024}
	for _, option := range options {
		option(r)
	}
	if r.pool.size < 0 || r.live < 1 || r.maxQueued < 0 {
		return nil, fmt.Errorf("a pool of %d with a capacity of %d and a queue of %d: none may be negative, and the capacity is at least 1", r.pool.size, r.live, r.maxQueued)
	}
	if r.helper != "" {
		var err error
		if r.helper, err = helper.Find(r.helper); err != nil {
			return nil, err
		}
	}
	r.slots = make(chan struct{}, r.live)
	r.life, r.end = context.WithCancelCause(context.Background())
	var surveying sync.WaitGroup
	surveying.Go(func() { r.system = survey.System() })
	r.backends = backends.Open(r.helper)
	surveying.Wait()
	return r, nil
}

var errRunnerClosed = errors.New("the Runner was closed")

// Close kills every command, and waits until every sandbox has been removed. Its error is always nil.
func (r *Runner) Close() error {
	r.closing.Do(func() {
		r.mu.Lock()
		r.end(errRunnerClosed)
		r.mu.Unlock()
		r.work.Wait()
		r.pool.empty()
		r.backends.Close()
	})
	return nil
}

// begin registers work that Close must wait for. It reports false if the Runner is closed.
func (r *Runner) begin() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.life.Err() != nil {
		return false
	}
	r.work.Add(1)
	return true
}

// admit takes one of the slots for live sandboxes.
func (r *Runner) admit(ctx context.Context) *Error {
	select {
	case r.slots <- struct{}{}:
		return nil
	default:
	}
	defer r.queued.Add(-1)
	if r.queued.Add(1) > int64(r.maxQueued) {
		return failure(Overloaded, "%d sandboxes are in use and %d runs are waiting; try again later, or raise %v", r.live, r.maxQueued, advice.Capacity)
	}
	select {
	case r.slots <- struct{}{}:
		return nil
	case <-ctx.Done():
		return canceled(ctx)
	}
}

func canceled(ctx context.Context) *Error {
	var verdict *Error
	if cause := context.Cause(ctx); errors.As(cause, &verdict) {
		return verdict
	}
	return failure(Canceled, "canceled: %w", context.Cause(ctx))
}

// resolve gives the grants of one run and its ceiling, with notes on how they differ from what was asked for.
func (r *Runner) resolve(ctx context.Context, narrow *policy.Policy) (grants survey.Grants, ceiling policy.Policy, notes []advice.Remark, err error) {
	ceiling = r.fixed
	if r.provider != nil {
		if ceiling, err = r.provide(ctx); err != nil {
			ceiling = policy.Default()
			notes = append(notes, advice.Remark{Layer: policyLayer, Text: fmt.Sprintf("the policy provider failed (%v), so the strictest policy applies", err)})
		}
	}
	grants, err = survey.ResolveGrants(ceiling)
	if err != nil || narrow == nil {
		return grants, ceiling, notes, err
	}
	asked, err := survey.ResolveGrants(*narrow)
	if err != nil {
		return grants, ceiling, notes, err
	}
	grants, clamped := grants.Narrow(asked)
	for _, text := range clamped {
		notes = append(notes, advice.Remark{Layer: policyLayer, Text: text})
	}
	return grants, ceiling, notes, grants.Real.Validate()
}

// policyLayer marks the notes that concern the policy as a whole.
const policyLayer = "policy"

func (r *Runner) provide(ctx context.Context) (p policy.Policy, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("panic: %v", cause)
		}
	}()
	if p, err = r.provider(ctx); err != nil {
		return p, err
	}
	p = p.WithDefaults()
	return p, p.Validate()
}
