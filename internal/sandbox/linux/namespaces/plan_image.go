//go:build linux

package namespaces

import (
	"slices"

	"github.com/hutch-sandbox/hutch/internal/plan"
)

// planImage says what it means that the root is an image. What depends on the image's files is left to the build,
// so that a run from the pool reads none.
func (p *planner) planImage() error {
	if !p.InImage() {
		return nil
	}
	p.Use(plan.Filesystem, "image on overlayfs")
	p.Note(plan.Filesystem, "the root is the image %s (%s)", p.Image.Name, p.Image.ID)
	if p.Image.AsRoot {
		p.Note(plan.Privilege, "the guest seems to be root in its image; on the host it is user %d, and can pass over the modes only of that user's files", p.HostUID)
	}
	if p.Draft.Root.Upper == "" && !tmpfsHoldsMarks() {
		p.Note(plan.Resources, "what the guest writes in its image is kept in %s and measured by sampling, since tmpfs cannot hold it before Linux 6.6", p.Image.Store)
	}
	for _, m := range p.Mounts {
		if (m.Kind == plan.Read || m.Kind == plan.Write) && !m.Nested && m.Type == plan.Dir && plan.IsSystem(m.Name) {
			p.Note(plan.Filesystem, "the grant of %s covers what the image has there", m.Name)
		}
	}
	p.warnOfReadGrants()
	return nil
}

// warnOfReadGrants tells what a writable root costs. A read-only mount stops no write to a device or a FIFO, and
// Landlock gives all that lies beneath a directory the rights of that directory.
func (p *planner) warnOfReadGrants() {
	if p.ReadOnly || p.Embedded || p.Landlock == 0 {
		return
	}
	for _, m := range p.Mounts {
		if m.Kind == plan.Read && (m.Type == plan.Device || m.Pipe) {
			p.Downgrade(plan.Filesystem, "in an image the device or FIFO %s cannot be kept read-only; grant it for writing, or not at all", m.Name)
		}
	}
	if slices.ContainsFunc(p.Mounts, func(m plan.Mount) bool { return m.Kind == plan.Read && m.Type == plan.Dir }) {
		p.Note(plan.Filesystem, "in an image a FIFO beneath a read grant can be written")
	}
}

// canHaveRootHome says whether a guest that seems to be root can have root's home, where its image may keep programs
// and settings. Grants may lie in it, as they do for a caller that is root, unless the home is a kept one.
func (p *planner) canHaveRootHome(links []plan.Link) bool {
	if !p.Image.AsRoot {
		return false
	}
	return p.isFree(plan.RootHome, links) || p.Facts.KeptHome.Name == "" && !p.Shows(plan.RootHome)
}
