package plan

import (
	"fmt"
	"slices"
	"strings"

	"github.com/hutch-sandbox/hutch/internal/advice"
	"github.com/hutch-sandbox/hutch/policy"
)

// Plan is a sandbox, down to each mount.
type Plan struct {
	Shape
	Downgrades, Notes []advice.Remark
	Mechanisms        map[string]string // by layer
}

// Shape is the part of a plan that is fixed once a sandbox has been built.
type Shape struct {
	Namespaces       bool
	UID, GID         int  // the workload's, as it sees them
	HostUID, HostGID int  // and as the host does
	Drop             bool // the caller is root, and the workload is not
	Seccomp          bool
	NoSetgid         bool
	Landlock         int  // the ABI version to use, or 0
	Filtered         bool // the host carries the connections that the policy allows
	Secrets          bool // the guest needs the file Bundle
	ReadOnly         bool // not even scratch space is writable
	NoExec           bool // nothing granted can be executed or loaded as a library
	Cgroup           bool
	Scratch          policy.Size

	// These are set only without namespaces.
	Embedded  bool // the guest is one program, and has no writable path, not even scratch space
	Override  bool // the workload keeps CAP_DAC_OVERRIDE, to get at root's grants
	ShowsProc bool // the host's /proc is granted

	Home    string  // the private home; empty without namespaces
	Mounts  []Mount // each after those that enclose it
	Links   []Link
	Files   []Text
	GitDirs []string
}

// Text is a file that hutch writes for the guest.
type Text struct{ Name, Content string }

// Make plans a sandbox. If a layer cannot be enforced and the policy does not allow degrading, the
// error is a [*Refusal].
func Make(pol policy.Policy, facts Facts, host Host) (*Plan, error) {
	p := &Plan{Notes: slices.Clone(facts.Notes)}
	p.Namespaces, p.Scratch, p.GitDirs = host.LacksNamespaces == "", pol.Limits.Scratch, facts.GitDirs
	p.ReadOnly, p.NoExec = facts.ReadOnly, facts.NoExec
	if p.Embedded = facts.Embedded && !p.Namespaces; p.Embedded {
		facts.Read, facts.Write = slices.Concat(facts.Read, facts.Write), nil
	}
	p.planIsolation(host)
	p.planPrivilege(pol, host)
	p.planResources(host)
	if err := p.planFiles(facts, host); err != nil {
		return nil, err
	}
	if !p.Namespaces {
		if err := p.planLandlock(facts, host); err != nil {
			return nil, err
		}
	}
	p.planNetwork(pol, facts, host)
	p.Files = append(p.Files, facts.Files...)
	p.announceMemory(pol.Limits.Memory)
	if len(p.Downgrades) > 0 && pol.OnUnavailable != policy.Degrade {
		refusal := &advice.Refusal{Downgrades: p.Downgrades}
		if host.LacksNamespaces != "" {
			refusal.Obstacle.Text = "this host has no namespaces (" + host.LacksNamespaces + ")"
		}
		return nil, refusal
	}
	p.nameMechanisms(host)
	return p, nil
}

