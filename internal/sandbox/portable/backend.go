// Package portable is the part of a back end that macOS and Windows share: scratch space on disk, a meter that
// samples, and a probe. Before the first plan the probe tries what the sandbox should refuse, and whatever gets
// through is reported as not enforced.
package portable

import (
	"context"
	"fmt"
	"os"
	"slices"
	"sync"

	"github.com/hutch-sandbox/hutch/internal/plan"
	"github.com/hutch-sandbox/hutch/internal/plan/survey"
	"github.com/hutch-sandbox/hutch/internal/result/advice"
	"github.com/hutch-sandbox/hutch/internal/sandbox"
	"github.com/hutch-sandbox/hutch/internal/sandbox/scratch"
	"github.com/hutch-sandbox/hutch/policy"
)

// System is what a back end adds to a [Backend].
type System interface {
	// Plan says what the system enforces if it works as documented.
	Plan(policy.Policy, plan.Facts) (*plan.Plan, error)
	// Probe tries a real sandbox, and gives what it let through. It is called until it has succeeded once.
	Probe(*Backend) ([]advice.Remark, error)
	// Isolate makes the system's part of a sandbox.
	Isolate(*Sandbox) (Isolation, error)
}

// Backend is a [sandbox.Backend].
type Backend struct {
	System  System
	Scratch string // the start of the name of each scratch directory
	// Self is the binary that plays the roles, or empty for this one. From the probe on, it is the real name.
	Self string

	mu       sync.Mutex
	probed   bool
	breaches []advice.Remark
}

// Close has nothing to release.
func (*Backend) Close() {}

// Plan takes out of the system's plan the claims that the probe did not bear out.
func (b *Backend) Plan(pol policy.Policy, facts plan.Facts) (*sandbox.Plan, error) {
	if err := b.probeOnce(); err != nil {
		return nil, sandbox.Unavailable(fmt.Errorf("cannot check that the sandbox works: %w", err))
	}
	keptHome := scratch.GrantKeptHome(&facts)
	p, err := b.System.Plan(pol, facts)
	if err != nil {
		return nil, err
	}
	p.Downgrades = slices.Concat(b.breaches, p.Downgrades)
	for _, breach := range b.breaches {
		delete(p.Mechanisms, breach.Layer)
		p.Notes = slices.DeleteFunc(p.Notes, func(note advice.Remark) bool { return note.Layer == breach.Layer })
	}
	return &sandbox.Plan{Plan: *p, Recipe: recipe{b, keptHome}}, nil
}

// probeOnce keeps findings and no errors: running out of something is no reason to degrade later runs.
func (b *Backend) probeOnce() (err error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.probed {
		return nil
	}
	if b.Self == "" {
		if b.Self, err = os.Executable(); err != nil {
			return err
		}
	}
	self, err := survey.Resolve(b.Self)
	if err != nil {
		return err
	}
	b.Self = self.Name
	scratch.Sweep(b.Scratch)
	b.breaches, err = b.System.Probe(b)
	b.probed = err == nil
	return err
}

// Build makes a sandbox with a fresh home.
func (b *Backend) Build(ctx context.Context, shape plan.Shape) (sandbox.Sandbox, error) {
	return recipe{backend: b}.Build(ctx, shape)
}

type recipe struct {
	backend  *Backend
	keptHome string
}

// Build implements [sandbox.Recipe].
func (r recipe) Build(_ context.Context, shape plan.Shape) (sandbox.Sandbox, error) {
	b := r.backend
	dir, err := scratch.New(b.Scratch)
	if err != nil {
		return nil, fmt.Errorf("make scratch space: %w", err)
	}
	s := &Sandbox{Self: b.Self, shape: shape, scratch: dir, keptHome: r.keptHome}
	if err = scratch.WriteFiles(dir.Temp(), shape.Files); err == nil {
		s.Isolation, err = b.System.Isolate(s)
	}
	if err != nil {
		dir.Remove()
		return nil, err
	}
	return s, nil
}
