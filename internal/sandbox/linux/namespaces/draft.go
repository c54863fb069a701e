//go:build linux

package namespaces

import "github.com/hutch-sandbox/hutch/internal/plan"

func (p *planner) planDraft() error { return nil }

// drafted lays the draft over a grant that has just been mounted.
func (s *setup) drafted(m plan.Mount) error { return nil }
