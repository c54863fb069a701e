//go:build linux

package namespaces

import (
	"slices"

	"github.com/hutch-sandbox/hutch/internal/plan"
)

// placeStore gives the guest's pnpm a store with the name of the caller's, and gives the links that this needs.
func (p *planner) placeStore(links []plan.Link) (more []plan.Link) {
	store := p.Facts.PnpmStore
	if store.Name == "" || p.NoProject {
		return nil
	}
	switch {
	case p.StoreIsGranted():
	case p.canMountStore(links):
		p.PnpmStore, more = store.Name, store.Via
	default:
		return nil
	}
	p.Env = append(p.Env, "pnpm_config_store_dir="+store.Spelling)
	// pnpm 10 and older read only npm's variables, and npm warns of one that it does not know. So a file is better.
	const settings = "/.config/pnpm/rc"
	if p.Facts.KeptHome.Name == "" && p.isFree(p.Facts.Home+settings, links) {
		p.Files = append(p.Files, plan.Text{Name: p.Home + settings, Content: "store-dir=" + store.Spelling + "\n"})
	} else if store.InUse {
		p.Env = append(p.Env, "npm_config_store_dir="+store.Spelling)
	}
	return more
}

// canMountStore says whether nothing else needs the store's name, which a guest may have chosen.
func (p *planner) canMountStore(links []plan.Link) bool {
	store := p.Facts.PnpmStore
	taken := slices.Concat(links, []plan.Link{{Name: "/dev"}, {Name: "/etc"}, {Name: "/proc"}, {Name: "/sys"}, {Name: plan.OwnDir}, {Name: p.Home}})
	for _, dir := range p.PackagedParts().Data {
		taken = append(taken, plan.Link{Name: dir.Name})
	}
	holdsTemp := plan.Within("/tmp", store.Name) || plan.Within("/var/tmp", store.Name)
	hidesHome := slices.ContainsFunc(store.Via, func(link plan.Link) bool { return plan.Within(p.Home, link.Name) })
	return p.isFree(store.Name, taken) && !holdsTemp && !hidesHome
}
