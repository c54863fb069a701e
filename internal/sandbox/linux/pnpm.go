//go:build linux

package linux

import (
	"path"
	"slices"

	"github.com/hutch-sandbox/hutch/internal/plan"
)

// StoreIsGranted says whether the guest may write to the store of the caller's pnpm.
func (p *Planner) StoreIsGranted() bool {
	store := p.Facts.PnpmStore.Name
	// `pnpm store path` prints the folder for one version of the store's format.
	isVersion := func(m plan.Mount) bool { return m.Kind == plan.Write && path.Dir(m.Name) == store }
	return store != "" && (p.At(store).Kind == plan.Write || slices.ContainsFunc(p.Mounts, isVersion))
}
