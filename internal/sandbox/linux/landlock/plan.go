//go:build linux

package landlock

import (
	"fmt"
	"slices"

	"github.com/hutch-sandbox/hutch/internal/plan"
	"github.com/hutch-sandbox/hutch/internal/plan/login"
	"github.com/hutch-sandbox/hutch/internal/plan/survey"
	"github.com/hutch-sandbox/hutch/internal/result/advice"
	"github.com/hutch-sandbox/hutch/internal/sandbox"
	"github.com/hutch-sandbox/hutch/internal/sandbox/linux"
	"github.com/hutch-sandbox/hutch/internal/sandbox/linux/access"
	"github.com/hutch-sandbox/hutch/internal/sandbox/linux/host"
	"github.com/hutch-sandbox/hutch/internal/sandbox/scratch"
	"github.com/hutch-sandbox/hutch/policy"
)

// noNamespaces starts each remark that the lack of namespaces is the cause of.
const noNamespaces = "without namespaces"

// sampledScratch is the smallest cap on scratch space that the supervisor can hold. A guest could write a
// smaller one several times over between two samples.
const sampledScratch = policy.GiB

// gitConfig is the file that stands in for /etc/gitconfig. Git gives up if it may not read the host's.
const gitConfig = "gitconfig"

type planner struct {
	linux.Planner
	override bool
	keptHome string
	// noBroker says why no broker can make calls for a command, or is nil.
	noBroker error
	// hiddenProgram says why something that is hidden in a writable grant could be executed, or is nil.
	hiddenProgram error
}

// Plan implements [sandbox.Backend]. Here mounts are only a list of rights, which Landlock adds up: what lies
// beneath a grant cannot have fewer.
func (b Backend) Plan(pol policy.Policy, facts plan.Facts) (*sandbox.Plan, error) {
	if err := facts.LeaveInPlace(); err != nil {
		return nil, fmt.Errorf("%s %w", noNamespaces, err)
	}
	keptHome := scratch.GrantKeptHome(&facts)
	p := &planner{Planner: linux.NewPlanner(pol, facts, b.host.Capabilities()), keptHome: keptHome}
	p.Embedded = facts.Embedded
	if p.Embedded {
		p.Facts.Read, p.Facts.Write = slices.Concat(p.Facts.Read, p.Facts.Write), nil
	}
	p.noBroker, p.hiddenProgram = noBroker(p.Host), hiddenProgram(p.Facts)
	switch {
	case p.StaysRoot() && p.Embedded && p.Landlock > 0:
		p.Note(plan.Privilege, "root cannot become user %d here (%w), so the guest keeps uid 0, with which it can only read its grants", pol.User.UID, p.Host.Lacks[host.Drop])
	case p.StaysRoot():
		p.DowngradeRoot()
	}
	if err := p.planFiles(); err != nil {
		return nil, err
	}
	p.planSystemCalls()
	p.planLimits()
	p.planAccess()
	p.planNetwork()
	p.nameMechanisms()
	p.Finish()
	return &sandbox.Plan{Plan: p.Plan, Recipe: recipe{b.host, p.Settings, p.override, p.brokered(), keptHome}}, nil
}

func (p *planner) brokered() bool { return !p.Embedded && p.noBroker == nil && p.Landlock > 0 }

func (p *planner) nameMechanisms() {
	if p.override {
		p.Use(plan.Privilege, "uid %d, CAP_DAC_OVERRIDE, no_new_privs", p.HostUID)
	} else {
		p.Use(plan.Privilege, "uid %d, no capabilities, no_new_privs", p.HostUID)
	}
	if p.Landlock > 0 {
		p.Use(plan.Filesystem, "Landlock ABI %d", p.Landlock)
		p.Use(plan.Privilege, "Landlock")
	}
	if p.Seccomp {
		p.Use(plan.Filesystem, "seccomp")
	}
	if p.brokered() {
		p.Use(plan.Filesystem, "a broker on the host")
	}
	p.Use(plan.Privilege, "subreaper")
}