func (p *Plan) nameMechanisms(host Host) {
	p.Mechanisms = map[string]string{}
	use := func(layer string, inUse bool, format string, args ...any) {
		if inUse {
			p.Mechanisms[layer] = strings.TrimPrefix(p.Mechanisms[layer]+", "+fmt.Sprintf(format, args...), ", ")
		}
	}
	use(Resources, p.Cgroup, "cgroup v%d", host.Cgroup)
	use(Resources, !p.Cgroup, "supervisor")
	use(Resources, true, "rlimits")
	use(Resources, p.Namespaces, "tmpfs")
	use(Filesystem, p.Namespaces, "mount namespace, pivot_root")
	use(Filesystem, p.Landlock > 0, "Landlock ABI %d", p.Landlock)
	use(Filesystem, !p.Namespaces && p.Seccomp, "seccomp")
	use(Filesystem, slices.ContainsFunc(p.Mounts, func(m Mount) bool { return m.IDMap }), "idmapped mounts")
	use(Network, p.Namespaces, "network namespace")
	use(Network, p.Filtered, "allow-list on the host")
	use(Network, !p.Namespaces && p.Seccomp, "seccomp")
	use(Privilege, p.Namespaces, "user, pid, ipc, uts and cgroup namespaces")
	use(Privilege, !p.Override, "uid %d, no capabilities, no_new_privs", p.HostUID)
	use(Privilege, p.Override, "uid %d, CAP_DAC_OVERRIDE, no_new_privs", p.HostUID)
	use(Privilege, !p.Namespaces && p.Landlock > 0, "Landlock")
	use(Privilege, !p.Namespaces, "subreaper")
	use(Privilege, p.Seccomp, "seccomp allow-list")
}

func (p *Plan) planIsolation(host Host) {
	p.Landlock = host.Landlock
	if p.Namespaces && host.Landlock < 2 { // version 1 forbids every rename between directories
		p.Landlock = 0
		p.note(Filesystem, "this kernel has no usable Landlock, so the mount namespace alone confines files")
	}
}

func (p *Plan) planPrivilege(pol policy.Policy, host Host) {
	p.UID, p.GID, p.HostUID, p.HostGID = host.UID, host.GID, host.UID, host.GID
	switch {
	case host.UID == 0 && host.LacksDrop == "":
		p.Drop = true
		p.UID, p.GID, p.HostUID, p.HostGID = pol.User.UID, pol.User.GID, pol.User.UID, pol.User.GID
	case host.UID == 0 && p.Embedded && p.Landlock > 0:
		p.note(Privilege, "root cannot become user %d here (%s), so the guest keeps uid 0, with which it can only read its grants", pol.User.UID, host.LacksDrop)
	case host.UID == 0:
		p.downgrade(Privilege, "root cannot become user %d here (%s), so the workload has root's access to the files that it can see; run hutch as an ordinary user", pol.User.UID, host.LacksDrop)
		if p.Namespaces {
			p.UID, p.GID = pol.User.UID, pol.User.GID
		}
	}
	if p.Seccomp = host.LacksSeccomp == ""; !p.Seccomp {
		p.downgrade(Privilege, "no seccomp filter (%s); use a kernel with CONFIG_SECCOMP_FILTER", host.LacksSeccomp)
	}
}

func (p *Plan) planResources(host Host) {
	if p.Cgroup = host.LacksCgroup == ""; p.Cgroup {
		p.note(Resources, "cgroup v%d holds memory, CPU time and processes", host.Cgroup)
		return
	}
	p.note(Resources, "the supervisor holds memory, CPU time and processes by sampling, so a burst can overshoot and kernel memory and unmapped shared memory may go uncounted (no cgroup: %s)", host.LacksCgroup)
}

// announceMemory writes the supervisor's limit where runtimes look for a cgroup's, so that they size their
// heaps by it.
func (p *Plan) announceMemory(limit policy.Size) {
	const dir = "/sys/fs/cgroup/"
	if p.Cgroup || !p.Namespaces || limit == policy.Unlimited || slices.ContainsFunc(p.Mounts, func(m Mount) bool { return Within(dir, m.Name) || Within(m.Name, dir[:len(dir)-1]) }) {
		return
	}
	for _, name := range []string{"memory.max", "memory.high", "memory/memory.limit_in_bytes", "memory/memory.soft_limit_in_bytes"} {
		p.Files = append(p.Files, Text{dir + name, fmt.Sprintln(int64(limit))})
	}
}

func (p *Plan) downgrade(layer, format string, args ...any) {
	p.Downgrades = append(p.Downgrades, advice.Remarkf(layer, format, args...))
}

func (p *Plan) note(layer, format string, args ...any) {
	p.Notes = append(p.Notes, advice.Remarkf(layer, format, args...))
}
