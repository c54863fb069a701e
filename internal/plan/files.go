package plan

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/hutch-sandbox/hutch/internal/result/advice"
)

// Mount is one step in building the guest's view of the host's files.
type Mount struct {
	Path
	Kind  Kind
	IDMap bool // the file's owner appears as the workload's user
	// Drafted says that the mount shows a draft's files, or lies on one of them.
	Drafted bool
	// Nested says that an earlier mount already shows this name. A hidden path that none shows needs no
	// mount, and is listed only so that nothing beneath it is mounted.
	Nested bool
	// Pins are names beneath a writable mount that must not be renamed or removed, deepest first. They
	// lead to something hidden or read-only, which could otherwise be moved aside and replaced.
	Pins []Path
}

// Kind says why a mount is there. Where several name one path, the highest wins.
type Kind uint8

// The kinds. None is no mount at all.
const (
	None Kind = iota
	System
	Installed
	Guard // read-only although it lies in a writable grant
	Read
	Write
	Mask // a socket or an opt-in directory that no grant names
	Hide
)

// Fixed places in every sandbox.
const (
	OwnDir   = "/hutch"
	Hostname = "hutch"
	UserName = "hutch"

	// InteractiveUser and InteractiveHome are the account of an interactive machine.
	InteractiveUser = "user"
	InteractiveHome = "/home/user"
	// OwnPrograms has those that hutch gives that account, if it has a root of its own.
	OwnPrograms = OwnDir + "/bin"

	// StoreInHome is the part of the private home that has the name of the caller's pnpm store too. It lasts if the home is kept.
	StoreInHome = "/.pnpm-store"
)

// At gives the deepest mount at or above name. Its Kind is None if there is none.
func (s *Shape) At(name string) Mount {
	if i := s.index(name); i >= 0 {
		return s.Mounts[i]
	}
	return Mount{}
}

func (s *Shape) index(name string) int {
	for i := len(s.Mounts) - 1; i >= 0; i-- {
		if Within(name, s.Mounts[i].Name) {
			return i
		}
	}
	return -1
}

// Shows says whether the guest can see the host's file of that name.
func (s *Shape) Shows(name string) bool {
	kind := s.At(name).Kind
	return kind != None && kind < Mask || kind == None && s.Packaged.has(name)
}

// InScratch says whether name lies in the guest's private, writable space, if no mount covers it.
func (s *Shape) InScratch(name string) bool {
	return s.Home != "" && (Within(name, "/tmp") || Within(name, "/dev/shm") || Within(name, s.Home) || s.PnpmStore != "" && Within(name, s.PnpmStore))
}

// PlaceMounts decides which path gets which access. It gives all that was wanted, the pointless included.
func (p *Plan) PlaceMounts(facts Facts) (wanted []Mount, err error) {
	if err := checkGrants(facts); err != nil {
		return nil, err
	}
	want := func(kind Kind, paths []Path) {
		for _, file := range paths {
			wanted = append(wanted, Mount{Path: file, Kind: kind})
		}
	}
	want(System, facts.System)
	for _, install := range facts.Installs {
		want(Installed, install.Parts)
	}
	want(Guard, facts.Guards)
	want(Read, facts.Read)
	want(Write, facts.Write)
	want(Hide, facts.Hide)
	for _, socket := range facts.Sockets {
		if !slices.ContainsFunc(wanted, func(m Mount) bool { return m.Name == socket.Name }) {
			want(Mask, []Path{socket})
		}
	}
	for _, dir := range facts.OptIn {
		if !slices.ContainsFunc(wanted, func(m Mount) bool { return m.Kind != System && Overlap(m.Name, dir.Name) }) {
			want(Mask, []Path{dir})
		}
	}
	slices.SortStableFunc(wanted, func(a, b Mount) int { return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(b.Kind, a.Kind)) })
	for i, m := range wanted {
		if i == 0 || wanted[i-1].Name != m.Name {
			p.place(m)
		}
	}
	p.noteInstalls(facts.Installs)
	return wanted, nil
}

// checkGrants refuses grants that would undo the sandbox, and links that a guest may have planted.
func checkGrants(facts Facts) error {
	for _, kind := range []Kind{Read, Write} {
		grants, covering, setting := facts.Read, slices.Concat(facts.Read, facts.Write), advice.Read
		if kind == Write {
			grants, covering, setting = facts.Write, facts.Write, advice.Write
		}
		for _, grant := range grants {
			switch {
			case Within(grant.Name, "/proc"), Within(grant.Name, OwnDir), grant.Name == "/dev", Within(grant.Name, "/dev/pts"):
				return fmt.Errorf("cannot grant %s: the sandbox has its own /proc, /dev and %s; a device can be granted by name", grant.Name, OwnDir)
			case kind == Write && Within(grant.Name, "/sys"):
				return fmt.Errorf("cannot grant %s for writing: it controls the host's kernel", grant.Name)
			}
			for _, link := range grant.Via {
				planted := slices.ContainsFunc(facts.Write, func(w Path) bool { return Within(link.Name, w.Name) })
				vouched := slices.ContainsFunc(covering, func(c Path) bool { return len(c.Via) == 0 && Within(grant.Name, c.Name) })
				inside := slices.ContainsFunc(facts.Write, func(w Path) bool { return Within(link.Name, w.Name) && Within(grant.Name, w.Name) })
				if planted && !vouched && !inside {
					return advice.Remarkf(Filesystem, "%s is a symbolic link in a writable grant, where a guest could have put it", link.Name).
						With(advice.Cure{Text: "if you mean its target, use {}", Setting: setting.To(grant.Name)})
				}
			}
		}
	}
	return nil
}

