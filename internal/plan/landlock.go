package plan

import (
	"fmt"
	"slices"
	"strings"

	"github.com/hutch-sandbox/hutch/internal/advice"
	"github.com/hutch-sandbox/hutch/policy"
)

// noNamespaces starts each remark that the lack of namespaces is the cause of.
const noNamespaces = "without namespaces"

// AppArmorRestricts starts [Host.LacksNamespaces] on Ubuntu from 24.04 on.
const AppArmorRestricts = "AppArmor restricts user namespaces to programs that have a profile"

const obstacleNote = "this host has no namespaces: "

// Obstacle takes apart the note that says why a host has no namespaces, if text is that note.
func Obstacle(text string) (cause, cure string, ok bool) {
	text, ok = strings.CutPrefix(text, obstacleNote)
	cause, cure, _ = strings.Cut(text, "; ")
	return cause, cure, ok
}

// SampledScratch is the smallest cap on scratch space that the supervisor can hold. A guest could write a
// smaller one several times over between two samples.
const SampledScratch = policy.GiB

// planLandlock completes a plan for a host without namespaces, once the mounts are known. There they are
// only a list of rights, which Landlock adds up: what lies beneath a grant cannot have fewer.
func (p *Plan) planLandlock(facts Facts, host Host) error {
	p.note(Privilege, "%s%s", obstacleNote, host.LacksNamespaces)
	for _, m := range slices.Concat(facts.Read, facts.Write) {
		if m.From != "" {
			return fmt.Errorf("cannot mount a directory as %s %s (%s); see `hutch doctor`", m.Name, noNamespaces, host.LacksNamespaces)
		}
	}
	if p.Landlock == 0 {
		const cure = "Landlock needs Linux 5.13, landlock in the kernel's lsm= list, and a container profile that allows its calls"
		p.lacking(Filesystem, "or Landlock, the workload can reach every file that its user can; %s", cure)
		p.lacking(Privilege, "or Landlock, the workload can read the memory of its user's processes")
	} else {
		p.planRights(facts)
	}
	if !p.Seccomp {
		p.lacking(Filesystem, "or seccomp, the workload can change the modes and times of its user's files")
		p.lacking(Network, "or seccomp, the workload shares the host's network")
	} else if !p.Embedded {
		p.note(Network, "%s there are no sockets, and so no loopback", noNamespaces)
	}
	if host.LacksChildren != "" && !p.Embedded {
		p.lacking(Resources, "hutch cannot find a command's descendants, to meter and to kill them (%s); use a kernel with CONFIG_PROC_CHILDREN", host.LacksChildren)
	}
	switch {
	case p.Embedded || p.ReadOnly || p.Scratch == policy.Unlimited:
	case p.Scratch < SampledScratch:
		p.lacking(Resources, "scratch space is a directory that hutch samples, and a guest could write many times %v between two samples; use %v or more", p.Scratch, advice.Scratch.To(SampledScratch))
	default:
		p.note(Resources, "%s scratch space is a directory that the supervisor samples, so a burst can overshoot", noNamespaces)
	}
	p.planAccess(host)
	if !p.Embedded {
		var names []string
		for _, m := range p.Mounts {
			if !m.Nested && m.Kind < Mask {
				names = append(names, m.Name)
			}
		}
		p.Links = p.HomeLinks(facts.Home, names)
		p.Files = append(p.Files, Text{GitConfig, facts.GitConfig})
	}
	return nil
}

// GitConfig stands in for /etc/gitconfig without namespaces. Git gives up if it may not read the host's.
const GitConfig = OwnDir + "/gitconfig"

// planRights finds the parts of the policy that Landlock's rules cannot express.
func (p *Plan) planRights(facts Facts) {
	p.note(Filesystem, "%s the guest can learn the names, sizes and times of files that it cannot open", noNamespaces)
	if p.ShowsProc {
		p.note(Privilege, "/proc is granted, so the guest can read the command lines of the host's processes")
	}
	guarded := false
	for _, m := range p.Mounts {
		writable := slices.ContainsFunc(p.Mounts, func(w Mount) bool { return w.Kind == Write && w.Name != m.Name && Within(m.Name, w.Name) })
		switch {
		case m.Kind == Guard && !guarded:
			guarded = true
			p.lacking(Filesystem, "git's hooks and configuration, such as %s, cannot be read-only in a writable grant; grant only the directories that need writing", m.Name)
		case m.Kind == Read && writable:
			p.lacking(Filesystem, "%s cannot be read-only in a writable grant; grant only the directories that need writing", m.Name)
		case m.Kind == Hide && writable:
			p.lacking(Filesystem, "%s cannot be hidden in a writable grant; move it out, or grant only the directories beside it", m.Name)
		case m.Kind == Hide && m.Nested && m.Type == Dir:
			p.lacking(Filesystem, "the files in %s cannot be read, but they can be listed; grant only the directories beside it", m.Name)
		case m.Kind != Read && m.Kind != Write || p.Embedded:
		case m.Type == Socket:
			p.lacking(Network, "the guest has no sockets, so it cannot connect to %s", m.Name)
		case m.Type == Device:
			p.note(Filesystem, "%s the device %s takes only the ioctls of a terminal", noNamespaces, m.Name)
		}
	}
	if p.NoExec && !p.Embedded && len(facts.Read) > 0 {
		p.lacking(Filesystem, "a runtime cannot be kept from loading native code out of %s; use the embedded runtime", facts.Read[0].Name)
	}
}

// planAccess decides how root's workload gets at its grants. Only a mount can make it their owner.
func (p *Plan) planAccess(host Host) {
	i := slices.IndexFunc(p.Mounts, func(m Mount) bool {
		switch m.Kind {
		case Installed, Read, Write:
			return m.Enclosed || m.UID != p.UID && (!m.Public || m.Kind == Write)
		}
		return false
	})
	if !p.Drop || i < 0 {
		return
	}
	name := p.Mounts[i].Name
	switch p.Override = host.Overrides && p.Landlock > 0 && p.Seccomp; {
	case !p.Override:
		p.lacking(Filesystem, "%s is open to the workload only as far as it is to user %d; run hutch as an ordinary user", name, p.UID)
	case p.Embedded:
		p.note(Privilege, "%s is closed to user %d, so the guest keeps CAP_DAC_OVERRIDE, with which it can only read its grants", name, p.UID)
	default:
		p.lacking(Privilege, "user %d can use %s only by keeping CAP_DAC_OVERRIDE, which also opens root's files in the system's directories; give it to that user, or run hutch as an ordinary one (docker run --user)", p.UID, name)
	}
}

// lacking is a downgrade for want of namespaces.
func (p *Plan) lacking(layer, format string, args ...any) {
	p.downgrade(layer, noNamespaces+" "+format, args...)
}