func (p *planner) planFiles() error {
	wanted, err := p.PlaceMounts(p.Facts)
	if err != nil {
		return err
	}
	p.Pin(wanted)
	if !p.Embedded {
		p.ShowsProc = p.WantsProc
		p.planHomeLinks()
		p.planStore()
		if p.Drop { // no mount makes root's workload the owner of a repository, and git would distrust it
			p.Facts.GitConfig += "[safe]\n\tdirectory = *\n"
		}
		p.Files = append(p.Files, plan.Text{Name: gitConfig, Content: p.Facts.GitConfig})
		if p.Interactive {
			p.Files = append(p.Files, login.Programs(plan.OwnPrograms, false)...)
		}
	}
	if p.Landlock > 0 {
		p.Outside = plan.Denied
		p.planRights()
		return nil
	}
	const cure = "Landlock needs Linux 5.13, landlock in the kernel's lsm= list, and a container profile that allows its calls"
	p.Outside = plan.NoBarrier
	p.lacking(plan.Filesystem, "or Landlock, the workload can reach every file that its user can; %s", cure)
	p.lacking(plan.Privilege, "or Landlock, the workload can read the memory of its user's processes")
	return nil
}

// planHomeLinks shows the caller's granted dot files in a fresh home. A kept one gets no links: other sandboxes
// share it, and in one with other grants a link would lead to a file that cannot be read.
func (p *planner) planHomeLinks() {
	p.Links = p.HomeLinks(p.Facts.Home)
	if p.keptHome == "" {
		return
	}
	for _, link := range p.Links {
		if kind := p.At(link.Target).Kind; link.Target != p.keptHome && (kind == plan.Read || kind == plan.Write) {
			p.Note(plan.Filesystem, "%s a kept home does not show %s; for a program that looks in ~, link or copy it there", noNamespaces, link.Target)
		}
	}
	p.Links = nil
}

// planStore leads pnpm to the caller's store, if that is granted. No other directory can have its name.
func (p *planner) planStore() {
	store := p.Facts.PnpmStore
	if p.NoProject || !p.StoreIsGranted() {
		return
	}
	p.Env = append(p.Env, "pnpm_config_store_dir="+store.Spelling)
	if store.InUse { // pnpm 10 reads only npm's variables, and npm warns of one that it does not know
		p.Env = append(p.Env, "npm_config_store_dir="+store.Spelling)
	}
}

func (p *planner) planSystemCalls() {
	if !p.Seccomp {
		p.lacking(plan.Filesystem, "or seccomp, the workload can change the modes and times of its user's files")
	}
}

func (p *planner) planLimits() {
	if cause := p.Host.Lacks[host.Children]; cause != nil && !p.Embedded {
		p.lacking(plan.Resources, "hutch cannot find a command's descendants, to meter and to kill them (%w); use a kernel with CONFIG_PROC_CHILDREN", cause)
	}
	switch {
	case p.Embedded || p.ReadOnly || p.Scratch == policy.Unlimited:
	case p.Scratch < sampledScratch:
		burst := advice.Remarkf(plan.Resources, "%s scratch space is a directory that hutch samples, and a guest could write many times %v between two samples", noNamespaces, p.Scratch)
		p.Downgrades = append(p.Downgrades, burst.With(advice.Cure{Text: "use {} or more", Setting: advice.Scratch.To(sampledScratch)}))
	default:
		p.Note(plan.Resources, "%s scratch space is a directory that the supervisor samples, so a burst can overshoot", noNamespaces)
	}
}

