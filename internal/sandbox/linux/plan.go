//go:build linux

package linux

import (
	"slices"
	"strings"

	"github.com/hutch-sandbox/hutch/internal/plan"
	"github.com/hutch-sandbox/hutch/internal/result/advice"
	"github.com/hutch-sandbox/hutch/internal/sandbox/linux/host"
	"github.com/hutch-sandbox/hutch/policy"
)

// Settings are the part of a recipe that the Linux back ends share.
type Settings struct {
	Seccomp  bool
	NoSetgid bool // the filter refuses set-gid files, as well as set-uid ones
	Landlock int  // the ABI version to use, or 0
	Cgroup   int  // the version to use, or 0

	MixedOwners string // those of [plan.Facts], with a NUL between them
}

// The pool compares recipes with ==.
var _ = Settings{} == Settings{}

// Planner is a plan in the making. It is pure.
type Planner struct {
	plan.Plan
	Settings
	Policy policy.Policy
	Facts  plan.Facts
	Host   host.Capabilities
	// WantsProc says that the policy grants /proc. It is not among the Facts, since no back end mounts that.
	WantsProc bool
}

// NewPlanner begins a plan, with the workload's user, seccomp and the limits.
func NewPlanner(pol policy.Policy, facts plan.Facts, known host.Capabilities) Planner {
	p := Planner{Plan: plan.New(pol, facts), Policy: pol, Facts: facts, Host: known}
	isProc := func(file plan.Path) bool { return file.Name == "/proc" }
	p.WantsProc = slices.ContainsFunc(facts.Read, isProc)
	if p.WantsProc {
		p.Facts.Read = slices.DeleteFunc(slices.Clone(facts.Read), isProc)
	}
	p.UID, p.GID = known.UID, known.GID
	p.Drop = known.UID == 0 && known.Lacks[host.Drop] == nil
	if p.Drop {
		p.UID, p.GID = pol.User.UID, pol.User.GID
	}
	p.HostUID, p.HostGID, p.Landlock = p.UID, p.GID, known.Landlock
	p.Seccomp = known.Lacks[host.Seccomp] == nil
	if !p.Seccomp {
		p.Downgrade(plan.Privilege, "no seccomp filter (%w); use a kernel with CONFIG_SECCOMP_FILTER", known.Lacks[host.Seccomp])
	}
	p.planResources()
	return p
}

func (p *Planner) planResources() {
	if cause := p.Host.Lacks[host.Cgroup]; cause != nil {
		const sampled = "the supervisor holds memory, CPU time and processes by sampling, so a burst can overshoot and kernel memory and unmapped shared memory may go uncounted (no cgroup: %w)"
		p.Notes = append(p.Notes, advice.Remarkf(plan.Resources, sampled, cause).About(advice.LimitsSampled))
		p.Use(plan.Resources, "supervisor, rlimits")
		return
	}
	p.Cgroup = p.Host.Cgroup
	p.Notes = append(p.Notes, advice.Remarkf(plan.Resources, "cgroup v%d holds memory, CPU time and processes", p.Cgroup).About(advice.LimitsHeld))
	p.Use(plan.Resources, "cgroup v%d, rlimits", p.Cgroup)
}

// StaysRoot says that the caller is root, and cannot become another user.
func (p *Planner) StaysRoot() bool { return p.Host.UID == 0 && !p.Drop }

// DowngradeRoot records what it means for a workload to stay root.
func (p *Planner) DowngradeRoot() {
	p.Downgrade(plan.Privilege, "root cannot become user %d here (%w), so the workload has root's access to the files that it can see; run hutch as an ordinary user", p.Policy.User.UID, p.Host.Lacks[host.Drop])
}

// Finish completes what the back ends share, once they have named their own mechanisms.
func (p *Planner) Finish() {
	p.NoSetgid = p.Host.UID == 0 && slices.ContainsFunc(p.Mounts, func(m plan.Mount) bool { return m.Kind == plan.Write })
	if p.Draft.Name != "" {
		p.MixedOwners = strings.Join(p.Facts.MixedOwners, "\x00")
	}
	if len(p.Draft.Grants) > 0 { // a drafted directory is a file system of its own, and its repository may lie above it
		p.Env = append(p.Env, "GIT_DISCOVERY_ACROSS_FILESYSTEM=1")
	}
	p.Files = append(p.Files, p.Facts.Files...)
	if p.Seccomp {
		p.Use(plan.Privilege, "seccomp allow-list")
	}
}
