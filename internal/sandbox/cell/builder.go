// Package cell is what package jail is on Linux, for macOS and Windows: it builds sandboxes, starts
// commands in them, meters them and takes them down. Before it plans the first one, a probe tries what
// the sandbox should refuse, and whatever gets through is reported as not enforced.
//
// All of the macOS side but its table of processes is plain Unix, so its tests run on Linux too.
package cell

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/hutch-sandbox/hutch/internal/advice"
	"github.com/hutch-sandbox/hutch/internal/plan"
	"github.com/hutch-sandbox/hutch/policy"
)

// Builder builds sandboxes. It is safe for concurrent use.
type Builder struct {
	system system

	mu     sync.Mutex
	probed bool
	// These are fixed once probed is set.
	self string // the real name of the host's binary
	findings
}

// findings are what the probe saw.
type findings struct {
	breaches   []advice.Remark
	unconfined string // why Seatbelt cannot be applied at all
}

// NewBuilder makes a Builder for this system.
func NewBuilder() *Builder { return &Builder{system: native} }

// Host gives nothing, since its fields are about Linux.
func (*Builder) Host() plan.Host { return plan.Host{} }

// Close has nothing to release.
func (*Builder) Close() {}

// Plan is [plan.Make] for this system.
func (b *Builder) Plan(pol policy.Policy, facts plan.Facts) (*plan.Plan, error) {
	if err := b.probeOnce(); err != nil {
		return nil, unavailable{fmt.Errorf("cannot check that the sandbox works: %w", err)}
	}
	p, err := b.system.plan(pol, facts)
	if err != nil {
		return nil, err
	}
	b.amend(p)
	if len(p.Downgrades) > 0 && pol.OnUnavailable != policy.Degrade {
		return nil, &advice.Refusal{Downgrades: p.Downgrades}
	}
	return p, nil
}

// probeOnce keeps findings and no errors: running out of something is no reason to degrade later runs.
func (b *Builder) probeOnce() (err error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.probed {
		return nil
	}
	if b.self == "" {
		b.self, err = os.Executable()
	}
	if err == nil {
		b.self, err = realName(b.self)
	}
	if err != nil {
		return err
	}
	sweep(b.system.scratchPrefix())
	found, err := b.probe()
	if b.probed = err == nil; b.probed {
		b.findings = found
	}
	return err
}

// amend takes out of a plan the claims that the probe did not bear out.
func (f findings) amend(p *plan.Plan) {
	p.Downgrades = slices.Concat(f.breaches, p.Downgrades)
	for _, breach := range f.breaches {
		delete(p.Mechanisms, breach.Layer)
		p.Notes = slices.DeleteFunc(p.Notes, func(note advice.Remark) bool { return note.Layer == breach.Layer })
	}
}

// unavailable is a refusal that degrading does not lift.
type unavailable struct{ error }

func (u unavailable) Unwrap() []error { return []error{u.error, &advice.Refusal{}} }

// Build makes a sandbox for a shape that [Builder.Plan] gave. It has no limits until [Cell.Limit].
func (b *Builder) Build(shape plan.Shape) (*Cell, error) {
	scratch, err := newScratch(b.system.scratchPrefix())
	if err != nil {
		return nil, fmt.Errorf("make scratch space: %w", err)
	}
	shape.Mounts = slices.Clone(shape.Mounts)
	c := &Cell{builder: b, shape: shape, scratch: scratch, running: map[*Process]struct{}{}}
	if err := c.open(); err != nil {
		scratch.remove()
		return nil, err
	}
	return c, nil
}

// Dirs gives the guest's home and its directory for temporary files.
func (c *Cell) Dirs() (home, temp string) {
	return filepath.Join(c.scratch.name, "home"), filepath.Join(c.scratch.name, "tmp")
}

// UseHelper names the binary that plays the roles.
func (b *Builder) UseHelper(path string) { b.self = path }
