//go:build linux

package namespaces

import (
	"slices"

	"github.com/hutch-sandbox/hutch/internal/plan"
)

// storeInHome is what the guest sees under the name of the caller's store. It lasts if the home is kept.
const storeInHome = "/.pnpm-store"

// placeStore gives the guest's pnpm a store with the name of the caller's, and gives the links that this needs.
func (p *planner) placeStore(links []plan.Link) (more []plan.Link) {
	store := p.Facts.Store
	if store.Name == "" || p.Impersonal {
		return nil
	}
	own := []plan.Link{{Name: "/dev"}, {Name: "/etc"}, {Name: "/proc"}, {Name: "/sys"}, {Name: plan.OwnDir}, {Name: p.Home}}
	holdsTemp := plan.Within("/tmp", store.Name) || plan.Within("/var/tmp", store.Name)
	hidesHome := slices.ContainsFunc(store.Via, func(link plan.Link) bool { return plan.Within(p.Home, link.Name) })
	switch {
	case p.Shows(store.Name):
	case p.isFree(store.Name, slices.Concat(links, own)) && !holdsTemp && !hidesHome:
		p.Store, more = store.Name, slices.Clone(store.Via)
	default:
		return nil
	}
	// pnpm 10 and older read only npm's variables, and npm warns of one that it does not know.
	const settings, file = "/.config/pnpm/rc", plan.OwnDir + "/pnpmrc"
	if p.isFree(p.Facts.Home+settings, links) {
		p.Files = append(p.Files, plan.Text{Name: file, Content: "store-dir=" + store.Spelling + "\n"})
		more = append(more, plan.Link{Name: p.Home + settings, Target: file})
	}
	return more
}
