//go:build linux

package namespaces

import (
	"fmt"
	"path"
	"slices"

	"github.com/hutch-sandbox/hutch/internal/plan"
	"github.com/hutch-sandbox/hutch/internal/sandbox"
)

// planDraft has every mount that shows a drafted file show it from the draft. The rest of the plan was made from the
// host's files, so it is brought into line with what earlier runs have done to them.
func (p *planner) planDraft() error {
	if p.Draft.Name == "" {
		return nil
	}
	p.showLayers()
	planned := p.Mounts
	p.Mounts = nil
	for _, m := range planned {
		keep, err := p.draft(&m)
		if err != nil {
			return err
		}
		if keep {
			p.Mounts = append(p.Mounts, m)
		}
	}
	p.GitDirs = slices.DeleteFunc(slices.Clone(p.GitDirs), func(dir string) bool { return p.At(dir).Drafted }) // applying guards those
	p.Use(plan.Filesystem, "overlayfs")
	p.Note(plan.Filesystem, "writes go to the draft %s, and not to the host's files", p.Draft.Name)
	return nil
}

// showLayers gives a mount of its own to each layer that lies in a read-only one.
func (p *planner) showLayers() {
	for _, layer := range p.Draft.Grants {
		outer := p.At(layer.Name)
		if outer.Name == layer.Name || layer.Host.Name == "" || outer.Kind != plan.Read && outer.Kind != plan.System {
			continue
		}
		i := slices.IndexFunc(p.Mounts, func(m plan.Mount) bool { return m.Name == outer.Name })
		p.Mounts = slices.Insert(p.Mounts, i+1, plan.Mount{Path: layer.Host, Kind: plan.Read, Nested: true})
	}
}

// draft adapts one mount, after those that enclose it, and says whether it is still needed.
func (p *planner) draft(m *plan.Mount) (keep bool, err error) {
	altered := p.Draft.Altered[m.Source()]
	if m.Kind == plan.Read || m.Kind == plan.Write {
		return true, p.draftGrant(m, altered)
	}
	if !m.Nested || !p.At(path.Dir(m.Name)).Drafted {
		return true, nil
	}
	m.Drafted = true
	switch {
	case m.Kind == plan.Mask && m.Type == plan.Socket: // no connection passes through an overlay
		return false, nil
	case m.Kind == plan.Hide && (altered == plan.NowLink || altered == plan.BeneathLink): // it may have been moved to where that leads
		return false, fmt.Errorf("cannot hide %s: the draft %s has a symbolic link at that name or above it; apply or discard the draft first", m.Name, p.Draft.Name)
	}
	return alter(&m.Path, altered) && altered != plan.NowLink, nil
}

func (p *planner) draftGrant(m *plan.Mount, altered plan.Alteration) error {
	layer, ok := p.Draft.Over(m.Source())
	now := m.Path
	if !alter(&now, altered) || altered == plan.NowLink || now.Type != m.Type {
		return fmt.Errorf("cannot grant %s: the draft %s has removed or replaced it; grant %s alone", m.Source(), p.Draft.Name, layer.Name)
	}
	// An overlay maps one owner, and passes nothing on to a socket, a device or a pipe.
	foreign := ok && p.Drop && m.UID != layer.Host.UID
	switch stream := m.Type == plan.Socket || m.Type == plan.Device || m.Pipe; {
	case stream, m.Kind == plan.Read && (!ok || foreign):
		return nil
	case foreign:
		return sandbox.Unavailable(fmt.Errorf("a draft cannot hold both %s and %s, which has another owner; grant one of them", layer.Name, m.Source()))
	case !ok:
		return fmt.Errorf("the draft %s has no layer for %s", p.Draft.Name, m.Source())
	}
	m.Drafted = true
	pins := m.Pins
	m.Pins = nil
	for _, pin := range pins {
		if alter(&pin, p.Draft.Altered[pin.Name]) {
			m.Pins = append(m.Pins, pin)
		}
	}
	return nil
}

// alter gives a file the type that it has in the draft, and says whether it is still there.
func alter(file *plan.Path, altered plan.Alteration) bool {
	switch altered {
	case plan.NowDir:
		file.Type = plan.Dir
	case plan.NowFile, plan.NowLink:
		file.Type = plan.File
	}
	return altered != plan.Removed && altered != plan.BeneathLink
}
