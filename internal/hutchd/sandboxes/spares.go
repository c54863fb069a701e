package sandboxes

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"time"

	"github.com/hutch-sandbox/hutch/internal/hutchd/store"
	"github.com/hutch-sandbox/hutch/machine"
)

const (
	// spareLife is how long a spare waits to be used.
	spareLife = 15 * time.Minute
	// restockDelay keeps the making of a spare from competing with a sandbox's first command.
	restockDelay = 50 * time.Millisecond
)

// supply describes the machine for a sandbox, within its tenant's ceiling as that is now, and notes in the sandbox what it gets.
func (s *Service) supply(box *store.Sandbox) (store.Supply, error) {
	ceiling := s.Ceilings[box.Tenant]
	request := machine.Request{Image: box.Settings.Image, AsRoot: ceiling.AsRoot && len(ceiling.Images) > 0}
	if !s.LiveNetwork { // otherwise it is made with all that it may ever be allowed, and narrowed before anything runs
		request.Policy.Network = box.Settings.Network.Rules()
	}
	spec, _, err := ceiling.Clamp(request)
	if err != nil {
		return store.Supply{}, err
	}
	spec.Interactive = true
	box.Settings.Image, box.Settings.AsRoot = spec.Image, spec.AsRoot
	kind, err := json.Marshal(spec)
	spec.Identity = machine.NewIdentity()
	spec.Owner = spec.ID
	fresh := &store.Machine{Name: store.Name{Tenant: box.Tenant, Name: spec.ID}, Spec: spec}
	return store.Supply{Kind: fmt.Sprintf("%x", sha256.Sum256(kind)), Fresh: fresh, Most: s.Machines, TenantMost: s.TenantMachines}, err
}

// restock makes spares for sandboxes like this one. They never take the last quarter of the places.
func (s *Service) restock(like store.Sandbox) {
	if s.Spares == 0 || !s.LiveNetwork && isNarrowed(like) { // each set of rules would have spares of its own
		return
	}
	s.inBackground(func(ctx context.Context) {
		for pause, added := restockDelay, true; added && store.Sleep(ctx, pause, nil); pause = 0 {
			supply, err := s.supply(&like)
			if err != nil {
				return
			}
			supply.Fresh.Expires, supply.Most, supply.TenantMost = time.Now().Add(spareLife), supply.Most*3/4, supply.TenantMost*3/4
			if added, _ = s.DB.AddSpare(ctx, supply, s.Spares); added { // after an error, the next sandbox tries again
				s.Begin(supply.Fresh.Spec.ID, like.Tenant)
			}
		}
	})
}

// dropSpares ends them all, and gives their ids. Their workflows remove them.
func (s *Service) dropSpares(ctx context.Context) []string {
	ids, err := s.DB.EndSpares(ctx, ending("it was made ahead, and not needed"))
	if err != nil && ctx.Err() == nil {
		s.Log.Warn("cannot remove the spare machines", "error", err)
	}
	return ids
}
