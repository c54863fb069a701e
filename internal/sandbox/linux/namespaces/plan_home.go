//go:build linux

package namespaces

import (
	"path"
	"slices"
	"strings"

	"github.com/hutch-sandbox/hutch/internal/plan"
)

// usualHome is the name of the private home, or else a link to it.
const usualHome = "/home/hutch"

// placeHome names the private home, and gives the links that lead to it.
//
// Tools record their home's name in a project, and refuse the project when they have another. So a guest that
// can write anything which lasts gets its private home under the name of the caller's.
func (p *planner) placeHome() (links []plan.Link) {
	usualIsFree := !slices.ContainsFunc(p.Mounts, func(m plan.Mount) bool {
		return m.Kind < plan.Mask && (plan.Within(usualHome, m.Name) || plan.Within(m.Name, usualHome))
	})
	p.Home = plan.OwnDir + "/home"
	if usualIsFree {
		p.Home = usualHome
	}
	if !p.writesForGood() || !p.isFree(p.Facts.Home) {
		return nil
	}
	if p.Displaced = p.fencedIn(p.Facts.Home); p.Displaced != "" {
		p.Note(plan.Filesystem, "the private home is %s and not %s, because the directory %s is granted read-only", p.Home, p.Facts.Home, p.Displaced)
		if data := p.Facts.Home + "/.local/share"; p.isFree(data) && p.fencedIn(data) == "" && p.Facts.KeptHome.Name == "" {
			p.DataHome = data // of the names that tools record, most lie here
		}
		return nil
	}
	p.Home = p.Facts.Home
	p.freezeParents()
	if usualIsFree && !plan.Within(p.Home, usualHome) && !plan.Within(usualHome, p.Home) {
		links = append(links, plan.Link{Name: usualHome, Target: p.Home})
	}
	spelt := p.Facts.HomeSpelling
	taken := slices.ContainsFunc(p.Mounts, func(m plan.Mount) bool { return plan.Within(spelt, m.Name) || plan.Within(m.Name, spelt) })
	if spelt != "" && spelt != p.Home && !taken && !plan.Within(spelt, p.Home) {
		p.HomeSpelling = spelt
		links = append(links, plan.Link{Name: spelt, Target: p.Home})
	}
	return links
}

func (p *planner) writesForGood() bool {
	writes := slices.ContainsFunc(p.Mounts, func(m plan.Mount) bool { return m.Kind == plan.Write && m.Type != plan.Device })
	return !p.Impersonal && (writes || p.Facts.KeptHome.Name != "")
}

// isFree says whether nothing else has that name in the sandbox.
func (p *planner) isFree(home string) bool {
	if home == "" || slices.Contains([]string{"/tmp", "/var", "/var/tmp"}, home) {
		return false
	}
	for _, dir := range []string{"/dev", "/etc", "/proc", "/sys", plan.OwnDir} {
		if plan.Within(home, dir) {
			return false
		}
	}
	return !slices.ContainsFunc(p.Mounts, func(m plan.Mount) bool {
		return m.Kind < plan.Mask && plan.Within(home, m.Name) || m.Kind == plan.System && plan.Within(m.Name, home)
	})
}

// fencedIn finds a read grant in dir that needs Landlock to keep the guest from its pipes and sockets. Landlock
// gives all that lies beneath scratch space the rights of that space.
func (p *planner) fencedIn(dir string) string {
	for _, m := range p.Mounts {
		if m.Kind == plan.Read && !m.Nested && (m.Type == plan.Dir || m.Type == plan.Pipe) && plan.Within(m.Name, dir) {
			return m.Name
		}
	}
	return ""
}

// freezeParents makes the directory above each grant read-only, as it is outside the home. What a command
// wrote to ../out would otherwise be gone at its end. Programs keep their state in dot directories and in ~/go.
func (p *planner) freezeParents() {
	for _, m := range p.Mounts {
		parent := path.Dir(m.Name)
		rest, inHome := strings.CutPrefix(parent, p.Home+"/")
		granted := !m.Nested && (m.Kind == plan.Read || m.Kind == plan.Write)
		if granted && inHome && rest[0] != '.' && rest != "go" && !slices.Contains(p.Frozen, parent) {
			p.Frozen = append(p.Frozen, parent)
		}
	}
	slices.Sort(p.Frozen)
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
