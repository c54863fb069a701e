package sandbox

import (
	"errors"

	"github.com/hutch-sandbox/hutch/internal/plan"
	"github.com/hutch-sandbox/hutch/internal/result/advice"
	"github.com/hutch-sandbox/hutch/policy"
)

// Backends are the back ends of a system, the best first.
type Backends []Backend

// Plan gives the plan of the first back end that can work on this host. If that cannot enforce the whole
// policy, and the policy does not allow degrading, the error is an [*advice.Refusal].
func (list Backends) Plan(pol policy.Policy, facts plan.Facts) (*Plan, error) {
	refusal := new(advice.Refusal)
	for _, backend := range list {
		if _, ok := backend.(Layering); !ok && (facts.Draft.Name != "" || len(facts.Image.Layers) > 0) {
			return nil, noOverlays(refusal)
		}
		p, err := backend.Plan(pol, facts)
		if obstacle, ok := errors.AsType[*advice.Obstacle](err); ok {
			refusal.Obstacles = append(refusal.Obstacles, obstacle)
			continue
		}
		if err != nil {
			return nil, err
		}
		if len(p.Downgrades) > 0 && pol.OnUnavailable != policy.Degrade {
			refusal.Downgrades = p.Downgrades
			break
		}
		for _, o := range refusal.Obstacles {
			p.Notes = append(p.Notes, advice.Remarkf(plan.Privilege, "this host has no %s: %w", o.Lacks, o).About(advice.BackendPassedOver))
		}
		return p, nil
	}
	return nil, refusal
}

// noOverlays refuses a draft or an image, once the back ends that could have had it are passed over.
func noOverlays(passed *advice.Refusal) error {
	if len(passed.Obstacles) == 0 {
		return Unavailable(errors.New("drafts and images need the overlays of Linux; run hutch in a Linux virtual machine"))
	}
	return Unavailable(errors.New("drafts and images need overlays, and " + passed.Reasons()))
}

// Unavailable makes err a refusal that degrading does not lift.
func Unavailable(err error) error { return unavailable{err} }

type unavailable struct{ error }

func (u unavailable) Unwrap() []error { return []error{u.error, &advice.Refusal{}} }

// Close closes each back end.
func (list Backends) Close() {
	for _, backend := range list {
		backend.Close()
	}
}