// place adds m unless the mounts before it make it pointless.
func (p *Plan) place(m Mount) {
	outer := p.At(m.Name)
	m.Nested = outer.Kind != None
	closed := m.Kind == Installed && outer.Kind == System && p.Drop && !m.Public // root installed it with umask 077
	direct := m.Type == Socket || m.Pipe && p.Draft.Name != ""                   // nothing passes through a mask or an overlay
	switch {
	case outer.Kind == Hide:
		if m.Kind == Read || m.Kind == Write {
			p.Note(Filesystem, "%s is not granted, because %s is hidden", m.Name, outer.Name)
		}
		return
	case m.Kind <= Installed && m.Nested && !closed,
		m.Kind == Guard && outer.Kind != Write,
		m.Kind == Mask && (!m.Nested || outer.Kind == Write),
		m.Kind == outer.Kind && !direct && (!p.Drop || m.UID == outer.UID):
		return
	}
	m.Via = nil
	p.Mounts = append(p.Mounts, m)
}

func (p *Plan) noteInstalls(installs []Install) {
	for _, install := range installs {
		var parts []string
		for _, part := range install.Parts {
			if kind := p.At(part.Name).Kind; kind == Installed || kind == System {
				parts = append(parts, strings.TrimPrefix(part.Name, install.Root+"/"))
			}
		}
		if len(parts) > 0 {
			p.Notes = append(p.Notes, InstallNote(install.Root, parts))
		}
	}
}

// InstallNote tells which parts of an installation were bound.
func InstallNote(root string, parts []string) advice.Remark {
	text := "the command's installation is bound read-only: " + root
	if len(parts) != 1 || parts[0] != root {
		text += " (" + strings.Join(parts, ", ") + ")"
	}
	return advice.Remark{Layer: Filesystem, Text: text}
}

// Pin finds what must stay in place for each protected name to keep its meaning.
func (p *Plan) Pin(wanted []Mount) {
	pin := func(file Path, itself bool) {
		i := p.index(path.Dir(file.Name))
		if i < 0 || p.Mounts[i].Kind != Write {
			return
		}
		m := &p.Mounts[i]
		for _, dir := range Between(m.Name, file.Name) {
			m.Pins = append(m.Pins, Path{Name: dir, Type: Dir})
		}
		if itself {
			m.Pins = append(m.Pins, file)
		}
	}
	for _, m := range wanted {
		if m.Kind != Guard && m.Kind != Read && m.Kind != Hide || p.At(m.Name).Kind == Write {
			continue
		}
		pin(m.Path, false)
		for _, link := range m.Via {
			pin(Path{Name: link.Name}, true)
		}
	}
	for i := range p.Mounts {
		m := &p.Mounts[i]
		slices.SortFunc(m.Pins, func(a, b Path) int { return cmp.Compare(b.Name, a.Name) })
		m.Pins = slices.CompactFunc(m.Pins, func(a, b Path) bool { return a.Name == b.Name })
	}
}

// selfLocating are toolchains that need no link in the home, where one would keep a user from installing another.
var selfLocating = []string{".cargo", ".nodenv", ".nvm", ".pyenv", ".rbenv", ".rustup"}

// HomeLinks gives a link in the private home for each mount and link that is a dot file of the caller's home, or a
// writable file at its top. Other directories get none, or `rm -r ~/*/` would empty the project.
func (s *Shape) HomeLinks(hostHome string) (links []Link) {
	if hostHome == "" || hostHome == s.Home {
		return nil
	}
	var names []string
	for _, m := range s.Mounts {
		if !m.Nested && m.Kind < Mask || m.Kind == Write && !s.NoProject {
			names = append(names, m.Name)
		}
	}
	for _, link := range s.Links {
		names = append(names, link.Name)
	}
	slices.Sort(names)
	for _, name := range names {
		rest, inHome := strings.CutPrefix(name, hostHome+"/")
		m := s.At(s.Destination(name))
		wanted := strings.HasPrefix(rest, ".") || m.Kind == Write && m.Type == File && !s.NoProject && !strings.Contains(rest, "/")
		if top, _, _ := strings.Cut(rest, "/"); s.Interactive && m.Kind == Installed && slices.Contains(selfLocating, top) {
			continue
		}
		reached := slices.ContainsFunc(links, func(link Link) bool { return Within(name, link.Target) })
		if inHome && wanted && !reached {
			links = append(links, Link{s.Home + "/" + rest, name})
		}
	}
	return links
}

// Destination follows the links that hutch makes, at name and above it.
func (s *Shape) Destination(name string) string {
	for range len(s.Links) {
		i := slices.IndexFunc(s.Links, func(link Link) bool { return Within(name, link.Name) })
		if i < 0 {
			break
		}
		link := s.Links[i]
		if !path.IsAbs(link.Target) {
			link.Target = path.Join(path.Dir(link.Name), link.Target)
		}
		name = path.Join(link.Target, name[len(link.Name):])
	}
	return name
}
