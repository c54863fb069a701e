package plan

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/hutch-sandbox/hutch/internal/advice"
)

// Mount is one step in building the guest's view of the host's files.
type Mount struct {
	Path
	Kind  Kind
	IDMap bool // the file's owner appears as the workload's user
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
	Mask // a socket or a shy directory that no grant names
	Hide
)

// Fixed places in every sandbox.
const (
	OwnDir   = "/hutch"
	Hostname = "hutch"
	UserName = "hutch"

	usualHome = "/home/hutch"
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
	return kind != None && kind < Mask
}

// InScratch says whether name lies in the guest's private, writable space, if no mount covers it.
func (s *Shape) InScratch(name string) bool {
	return s.Home != "" && (Within(name, "/tmp") || Within(name, "/dev/shm") || Within(name, s.Home))
}

func (p *Plan) planFiles(facts Facts, host Host) error {
	if isProc := func(file Path) bool { return file.Name == "/proc" }; slices.ContainsFunc(facts.Read, isProc) {
		p.ShowsProc, facts.Read = !p.Namespaces && !p.Embedded, slices.DeleteFunc(slices.Clone(facts.Read), isProc)
		if p.Namespaces {
			p.note(Filesystem, "the grant of /proc has no effect, since the sandbox has its own")
		}
	}
	if err := checkGrants(facts); err != nil {
		return err
	}
	var wanted []Mount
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
		if !slices.ContainsFunc(wanted, func(m Mount) bool { return m.Kind != System && (Within(m.Name, dir.Name) || Within(dir.Name, m.Name)) }) {
			want(Mask, []Path{dir})
		}
	}
	slices.SortStableFunc(wanted, func(a, b Mount) int { return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(b.Kind, a.Kind)) })
	for i, m := range wanted {
		if i == 0 || wanted[i-1].Name != m.Name {
			p.place(m, host)
		}
	}
	p.noteInstalls(facts.Installs)
	if !p.Namespaces {
		return nil
	}
	p.Home = usualHome
	if slices.ContainsFunc(p.Mounts, func(m Mount) bool {
		return m.Kind < Mask && (Within(usualHome, m.Name) || Within(m.Name, usualHome))
	}) {
		p.Home = OwnDir + "/home"
	}
	p.pin(wanted)
	p.link(wanted, facts)
	p.writeEtc(facts)
	return nil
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
func (p *Plan) place(m Mount, host Host) {
	outer := p.At(m.Name)
	m.Nested = outer.Kind != None
	closed := m.Kind == Installed && outer.Kind == System && p.Drop && !m.Public // root installed it with umask 077
	switch {
	case outer.Kind == Hide:
		if m.Kind == Read || m.Kind == Write {
			p.note(Filesystem, "%s is not granted, because %s is hidden", m.Name, outer.Name)
		}
		return
	case m.Kind <= Installed && m.Nested && !closed,
		m.Kind == Guard && outer.Kind != Write,
		m.Kind == Mask && (!m.Nested || outer.Kind == Write),
		m.Kind == outer.Kind && m.Type != Socket && (!p.Drop || m.UID == outer.UID):
		return
	}
	if p.Drop && p.Namespaces && m.Type != Device && !Within(m.Name, "/sys") {
		m.IDMap = m.Kind == Read || m.Kind == Write || m.Kind == Installed && !m.Public
	}
	if cause := host.LacksIDMap[m.Name]; m.IDMap && cause != "" {
		m.IDMap = false
		if m.Kind != Write && m.Public {
			p.note(Filesystem, "only what anyone may read is readable in %s (no idmapped mount: %s)", m.Name, cause)
		} else {
			p.downgrade(Filesystem, "%s is open to the workload only as far as it is to user %d, because its file system has no idmapped mounts (%s); move it to ext4, xfs, btrfs or, from Linux 6.3, tmpfs, or run hutch as an ordinary user", m.Name, p.UID, cause)
		}
	}
	p.NoSetgid = p.NoSetgid || host.UID == 0 && m.Kind == Write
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

// pin finds what must stay in place for each protected name to keep its meaning.
func (p *Plan) pin(wanted []Mount) {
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

// link recreates the symbolic links on the way to each mount, and shows the caller's dot files that are
// mounted (~/.gitconfig, ~/.cache/pip) in the private home too, where programs look for them.
func (p *Plan) link(wanted []Mount, facts Facts) {
	links := slices.Clone(facts.Links)
	for _, m := range wanted {
		if m.Kind != Guard && m.Kind < Mask && p.Shows(m.Name) {
			links = append(links, m.Via...)
		}
	}
	var names []string
	for _, m := range p.Mounts {
		if !m.Nested && m.Kind < Mask {
			names = append(names, m.Name)
		}
	}
	links = slices.DeleteFunc(links, func(l Link) bool { return p.At(l.Name).Kind != None || Within(l.Name, "/proc") })
	for _, l := range links {
		names = append(names, l.Name)
	}
	links = append(links, p.HomeLinks(facts.Home, names)...)
	slices.SortFunc(links, func(a, b Link) int { return cmp.Compare(a.Name, b.Name) })
	p.Links = slices.Compact(links)
}

// HomeLinks gives a link in the private home for each of names that is a dot file of the caller's home.
func (s *Shape) HomeLinks(hostHome string, names []string) (links []Link) {
	for _, name := range names {
		if rest, ok := strings.CutPrefix(name, hostHome+"/."); ok && hostHome != "" {
			links = append(links, Link{s.Home + "/." + rest, name})
		}
	}
	return links
}

// writeEtc makes the files of /etc that would otherwise tell of the host.
func (p *Plan) writeEtc(facts Facts) {
	passwd := fmt.Sprintf("root:x:0:0:root:/root:/bin/sh\n%s:x:%d:%d:%[1]s:%[4]s:/bin/sh\n", UserName, p.UID, p.GID, p.Home)
	group := fmt.Sprintf("root:x:0:\n%s:x:%d:\n", UserName, p.GID)
	gitConfig := "/etc/gitconfig"
	if p.At(gitConfig).Kind != None { // the host's /etc is granted
		gitConfig = p.Home + "/.gitconfig"
	}
	for _, file := range []Text{
		{"/etc/passwd", passwd + "nobody:x:65534:65534:nobody:/nonexistent:/bin/false\n"},
		{"/etc/group", group + "nogroup:x:65534:\n"},
		{"/etc/hostname", Hostname + "\n"},
		{"/etc/hosts", guestHosts},
		{"/etc/nsswitch.conf", "passwd: files\ngroup: files\nhosts: files dns\nservices: files\nprotocols: files\n"},
		{"/etc/resolv.conf", "nameserver 127.0.0.1\n"},
		{gitConfig, facts.GitConfig},
	} {
		linked := slices.ContainsFunc(p.Links, func(l Link) bool { return l.Name == file.Name })
		if file.Content != "" && !linked && !p.Shows(file.Name) && !p.At(file.Name).Nested {
			p.Files = append(p.Files, file)
		}
	}
}
