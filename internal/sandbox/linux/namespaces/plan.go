//go:build linux

package namespaces

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/hutch-sandbox/hutch/internal/plan"
	"github.com/hutch-sandbox/hutch/internal/sandbox"
	"github.com/hutch-sandbox/hutch/internal/sandbox/linux"
	"github.com/hutch-sandbox/hutch/internal/sandbox/linux/host"
	"github.com/hutch-sandbox/hutch/policy"
)

type planner struct{ linux.Planner }

// Plan implements [sandbox.Backend].
func (b *Backend) Plan(pol policy.Policy, facts plan.Facts) (*sandbox.Plan, error) {
	known := b.host.Capabilities()
	if obstacle := known.Lacks[host.Namespaces]; obstacle != nil {
		return nil, obstacle
	}
	p := &planner{linux.NewPlanner(pol, facts, known)}
	if p.StaysRoot() {
		p.DowngradeRoot()
		p.UID, p.GID = pol.User.UID, pol.User.GID
	}
	if p.Landlock < 2 { // version 1 forbids every rename between directories
		p.Landlock = 0
		p.Note(plan.Filesystem, "this kernel has no usable Landlock, so the mount namespace alone confines files")
	}
	if p.Image.AsRoot {
		p.UID, p.GID = 0, 0
	}
	p.planNetwork()
	if err := p.planFiles(); err != nil {
		return nil, err
	}
	if err := p.planImage(); err != nil {
		return nil, err
	}
	if err := p.planDraft(); err != nil {
		return nil, err
	}
	p.coverNames()
	p.announceMemory()
	p.nameMechanisms()
	p.Finish()
	return &sandbox.Plan{Plan: p.Plan, Recipe: recipe{b, p.Settings, p.Filtered && len(pol.Secrets) > 0}}, nil
}

func (p *planner) nameMechanisms() {
	p.Use(plan.Resources, "tmpfs")
	p.Use(plan.Filesystem, "mount namespace, pivot_root")
	if p.Landlock > 0 {
		p.Use(plan.Filesystem, "Landlock ABI %d", p.Landlock)
	}
	if slices.ContainsFunc(p.Mounts, func(m plan.Mount) bool { return m.IDMap }) {
		p.Use(plan.Filesystem, "idmapped mounts")
	}
	p.Use(plan.Network, "network namespace")
	if p.Filtered {
		p.Use(plan.Network, "allow-list on the host")
	}
	capabilities := "no capabilities"
	if p.Image.AsRoot {
		capabilities = "CAP_DAC_OVERRIDE over its own files"
	}
	p.Use(plan.Privilege, "user, pid, ipc, uts and cgroup namespaces, uid %d, %s, no_new_privs", p.HostUID, capabilities)
}

func (p *planner) planFiles() error {
	if p.WantsProc {
		p.Note(plan.Filesystem, "the grant of /proc has no effect, since the sandbox has its own")
	}
	wanted, err := p.PlaceMounts(p.Facts)
	if err != nil {
		return err
	}
	if err := p.checkInteractiveHome(); err != nil {
		return err
	}
	for i, m := range p.Mounts {
		p.Mounts[i].IDMap = p.Drop && p.mapsOwner(m)
	}
	p.Pin(wanted)
	p.link(wanted)
	p.mountFilesInHome()
	p.keepHiddenInGit()
	p.writeEtc()
	return p.planKeptHome()
}

// mapsOwner says whether root's workload is to appear as the owner of m, and tells if the host cannot have that.
func (p *planner) mapsOwner(m plan.Mount) bool {
	needed := m.Kind == plan.Read || m.Kind == plan.Write || m.Kind == plan.Installed && !m.Public
	if !needed || m.Type == plan.Device || plan.Within(m.Name, "/sys") {
		return false
	}
	cause := p.Host.Lacks[IDMap(m.Source())]
	switch {
	case cause == nil:
		return true
	case m.Kind != plan.Write && m.Public:
		p.Note(plan.Filesystem, "only what anyone may read is readable in %s (no idmapped mount: %w)", m.Name, cause)
	default:
		p.Downgrade(plan.Filesystem, "%s is open to the workload only as far as it is to user %d, because its file system has no idmapped mounts (%w); move it to ext4, xfs, btrfs or, from Linux 6.3, tmpfs, or run hutch as an ordinary user", m.Name, p.HostUID, cause)
	}
	return false
}

// link recreates the symbolic links on the way to each mount, and shows the caller's dot files that are
// mounted (~/.gitconfig, ~/.cache/pip) in the private home too, where programs look for them.
func (p *planner) link(wanted []plan.Mount) {
	links := slices.Clone(p.Facts.Links)
	for _, m := range wanted {
		if m.Kind != plan.Guard && m.Kind < plan.Mask && p.Shows(m.Name) {
			links = append(links, m.Via...)
		}
	}
	p.nameHome(links)
	links = append(links, p.placeStore(links)...)
	p.Links = slices.DeleteFunc(links, func(l plan.Link) bool { return p.At(l.Name).Kind != plan.None || plan.Within(l.Name, "/proc") })
	p.Links = append(p.Links, p.HomeLinks(p.Facts.Home)...)
	slices.SortFunc(p.Links, func(a, b plan.Link) int { return cmp.Compare(a.Name, b.Name) })
	p.Links = slices.Compact(p.Links)
}

// announceMemory writes the supervisor's limit where runtimes look for a cgroup's, so that they size their
// heaps by it.
func (p *planner) announceMemory() {
	const dir = "/sys/fs/cgroup"
	p.MemoryLimit = plan.InFiles
	if p.Cgroup == 2 {
		p.MemoryLimit = plan.InCgroup2
	}
	limit := p.Policy.Limits.Memory
	covered := slices.ContainsFunc(p.Mounts, func(m plan.Mount) bool { return plan.Overlap(dir, m.Name) })
	if p.Cgroup != 0 || limit == policy.Unlimited || covered {
		return
	}
	for _, name := range []string{"/memory.max", "/memory.high", "/memory/memory.limit_in_bytes", "/memory/memory.soft_limit_in_bytes"} {
		p.Files = append(p.Files, plan.Text{Name: dir + name, Content: fmt.Sprintln(int64(limit))})
	}
}