// planRights finds the parts of the policy that Landlock's rules cannot express.
func (p *planner) planRights() {
	p.Note(plan.Filesystem, "%s the guest can learn the names, sizes and times of files that it cannot open", noNamespaces)
	if p.ShowsProc {
		p.Note(plan.Privilege, "/proc is granted, so the guest can read the command lines of the host's processes")
	}
	if p.brokered() && p.hiddenProgram != nil {
		p.lacking(plan.Filesystem, "a program that is hidden in a writable grant could still be executed, and %w; move it out, or take its x bits away", p.hiddenProgram)
	}
	if !p.brokered() && !p.Embedded {
		p.planWithoutBroker()
	}
	for _, m := range p.Mounts {
		switch {
		case m.Kind == plan.Hide && m.Nested && m.Type == plan.Dir && access.Grant(&p.Shape, m.Name) == "" && !survey.IsLogins(m.Name) && !survey.IsStore(m.Name):
			p.lacking(plan.Filesystem, "the files in %s cannot be read, but they can be listed; grant only the directories beside it", m.Name)
		case m.Kind != plan.Read && m.Kind != plan.Write || p.Embedded:
		case m.Type == plan.Device:
			p.Note(plan.Filesystem, "%s the device %s takes only the ioctls of a terminal", noNamespaces, m.Name)
		}
	}
	if p.NoExec && !p.Embedded && len(p.Facts.Read) > 0 {
		p.lacking(plan.Filesystem, "a runtime cannot be kept from loading native code out of %s; use the embedded runtime", p.Facts.Read[0].Name)
	}
}

// planWithoutBroker gives up on what lies beneath a writable grant, since nobody could write beside it.
func (p *planner) planWithoutBroker() {
	p.Note(plan.Filesystem, "hutch cannot make calls for the guest (%w), which so lacks /dev/shm, new ptys, a user's name and most of /proc", p.noBroker)
	guarded := false
	for _, m := range p.Mounts {
		switch {
		case access.Grant(&p.Shape, m.Name) == "":
		case slices.ContainsFunc(p.Stranded, func(environment plan.Link) bool { return environment.Name == m.Name }):
			p.lacking(plan.Filesystem, "%s cannot be kept from a tool that would rebuild it, since its Python is outside the sandbox; grant that Python's directory for reading", m.Name)
		case m.Kind == plan.Guard && !guarded:
			guarded = true
			p.lacking(plan.Filesystem, "git's hooks and configuration, such as %s, cannot be read-only in a writable grant (%w); grant only the directories that need writing", m.Name, p.noBroker)
		case m.Kind == plan.Read:
			p.lacking(plan.Filesystem, "%s cannot be read-only in a writable grant (%w); grant only the directories that need writing", m.Name, p.noBroker)
		case m.Kind == plan.Hide:
			p.lacking(plan.Filesystem, "%s cannot be hidden in a writable grant (%w); move it out, or grant only the directories beside it", m.Name, p.noBroker)
		}
	}
}

// planAccess decides how root's workload gets at its grants. Only a mount can make it their owner.
func (p *planner) planAccess() {
	i := slices.IndexFunc(p.Mounts, func(m plan.Mount) bool {
		switch m.Kind {
		case plan.Installed, plan.Read, plan.Write:
			return m.Enclosed || m.UID != p.UID && (!m.Public || m.Kind == plan.Write)
		}
		return false
	})
	if !p.Drop || i < 0 {
		return
	}
	name := p.Mounts[i].Name
	p.override = p.Host.Overrides && p.Landlock > 0 && p.Seccomp
	switch {
	case !p.override:
		p.lacking(plan.Filesystem, "%s is open to the workload only as far as it is to user %d; run hutch as an ordinary user", name, p.UID)
	case p.Embedded:
		p.Note(plan.Privilege, "%s is closed to user %d, so the guest keeps CAP_DAC_OVERRIDE, with which it can only read its grants", name, p.UID)
	default:
		p.lacking(plan.Privilege, "user %d can use %s only by keeping CAP_DAC_OVERRIDE, which also opens root's files in the system's directories; give it to that user, or run hutch as an ordinary one (docker run --user)", p.UID, name)
	}
}

// lacking is a downgrade for want of namespaces.
func (p *planner) lacking(layer, format string, args ...any) {
	p.Downgrade(layer, noNamespaces+" "+format, args...)
}
