//go:build linux

package namespaces

import (
	"fmt"
	"slices"
	"strings"

	"github.com/hutch-sandbox/hutch/internal/plan"
)

// nameHome names the private home.
//
// It does not take the name of the caller's, although tools record that in a project. The grants would then lie in it:
// `mv file ..` would destroy the file, `rm -r ~/*` would reach the project, and Landlock would give the pipes and
// sockets in read grants the rights of scratch space.
func (p *planner) nameHome(links []plan.Link) {
	const usual = "/home/hutch"
	switch {
	case p.Interactive:
		p.Home = plan.InteractiveHome
	case p.canHaveRootHome(links):
		p.Home = plan.RootHome
	case p.isFree(usual, links):
		p.Home = usual
	default:
		p.Home = plan.OwnDir + "/home"
	}
}

// checkInteractiveHome refuses a grant that has the name of an interactive home, which can have no other. The toolchains
// of a caller with the same home do no harm there.
func (p *planner) checkInteractiveHome() error {
	for _, m := range p.Mounts {
		if p.Interactive && (m.Kind == plan.Read || m.Kind == plan.Write) && plan.Overlap(m.Name, plan.InteractiveHome) {
			return fmt.Errorf("cannot grant %s to an interactive machine, whose own home is %s; move those files elsewhere", m.Name, plan.InteractiveHome)
		}
	}
	return nil
}

// isFree says whether the guest has nothing at name, above it or beneath it.
func (p *planner) isFree(name string, links []plan.Link) bool {
	return !slices.ContainsFunc(p.Mounts, func(m plan.Mount) bool { return m.Kind < plan.Mask && plan.Overlap(name, m.Name) }) &&
		!slices.ContainsFunc(links, func(link plan.Link) bool { return plan.Overlap(name, link.Name) })
}

// mountFilesInHome puts each writable file in the private home itself, where it had a link. A program that saves by
// renaming would replace the link, and seem to have succeeded.
func (p *planner) mountFilesInHome() {
	var files []plan.Mount
	links := slices.DeleteFunc(slices.Clone(p.Links), func(link plan.Link) bool {
		name := p.Destination(link.Name)
		m := p.At(name)
		if !plan.Within(link.Name, p.Home) || m.Name != name || m.Kind != plan.Write || m.Type != plan.File {
			return false
		}
		m.From, m.Name, m.Nested = m.Source(), link.Name, false
		files = append(files, m)
		return true
	})
	p.Mounts, p.Links = append(p.Mounts, files...), links
}

// planKeptHome has a directory of the host's be the private home. What is hidden or guarded in it is so by that name too.
func (p *planner) planKeptHome() error {
	kept := p.Facts.KeptHome
	if kept.Name == "" {
		return nil
	}
	inside := func(files []plan.Path) []plan.Path {
		return slices.DeleteFunc(slices.Clone(files), func(file plan.Path) bool { return !plan.Within(file.Name, kept.Name) })
	}
	kept.Via = nil
	var home plan.Plan
	wanted, err := home.PlaceMounts(plan.Facts{Write: []plan.Path{kept}, Read: inside(p.Facts.Read), Hide: inside(p.Facts.Hide), Guards: inside(p.Facts.Guards)})
	if err != nil {
		return err
	}
	home.Pin(wanted)
	rename := func(file *plan.Path) {
		file.From, file.Name = file.Name, p.Home+strings.TrimPrefix(file.Name, kept.Name)
	}
	for _, m := range home.Mounts {
		m.IDMap = p.Drop && p.mapsOwner(m)
		rename(&m.Path)
		for i := range m.Pins {
			rename(&m.Pins[i])
		}
		p.HomeMounts = append(p.HomeMounts, m)
	}
	p.Note(plan.Filesystem, "the private home is kept in %s", kept.Name)
	return nil
}
